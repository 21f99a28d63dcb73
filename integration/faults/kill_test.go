package faults_test

import (
	"context"
	"database/sql"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func blockUpdate(t *testing.T, s *dbtest.Server, c caller) (cancel func() error) {
	t.Helper()
	return block(t, s, func(ctx context.Context) error { return exec(ctx, c, update) })
}

func TestCallerReturnsAtOnceAndItsSlotWaitsForTheKill(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		defer lockLastItem(t, s)()
		r, cfg := relayed(t, s)
		a := open(t, cfg, pooledmysql.WithMax(1))
		cancel := blockUpdate(t, s, a)
		r.Stall()

		want(t, "the call's error", cancel(), context.Canceled)
		next := background(t, a.Ping)
		dbtest.Eventually(t, "the next caller waits and the kill dials", func() bool {
			return a.pool.Stats().Waiting == 1 && r.Dials() == 2
		})
		want(t, "the pool's dials", a.pool.Stats().Dials, 1)
		r.Resume()
		must(t, next())
		want(t, "statements still running", working(t, s), 0)
	})
}

func TestKillThatCannotConnectIsLoggedAndCounted(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		s.Exec(t, "ALTER USER "+s.Account()+" WITH MAX_USER_CONNECTIONS 1")
		a := open(t, s.Config(), pooledmysql.WithMax(1))

		want(t, "the call's error", blockUpdate(t, s, a)(), context.Canceled)
		a.wantKills(t, 0, 1)
		dbtest.Eventually(t, "the log gives the refusal", func() bool { return strings.Contains(a.log.String(), "1226") })
		if log := a.log.String(); strings.Contains(log, s.Password) || strings.Contains(log, "items") {
			t.Errorf("the log holds the password or the statement: %s", log)
		}
		unlock()
		dbtest.Eventually(t, "the session ends", func() bool { return s.Sessions(t) == 0 })
		must(t, a.PingContext(patient(t)))
	})
}

func TestKillWaitsForRoomOnAFullServer(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		defer lockLastItem(t, s)()
		s.Exec(t, "ALTER USER "+s.Account()+" WITH MAX_USER_CONNECTIONS 2")
		other := s.Open(t, "mysql")
		must(t, other.Ping())
		r, cfg := relayed(t, s)
		a := open(t, cfg)

		want(t, "the call's error", blockUpdate(t, s, a)(), context.Canceled)
		dbtest.Eventually(t, "the kill is refused and tries again", func() bool { return r.Dials() > 2 })
		must(t, other.Close())
		a.wantKills(t, 1, 0)
		want(t, "statements still running", working(t, s), 0)
	})
}

func TestKillGoesAroundAConnectionThatWasDropped(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		createItems(t, s)
		r, cfg := relayed(t, s)
		a := open(t, cfg)
		tx := a.begin(t)
		must(t, exec(t.Context(), tx, updateFirst))
		cancel := block(t, s, func(ctx context.Context) error { return exec(ctx, tx, "SELECT SLEEP(600)") })
		r.Drop() // the server will not see the socket close

		want(t, "the call's error", cancel(), context.Canceled)
		a.wantKills(t, 1, 0)
		want(t, "updates applied", updates(t, s), 0)
	})
}

func TestCloseSeesPendingKillsThrough(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		a := open(t, s.Config())
		cancels := []func() error{blockUpdate(t, s, a), blockUpdate(t, s, a), blockUpdate(t, s, a)}
		for _, cancel := range cancels {
			want(t, "the call's error", cancel(), context.Canceled)
		}
		must(t, a.Close())

		stats := a.pool.Stats()
		want(t, "kills ended when Close returns", stats.Kills+stats.KillFailures, 3)
		dbtest.Eventually(t, "the killed statements end", func() bool {
			return int64(working(t, s)) <= stats.KillFailures // on a slow machine Close gives up
		})
		unlock()
		dbtest.Eventually(t, "every session ends", func() bool { return s.Sessions(t) == 0 })
	})
}

func TestCloseGivesUpOnAKillThatHangs(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		defer lockLastItem(t, s)()
		r, cfg := relayed(t, s)
		a := open(t, cfg)
		cancel := blockUpdate(t, s, a)
		r.Stall()
		want(t, "the call's error", cancel(), context.Canceled)

		must(t, background(t, a.Close)())
		want(t, "failed kills", a.pool.Stats().KillFailures, 1)
		dbtest.Eventually(t, "every socket closes", func() bool { return r.Open() == 0 })
	})
}

func TestCallCancelledAfterCloseIsStillKilled(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		defer lockLastItem(t, s)()
		a := open(t, s.Config())
		cancel := blockUpdate(t, s, a)
		must(t, a.Close())

		want(t, "the call's error", cancel(), context.Canceled)
		a.wantKills(t, 1, 0)
		dbtest.Eventually(t, "every session ends", func() bool { return s.Sessions(t) == 0 })
	})
}

