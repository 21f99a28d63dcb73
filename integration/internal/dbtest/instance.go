package dbtest

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	adminUser     = "dbtest"
	adminPassword = "dbtest"
	setupSQL      = "CREATE USER " + adminUser + "@'%' IDENTIFIED BY '" + adminPassword + "';\n" +
		"GRANT ALL ON *.* TO " + adminUser + "@'%' WITH GRANT OPTION;"

	// startLimit only catches a hang: a start takes a second or two.
	startLimit = 2 * time.Minute
)

// Options adjust a server made by [Start].
type Options struct {
	// Process runs the server as a process on loopback, even when a Docker engine answers.
	Process bool
	// Dir is the folder in which the server makes its own; it implies Process.
	// The default is a tmpfs with room, or else the temporary folder.
	Dir string
	// Flags follow the default flags, and so override them.
	Flags []string
}

// An instance is one server and its data, across restarts.
type instance struct {
	Flavour   Flavour
	Addr      string // host:port
	Socket    string // path of the unix socket; empty for a container outside Linux
	DataDir   string // for a container, a path inside it
	Container bool

	peerAddr   string // where other servers reach this one
	id         uint32 // its server_id
	shared     bool
	tls        *tls.Config
	supervisor *supervisor
}

func launch(ctx context.Context, f Flavour, opts Options) (*instance, error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	cert, err := newCertificate()
	if err != nil {
		return nil, err
	}
	in := &instance{Flavour: f, id: 1 + rand.Uint32N(1<<31), tls: cert.client}
	if in.Container, err = useContainer(opts); err != nil {
		return nil, err
	}

	env := map[string]string{"FLAVOUR": string(f), "SETUP_SQL": setupSQL, "TLS_CERT": cert.pem, "TLS_KEY": cert.keyPEM}
	flags := []string{fmt.Sprint("--server-id=", in.id), "--local-infile=1", "--max-connections=1000"}
	if f == MariaDB {
		flags = append(flags, "--userstat=1") // for Connects
	}
	flags = append(flags, opts.Flags...)
	if in.Container {
		err = in.superviseInContainer(ctx, env, flags)
	} else {
		err = in.superviseProcess(ctx, opts.Dir, env, flags)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}

	if err = in.supervisor.do("prepare"); err == nil {
		err = in.start(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", f, err), in.close())
	}
	return in, nil
}

func useContainer(opts Options) (bool, error) {
	switch mode := os.Getenv("DBTEST_MODE"); {
	case opts.Process || opts.Dir != "" || mode == "process":
		return false, nil
	case mode == "":
		return engineHealth() == nil, nil
	case mode == "container":
		if err := engineHealth(); err != nil {
			return false, fmt.Errorf("DBTEST_MODE=container, but no Docker engine answers: %w", err)
		}
		return true, nil
	default:
		return false, fmt.Errorf("DBTEST_MODE=%s: choose process or container", mode)
	}
}

// start starts the server and waits until it answers.
func (in *instance) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	db, err := in.openAdmin("")
	if err != nil {
		return err
	}
	defer db.Close()

	if err := in.supervisor.do("start"); err != nil {
		return err
	}
	for {
		var id uint32
		err := db.QueryRowContext(ctx, "SELECT @@server_id").Scan(&id)
		switch {
		case err == nil && id == in.id:
			return nil
		case err == nil:
			return fmt.Errorf("%s answers with server_id %d, not %d", in.Addr, id, in.id)
		case ctx.Err() != nil:
			return fmt.Errorf("waiting for the server: %w", err)
		}
		if err := in.supervisor.do("alive"); err != nil {
			return fmt.Errorf("the server exited: %w", err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (in *instance) close() error { return in.supervisor.close() }

func (in *instance) openAdmin(schema string) (*sql.DB, error) {
	cfg := mysql.NewConfig()
	cfg.User, cfg.Passwd, cfg.Net, cfg.Addr, cfg.DBName = adminUser, adminPassword, "tcp", in.Addr, schema
	cfg.Logger = &mysql.NopLogger{} // broken connections are expected around a restart
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
