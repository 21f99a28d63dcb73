module github.com/pooledmysql/pooledmysql

go 1.25.0

require (
	filippo.io/edwards25519 v1.2.0 // indirect
	github.com/DATA-DOG/go-sqlmock v1.5.2 // indirect
	github.com/go-sql-driver/mysql v1.11.0 // indirect
	go.uber.org/goleak v1.3.0 // indirect
)
