package pooledotel_test

import (
	"database/sql"
	"log"

	"go.opentelemetry.io/otel"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/pooledotel"
)

func Example() {
	db, err := sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?poolName=shop")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	pool, _ := pooledmysql.PoolOf(db)

	instruments, err := pooledotel.Register(otel.GetMeterProvider(), pool)
	if err != nil {
		panic(err)
	}
	defer instruments.Close()
	// Output:
}
