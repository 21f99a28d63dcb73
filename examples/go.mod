module github.com/pooledmysql/pooledmysql/examples

go 1.27.0

replace github.com/pooledmysql/pooledmysql => ../

require (
	github.com/go-sql-driver/mysql v1.11.0
	github.com/pooledmysql/pooledmysql v0.0.0
	github.com/pooledmysql/pooledmysql/metrics v0.0.0
	github.com/prometheus/client_golang v1.25.0
)

require (
	filippo.io/edwards25519 v1.2.0 // indirect
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.22.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/pooledmysql/pooledmysql/metrics => ../metrics
