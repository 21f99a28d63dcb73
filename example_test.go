package pooledmysql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/DATA-DOG/go-sqlmock"
	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

func Example() {
	db, err := sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?parseTime=true&poolMax=20")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	// Use db as ever. A mistake in a key shows at once:
	_, err = sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?poolIdleTTL=30")
	fmt.Println(err)
	// Output: pooledmysql: poolIdleTTL must be a duration with a unit, such as 500ms, 30s or 5m, or 0 for off
}

func ExamplePoolOf() {
	db, err := sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?poolMax=20")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	pool, err := pooledmysql.PoolOf(db)
	if err == nil {
		err = pool.SetMax(50)
	}
	fmt.Println(pool.Stats().Max, err)
	// Output: 50 <nil>
}

func ExampleLookup() {
	db, err := sql.Open("pooledmysql", "app:pw@tcp(db:3306)/shop?poolName=shop")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	pool, err := pooledmysql.Lookup("shop") // anywhere in the program
	fmt.Println(pool.DBStats().MaxOpenConnections, err)
	// Output: 100 <nil>
}

func ExampleNewConnector() {
	cfg := mysql.NewConfig()
	cfg.User, cfg.Passwd, cfg.Addr, cfg.DBName = "app", "pw", "db:3306", "shop"

	connector, err := pooledmysql.NewConnector(cfg, pooledmysql.WithMax(20), pooledmysql.WithLeakWarn(time.Minute))
	if err != nil {
		log.Fatal(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()

	fmt.Println(connector.Pool().Stats().Max)
	// Output: 20
}

func ExampleWrap() {
	inner, err := mysql.MySQLDriver{}.OpenConnector("app:pw@tcp(db:3306)/shop")
	if err != nil {
		log.Fatal(err)
	}
	// A tracing library would wrap inner here. Over a real server, turn on what
	// Wrap leaves off for the sake of mocks.
	connector, err := pooledmysql.Wrap(inner, pooledmysql.WithKill(true), pooledmysql.WithStmtCache(256))
	if err != nil {
		log.Fatal(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()

	fmt.Println(connector.Pool().Stats().Max)
	// Output: 100
}

func ExampleWrapDriver() {
	mockDB, mock, err := sqlmock.NewWithDSN("shop")
	if err != nil {
		log.Fatal(err)
	}
	connector, err := pooledmysql.WrapDriver(mockDB.Driver(), "shop")
	if err != nil {
		log.Fatal(err)
	}
	defer mockDB.Close()
	db := sql.OpenDB(connector)
	defer db.Close()

	mock.ExpectExec("DELETE FROM carts").WithArgs(7).WillReturnResult(sqlmock.NewResult(0, 1))
	_, err = db.Exec("DELETE FROM carts WHERE id = ?", 7)
	fmt.Println(err, mock.ExpectationsWereMet())
	// Output: <nil> <nil>
}

func ExampleNewBudget() {
	budget, err := pooledmysql.NewBudget("tenants", 50)
	if err != nil {
		log.Fatal(err)
	}
	db, err := sql.Open("pooledmysql", "app:pw@tcp(db:3306)/tenant42?poolBudget=tenants")
	if err != nil {
		log.Fatal(err)
	}
	defer budget.Close()
	defer db.Close()

	err = budget.SetMax(80)
	fmt.Println(budget.Stats().Max, err)
	// Output: 80 <nil>
}

// openShop stands for the app's sql.Open, on a server that needs no network.
func openShop(opts ...pooledmysql.Option) (*sql.DB, *pooledmysql.Pool) {
	connector := first(pooledmysql.Wrap(new(fakeServer), opts...))
	return sql.OpenDB(connector), connector.Pool()
}

func ExamplePool_Holders() {
	db, pool := openShop()
	defer db.Close()

	row := db.QueryRow("SELECT id FROM users WHERE email = 'ada@example.com'")
	for _, holder := range pool.Holders() {
		fmt.Println(holder.Statement) // and holder.Age and holder.Caller
	}
	fmt.Println(row.Scan(new(int)), len(pool.Holders()))
	// Output:
	// SELECT id FROM users WHERE email = ?
	// <nil> 0
}

func ExamplePool_Ready() {
	db, pool := openShop(pooledmysql.WithMin(5))
	defer db.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := pool.Ready(ctx)
	fmt.Println(pool.Stats().Open, err)
	// Output: 5 <nil>
}

func ExamplePool_Shutdown() {
	db, pool := openShop()
	defer db.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := pool.Shutdown(ctx)
	fmt.Println(err, errors.Is(db.Ping(), pooledmysql.ErrClosed))
	// Output: <nil> true
}

func ExamplePool_Observe() {
	db, pool := openShop()
	defer db.Close()

	waits := 0 // or a histogram
	stop := pool.Observe(pooledmysql.Observer{Wait: func(time.Duration) { waits++ }})
	defer stop()
	err := db.Ping()
	fmt.Println(waits, err)
	// Output: 1 <nil>
}
