module github.com/pooledmysql/pooledmysql/examples

go 1.26.0

replace github.com/pooledmysql/pooledmysql => ../

require (
	github.com/go-sql-driver/mysql v1.11.0
	github.com/pooledmysql/pooledmysql v0.0.0
)

require filippo.io/edwards25519 v1.2.0 // indirect
