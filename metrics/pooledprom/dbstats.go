package pooledprom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pooledmysql/pooledmysql"
)

// NewDBStatsCollector reports [pooledmysql.Pool.DBStats] as the go_sql_* series
// of collectors.NewDBStatsCollector, so that dashboards built on those keep
// working. That one reads sql.DB.Stats, which counts only handles under this
// driver. The two can share a registry, for different values of dbName.
func NewDBStatsCollector(pool *pooledmysql.Pool, dbName string) prometheus.Collector {
	return prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
		s := pool.DBStats()
		// A registry wants one help text for each name, so these are client_golang's.
		for _, m := range []struct {
			name, help string
			kind       prometheus.ValueType
			value      float64
		}{
			{"max_open_connections", "Maximum number of open connections to the database.", prometheus.GaugeValue, float64(s.MaxOpenConnections)},
			{"open_connections", "The number of established connections both in use and idle.", prometheus.GaugeValue, float64(s.OpenConnections)},
			{"in_use_connections", "The number of connections currently in use.", prometheus.GaugeValue, float64(s.InUse)},
			{"idle_connections", "The number of idle connections.", prometheus.GaugeValue, float64(s.Idle)},
			{"wait_count_total", "The total number of connections waited for.", prometheus.CounterValue, float64(s.WaitCount)},
			{"wait_duration_seconds_total", "The total time blocked waiting for a new connection.", prometheus.CounterValue, s.WaitDuration.Seconds()},
			{"max_idle_closed_total", "The total number of connections closed due to SetMaxIdleConns.", prometheus.CounterValue, float64(s.MaxIdleClosed)},
			{"max_idle_time_closed_total", "The total number of connections closed due to SetConnMaxIdleTime.", prometheus.CounterValue, float64(s.MaxIdleTimeClosed)},
			{"max_lifetime_closed_total", "The total number of connections closed due to SetConnMaxLifetime.", prometheus.CounterValue, float64(s.MaxLifetimeClosed)},
		} {
			desc := prometheus.NewDesc("go_sql_"+m.name, m.help, nil, prometheus.Labels{"db_name": dbName})
			metric, err := prometheus.NewConstMetric(desc, m.kind, m.value)
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			ch <- metric
		}
	})
}
