package pooledprom_test

import (
	"database/sql"
	"fmt"
	"log"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/pooledprom"
)

func Example() {
	db := open("app:pw@tcp(db:3306)/shop?poolName=shop&poolMax=20")
	defer db.Close()
	pool, _ := pooledmysql.PoolOf(db)
	mux := http.NewServeMux()

	collector := pooledprom.NewCollector(pool)
	prometheus.MustRegister(collector)
	mux.Handle("/metrics", promhttp.Handler())

	defer prometheus.Unregister(collector)
	show(prometheus.DefaultGatherer, "db_client_connection_limit")
	// Output: shop 20
}

func ExampleCollector_Add() {
	registry, collector := prometheus.NewRegistry(), pooledprom.NewCollector()
	registry.MustRegister(collector)

	db := open("app:pw@tcp(db:3306)/tenant42?poolName=tenant42&poolBudget=main&poolBudgetMax=50")
	defer db.Close()
	pool, _ := pooledmysql.PoolOf(db)

	collector.Add(pool)
	defer collector.Remove(pool)

	show(registry, "pooledmysql_budget_limit")
	// Output: main 50
}

func ExampleNewDBStatsCollector() {
	db := open("app:pw@tcp(db:3306)/shop?poolMax=20")
	defer db.Close()
	pool, _ := pooledmysql.PoolOf(db)
	registry := prometheus.NewRegistry()

	registry.MustRegister(pooledprom.NewDBStatsCollector(pool, "shop"))

	show(registry, "go_sql_max_open_connections")
	// Output: shop 20
}

func open(dsn string) *sql.DB {
	db, err := sql.Open("pooledmysql", dsn)
	if err != nil {
		log.Fatal(err)
	}
	return db
}

func show(from prometheus.Gatherer, gauge string) {
	families, err := from.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == gauge {
			m := family.GetMetric()[0]
			fmt.Println(m.GetLabel()[0].GetValue(), m.GetGauge().GetValue())
		}
	}
}
