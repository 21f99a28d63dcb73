module github.com/pooledmysql/pooledmysql/examples/demo

go 1.27.3

replace github.com/pooledmysql/pooledmysql => ../../

require (
	github.com/dolthub/go-mysql-server v0.20.1-0.20261211213822-c9878141ff36
	github.com/go-sql-driver/mysql v1.11.0
	github.com/pooledmysql/pooledmysql v0.0.0
	github.com/sirupsen/logrus v1.10.3
)

require (
	filippo.io/edwards25519 v1.2.0 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/cockroachdb/apd/v3 v3.2.3 // indirect
	github.com/dolthub/flatbuffers/v23 v23.3.3-dh.2 // indirect
	github.com/dolthub/go-icu-regex v0.0.0-20261211175504-15faede7ff38 // indirect
	github.com/dolthub/jsonpath v0.0.2-0.20261106005357-131d88a5ca62 // indirect
	github.com/dolthub/vitess v0.0.0-20261211202940-f829b3e221cc // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/hashicorp/golang-lru v0.5.4 // indirect
	github.com/lestrrat-go/strftime v1.2.0 // indirect
	github.com/pkg/errors v0.9.1 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	go.opentelemetry.io/otel v1.41.0 // indirect
	go.opentelemetry.io/otel/trace v1.41.0 // indirect
	golang.org/x/mod v0.41.0 // indirect
	golang.org/x/sync v0.24.0 // indirect
	golang.org/x/sys v0.49.0 // indirect
	golang.org/x/telemetry v0.0.0-20260924152758-ed294f943157 // indirect
	golang.org/x/text v0.43.0 // indirect
	golang.org/x/tools v0.51.0 // indirect
	google.golang.org/genproto v0.0.0-20230410155749-daa745c078e1 // indirect
	google.golang.org/grpc v1.79.3 // indirect
	google.golang.org/protobuf v1.36.10 // indirect
	gopkg.in/src-d/go-errors.v1 v1.0.0 // indirect
)
