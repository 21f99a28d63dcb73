package dbtest

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// A Server is a running server as one account sees it. The account has every right on
// its schema and on schemas named Schema+"_…", and no other.
//
// It also has the fields Flavour, Addr (host:port), Socket, DataDir and Container.
type Server struct {
	*instance
	User, Password, Schema string

	// Admin has every privilege, uses the stock driver and starts in Schema.
	// Its sessions are not the account's.
	Admin *sql.DB
}

var accounts atomic.Int64

func newAccountName() string { return fmt.Sprintf("t%04d", accounts.Add(1)) }

// Start starts a server outside a test. The caller closes it.
func Start(ctx context.Context, f Flavour, opts Options) (*Server, error) {
	return start(ctx, f, newAccountName(), opts)
}

func start(ctx context.Context, f Flavour, account string, opts Options) (*Server, error) {
	in, err := launch(ctx, f, opts)
	if err != nil {
		return nil, err
	}
	s, err := in.createAccount(ctx, account)
	if err != nil {
		return nil, errors.Join(err, in.close())
	}
	return s, nil
}

// Close ends a server made by [Start] and removes its data.
func (s *Server) Close() error {
	if s.shared {
		return errShared
	}
	return errors.Join(s.Admin.Close(), s.close())
}

// NewAccount returns another account, with its own schema, on the same server.
func (s *Server) NewAccount(tb testing.TB) *Server {
	tb.Helper()
	account, err := s.createAccount(tb.Context(), newAccountName())
	must(tb, err)
	tb.Cleanup(func() {
		defer account.Admin.Close()
		if s.shared {
			account.KillSessions(tb) // or their locks would hold up the drop
			account.Exec(tb, "DROP USER IF EXISTS "+account.Account())
			account.Exec(tb, "DROP DATABASE IF EXISTS "+account.Schema)
		}
	})
	return account
}

func (in *instance) createAccount(ctx context.Context, name string) (*Server, error) {
	s := &Server{instance: in, User: name, Password: "secret-of-" + name, Schema: name}
	db, err := in.openAdmin("")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	for _, query := range []string{
		"CREATE DATABASE " + s.Schema,
		"CREATE USER " + s.Account() + " IDENTIFIED BY '" + s.Password + "'",
		"GRANT ALL ON " + s.Schema + ".* TO " + s.Account(),
		"GRANT ALL ON `" + s.Schema + "\\_%`.* TO " + s.Account(),
	} {
		if _, err := db.ExecContext(ctx, query); err != nil {
			return nil, fmt.Errorf("%s: %w", query, err)
		}
	}
	s.Admin, err = in.openAdmin(s.Schema)
	return s, err
}

// Account returns the account's name as ALTER USER and GRANT take it.
func (s *Server) Account() string { return "'" + s.User + "'@'%'" }

// DSN returns the account's DSN, with parameters such as "parseTime=true".
func (s *Server) DSN(params ...string) string { return s.DSNVia(s.Addr, params...) }

// DSNVia is like DSN but dials addr, such as a relay's.
func (s *Server) DSNVia(addr string, params ...string) string {
	return s.dsn("tcp("+addr+")", params)
}

// SocketDSN is like DSN but dials the unix socket.
func (s *Server) SocketDSN(params ...string) string {
	return s.dsn("unix("+s.Socket+")", params)
}

func (s *Server) dsn(address string, params []string) string {
	dsn := s.User + ":" + s.Password + "@" + address + "/" + s.Schema
	if len(params) > 0 {
		dsn += "?" + strings.Join(params, "&")
	}
	return dsn
}

// Config returns DSN(params...) parsed. It panics if the stock driver rejects a parameter.
func (s *Server) Config(params ...string) *mysql.Config {
	cfg, err := mysql.ParseDSN(s.DSN(params...))
	if err != nil {
		panic(err)
	}
	return cfg
}

// TLSConfig returns client settings that verify the server's certificate.
func (s *Server) TLSConfig() *tls.Config { return s.tls.Clone() }

// Open opens DSN(params...) with the named driver, and closes it when the test ends.
func (s *Server) Open(tb testing.TB, driver string, params ...string) *sql.DB {
	tb.Helper()
	db, err := sql.Open(driver, s.DSN(params...))
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}