func TestRotatedPasswordReachesEveryKindOfDial(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		unlock := lockLastItem(t, s)
		var password atomic.Value
		password.Store(s.Password)
		cfg := s.Config()
		must(t, cfg.Apply(mysql.BeforeConnect(func(_ context.Context, cfg *mysql.Config) error {
			cfg.Passwd = password.Load().(string)
			return nil
		})))
		a := open(t, cfg)
		underWay := a.begin(t)
		must(t, exec(t.Context(), underWay, updateFirst))
		cancel := blockUpdate(t, s, a)

		s.Exec(t, "ALTER USER "+s.Account()+" IDENTIFIED BY 'rotated'")
		password.Store("rotated")

		want(t, "the call's error", cancel(), context.Canceled)
		a.wantKills(t, 1, 0)
		must(t, a.PingContext(patient(t))) // for a waiter
		must(t, a.pool.SetMin(4))
		must(t, a.pool.Ready(patient(t))) // for the minimum
		a.pool.Drain()
		must(t, a.pool.Ready(patient(t))) // for a replacement
		want(t, "failed dials", a.pool.Stats().DialFailures, 0)
		must(t, underWay.Commit())
		unlock()
		want(t, "updates applied", updates(t, s), 1)
	})
}

func TestKillDialsWithTheValuesOfTheBrokenCall(t *testing.T) {
	type passwordKey struct{}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		defer lockLastItem(t, s)()
		r, cfg := relayed(t, s)
		must(t, cfg.Apply(mysql.BeforeConnect(func(ctx context.Context, cfg *mysql.Config) error {
			cfg.Passwd, _ = ctx.Value(passwordKey{}).(string)
			return nil
		})))
		withPassword := func(ctx context.Context) context.Context { return context.WithValue(ctx, passwordKey{}, s.Password) }

		a := open(t, cfg)
		cancel := block(t, s, func(ctx context.Context) error { return exec(withPassword(ctx), a, update) })
		want(t, "the call's error", cancel(), context.Canceled)
		a.wantKills(t, 1, 0)

		a = open(t, cfg)
		tx, err := a.BeginTx(withPassword(t.Context()), nil)
		must(t, err)
		r.LoseReply("COMMIT")
		wantError(t, tx.Commit(), mysql.ErrInvalidConn)
		a.wantKills(t, 1, 0)
	})
}

// takeID returns a session of the account on s that has the given id, which the
// server must not have reached yet.
func takeID(t *testing.T, s *dbtest.Server, id int64) *sql.Conn {
	t.Helper()
	conn := atLeastID(t, s, id)
	if got := sessionID(t, conn); got != id {
		t.Fatalf("the server gave id %d, past %d", got, id)
	}
	return conn
}

// atLeastID logs in to s until it is given id or a higher one.
func atLeastID(t *testing.T, s *dbtest.Server, id int64) *sql.Conn {
	t.Helper()
	db := s.Open(t, "mysql")
	db.SetMaxIdleConns(0)
	for {
		conn, err := db.Conn(t.Context())
		must(t, err)
		if sessionID(t, conn) >= id {
			t.Cleanup(func() { conn.Close() })
			return conn
		}
		must(t, conn.Close())
	}
}

func killSparesTheSameIDOnAnotherServer(t *testing.T, s, other *dbtest.Server) {
	defer lockLastItem(t, s)()
	atLeastID(t, s, sessionID(t, atLeastID(t, other, 0))+20)
	r, cfg := relayed(t, s)
	a := open(t, cfg)
	victim := a.conn(t)
	id := sessionID(t, victim)
	cancel := blockUpdate(t, s, victim)
	bystander := takeID(t, other, id)
	r.SetTarget(other.Addr)

	want(t, "the call's error", cancel(), context.Canceled)
	a.wantKills(t, 0, 1)
	want(t, "the bystander's session", sessionID(t, bystander), id)
}

func killFindsItsServerBehindABalancer(t *testing.T, s, other *dbtest.Server) {
	defer lockLastItem(t, s)()
	r, cfg := relayed(t, s)
	a := open(t, cfg)
	cancel := blockUpdate(t, s, a)
	r.SetTarget(other.Addr, s.Addr)

	want(t, "the call's error", cancel(), context.Canceled)
	a.wantKills(t, 1, 0)
	want(t, "statements still running", working(t, s), 0)
}

func killSparesTheSameIDAfterARestart(t *testing.T, s, _ *dbtest.Server) {
	atLeastID(t, s, 60) // past the ids that a start uses up
	r, cfg := relayed(t, s)
	a := open(t, cfg)
	victim := a.conn(t)
	id := sessionID(t, victim)
	cancel := block(t, s, func(ctx context.Context) error { return exec(ctx, victim, "SELECT SLEEP(600)") })
	r.Drop() // so that the victim does not learn of the restart
	must(t, s.Kill())
	must(t, s.Start())
	bystander := takeID(t, s, id)

	want(t, "the call's error", cancel(), context.Canceled)
	a.wantKills(t, 0, 1)
	want(t, "the bystander's session", sessionID(t, bystander), id)
}
