// Metrics exports the pool of the DSN in its argument, and prints one series.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/pooledotel"
	"github.com/pooledmysql/pooledmysql/metrics/pooledprom"
)

func main() {
	db, err := sql.Open("pooledmysql", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := db.Ping(); err != nil {
		log.Fatal(err)
	}
	pool, err := pooledmysql.PoolOf(db)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pooledotel.Register(noop.NewMeterProvider(), pool); err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(pooledprom.NewCollector(pool))
	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "db_client_connection_limit" {
			fmt.Println("limit", family.GetMetric()[0].GetGauge().GetValue())
		}
	}
}
