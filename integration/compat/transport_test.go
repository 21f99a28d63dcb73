package compat

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestTLSEncryptsAndVerifies(t *testing.T) {
	same(t, func(r *run) {
		r.must(mysql.RegisterTLSConfig(r.server.User, r.server.TLSConfig()))
		defer mysql.DeregisterTLSConfig(r.server.User)
		for _, mode := range []string{r.server.User, "skip-verify", "preferred"} {
			db := r.open("tls=" + mode)
			for i := range 3 {
				expect(r, db, i, "SELECT ? + 0", i)
			}
			if r.status(db, "Ssl_cipher") == "" {
				r.Errorf("tls=%s: the session is not encrypted", mode)
			}
		}
		if n := r.server.Connects(r); n != 3 {
			r.Errorf("%d logins for 3 handles", n)
		}
		r.fails(r.open("tls=true").Ping()) // the system does not know the test's authority
	})
}

func TestCompressionIsOn(t *testing.T) {
	same(t, func(r *run) {
		db := r.open("compress=true")
		long := strings.Repeat("squeeze ", 20_000)
		for range 3 {
			expect(r, db, long, "SELECT CONCAT(?)", long)
		}
		if got := r.status(db, "Compression"); got != "ON" {
			r.Errorf("Compression is %q", got)
		}
	})
}

func TestUnixSocketsWork(t *testing.T) {
	same(t, func(r *run) {
		db := r.openDSN(r.server.SocketDSN())
		// Only a TCP client has a port.
		expect(r, db, "localhost", "SELECT host FROM information_schema.processlist WHERE id = CONNECTION_ID() AND ?", true)
	})
}

func TestLoadDataLocalReadsFilesAndReaders(t *testing.T) {
	same(t, func(r *run) {
		file := filepath.Join(r.TempDir(), "rows")
		r.must(os.WriteFile(file, []byte("1\n2\n"), 0o600))
		mysql.RegisterReaderHandler(r.server.User, func() io.Reader { return strings.NewReader(strings.Repeat("1\n", 20_000)) })
		defer mysql.DeregisterReaderHandler(r.server.User)

		db := r.open("allowAllFiles=true")
		r.exec(db, "CREATE TABLE t (n INT)")
		r.exec(db, "LOAD DATA LOCAL INFILE '"+file+"' INTO TABLE t")
		r.exec(db, "LOAD DATA LOCAL INFILE 'Reader::"+r.server.User+"' INTO TABLE t")
		r.fails(errOf(db.Exec("LOAD DATA LOCAL INFILE 'Reader::unknown' INTO TABLE t")))
		expect(r, db, 20_003, "SELECT SUM(n) FROM t")
	})
}

func TestSessionVariablesInTheDSNReachTheServer(t *testing.T) {
	same(t, func(r *run) {
		db := r.open("time_zone=%27%2B02%3A00%27", "sql_mode=%27ANSI_QUOTES%27", "charset=latin1", "autocommit=1", "sql_select_limit=1")
		expect(r, db, "+02:00 ANSI_QUOTES latin1", "SELECT CONCAT_WS(' ', @@time_zone, @@sql_mode, @@character_set_client)")
		r.failsWith(1193, r.open("no_such_variable=1").Ping())
	})
}

func TestPingGivesTheStockErrorWhenNoConnectionOpens(t *testing.T) {
	port, err := dbtest.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	same(t, func(r *run) {
		wrongPassword, wrongSchema := r.server.Config(), r.server.Config()
		wrongPassword.Passwd, wrongSchema.DBName = "wrong", "not_ours"
		denied, barred := r.openDSN(wrongPassword.FormatDSN()), r.openDSN(wrongSchema.FormatDSN())
		unreachable := r.openDSN(r.server.DSNVia(fmt.Sprint("127.0.0.1:", port)))
		for range 3 {
			r.failsWith(1045, denied.Ping())
			r.failsWith(1044, barred.Ping())
			r.fails(unreachable.Ping())
		}
	})
}

func TestNewConnectorKeepsWhatADSNCannotHold(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		r := &run{T: t, server: s, driver: "pooledmysql"}
		type key struct{}
		var dials atomic.Int32
		cfg := s.Config("poolMax=7")
		cfg.Passwd, cfg.TLS = "stale", s.TLSConfig()
		cfg.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			dials.Add(1)
			return new(net.Dialer).DialContext(ctx, network, addr)
		}
		r.must(cfg.Apply(mysql.BeforeConnect(func(ctx context.Context, cfg *mysql.Config) error {
			cfg.Passwd, _ = ctx.Value(key{}).(string)
			return nil
		})))
		c, err := pooledmysql.NewConnector(cfg)
		r.must(err)
		db := sql.OpenDB(c)
		defer db.Close()

		r.must(db.PingContext(context.WithValue(t.Context(), key{}, s.Password)))
		if cipher, limit := r.status(db, "Ssl_cipher"), c.Pool().Stats().Max; cipher == "" || dials.Load() != 1 || limit != 7 {
			t.Errorf("cipher %q, %d dials, maximum %d", cipher, dials.Load(), limit)
		}
	})
}
