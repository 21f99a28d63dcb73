package libraries

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/XSAM/otelsql"
	"github.com/go-sql-driver/mysql"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/pooledmysql/pooledmysql"
)

func traceAbove(dsn string) (*sql.DB, *pooledmysql.Pool, error) {
	db, err := otelsql.Open("pooledmysql", dsn) // with poolName=shop
	if err != nil {
		return nil, nil, err
	}
	pool, err := pooledmysql.Lookup("shop")
	return db, pool, err
}

func traceAboveByName(dsn string) (*sql.DB, *pooledmysql.Pool, error) {
	name, err := otelsql.Register("pooledmysql")
	if err != nil {
		return nil, nil, err
	}
	db, err := sql.Open(name, dsn)
	if err != nil {
		return nil, nil, err
	}
	pool, err := pooledmysql.Lookup("shop")
	return db, pool, err
}

func traceBeneath(dsn string) (*sql.DB, *pooledmysql.Pool, error) {
	traced := otelsql.WrapDriver(mysql.MySQLDriver{})
	connector, err := pooledmysql.WrapDriver(traced, dsn, // without pool keys
		pooledmysql.WithMax(4), pooledmysql.WithKill(true), pooledmysql.WithStmtCache(256))
	if err != nil {
		return nil, nil, err
	}
	db := sql.OpenDB(connector)
	return db, connector.Pool(), nil
}

func TestOtelsqlTracesEachQueryUnderItsRequest(t *testing.T) {
	named := func(a app) string { return a.dsn("poolName=shop", "poolMin=1") }
	for _, way := range []struct {
		name string
		open func(dsn string) (*sql.DB, *pooledmysql.Pool, error)
		dsn  func(app) string
	}{
		{"above", traceAbove, named},
		{"registered", traceAboveByName, named},
		{"beneath", traceBeneath, func(a app) string { return a.DSN() }},
	} {
		t.Run(way.name, func(t *testing.T) {
			each(t, func(t *testing.T, a app) {
				spans := tracetest.NewSpanRecorder()
				provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
				otel.SetTracerProvider(provider)
				db, pool, err := way.open(way.dsn(a))
				check(t, err)
				a.adopt(t, db, pool)
				a.Exec(t, "CREATE TABLE visits (id INT PRIMARY KEY)")

				const rounds = 5
				requests := make([]trace.TraceID, workers*rounds)
				together(t, workers, func(worker int) (err error) {
					for id := worker * rounds; id < (worker+1)*rounds; id++ {
						ctx, span := provider.Tracer("app").Start(t.Context(), "request")
						requests[id] = span.SpanContext().TraceID()
						err = errors.Join(err, visit(ctx, db, id))
						span.End()
					}
					return err
				})

				traced := tracedStatements(spans.Ended())
				for _, request := range requests {
					for _, text := range []string{insertVisit, selectVisit} {
						want(t, "spans that ran "+text, traced[statement{request, text}], 1)
					}
				}
				stats := pool.Stats()
				want(t, "the maximum", stats.Max, poolMax)
				want(t, "each call took a lease of its own", stats.Acquires >= 2*workers*rounds, true)
				want(t, "statements were reused", stats.StmtHits > 0, true)
			})
		})
	}
}

const (
	insertVisit = "INSERT INTO visits (id) VALUES (?)"
	selectVisit = "SELECT id FROM visits WHERE id = ?"
)

func visit(ctx context.Context, db *sql.DB, id int) error {
	var got int
	return errors.Join(
		errorOf(db.ExecContext(ctx, insertVisit, id)),
		db.QueryRowContext(ctx, selectVisit, id).Scan(&got),
		expect("the visit", got, id),
	)
}

type statement struct {
	request trace.TraceID
	text    string
}

// tracedStatements counts the spans in which a statement ran with success.
func tracedStatements(spans []sdktrace.ReadOnlySpan) map[statement]int {
	counts := map[statement]int{}
	for _, span := range spans {
		if span.Status().Code == codes.Error || span.Name() == string(otelsql.MethodConnPrepare) {
			continue
		}
		for _, attr := range span.Attributes() {
			if attr.Key == "db.query.text" {
				counts[statement{span.SpanContext().TraceID(), attr.Value.AsString()}]++
			}
		}
	}
	return counts
}
