// Query runs one query on the DSN in its argument.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/pooledmysql/pooledmysql"
)

func main() {
	db, err := sql.Open("pooledmysql", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var answer int
	if err := db.QueryRow("SELECT 6 * ?", 7).Scan(&answer); err != nil {
		log.Fatal(err)
	}
	pool, err := pooledmysql.PoolOf(db)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("answer %d, maximum %d\n", answer, pool.Stats().Max)
}
