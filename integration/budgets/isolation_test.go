package budgets

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
	"github.com/pooledmysql/pooledmysql/integration/internal/relay"
)

func TestNoSchemaAccountStateOrStatementCrossesBetweenHandles(t *testing.T) {
	each(t, 2, func(s *service) {
		s.addTenants(3)
		for _, t := range s.tenants {
			t.account.Exec(s, "CREATE TABLE owner (id INT PRIMARY KEY, name VARCHAR(20))")
			t.account.Exec(s, "INSERT INTO owner VALUES (1, ?)", t.account.User)
		}
		twin := s.tenants[0].account // the same DSN makes another handle all the same
		s.open(twin, s.dsn(twin, twin.Addr))

		var handleOf sync.Map // by connection id
		var callers sync.WaitGroup
		for i := range 2 * len(s.tenants) {
			handle := i / 2
			callers.Go(func() {
				t := s.tenants[handle]
				want := fmt.Sprint(t.account.Schema, " ", t.account.User, "@% ", t.account.User, " ", handle)
				for range 40 {
					var id int
					var got string
					err := t.QueryRow(`SELECT CONNECTION_ID(), CONCAT_WS(' ', DATABASE(), CURRENT_USER(), name, COALESCE(@handle, ?))
						FROM owner WHERE id = 1`, fmt.Sprint(handle)).Scan(&id, &got)
					if first, _ := handleOf.LoadOrStore(id, handle); err != nil || got != want || first != handle {
						s.Errorf("handle %d got %q, %v on a connection of handle %d; want %q", handle, got, err, first, want)
						return
					}
					if _, err := t.Exec(fmt.Sprintf("SET @handle = '%d'", handle)); err != nil {
						s.Error(err)
					}
				}
			})
		}
		callers.Wait()
		if moves := s.budget().Stats().Moves; moves < 2 {
			s.Errorf("%d slots moved, so little was tested", moves)
		}
		s.expectPeak(2)
	})
}

func TestTheKillsOfAllTenantsShareOneConnection(t *testing.T) {
	each(t, 5, func(s *service) {
		s.addTenants(5)
		ctx, cancel := context.WithCancel(s.Context())
		defer cancel()
		var callers sync.WaitGroup
		for _, t := range s.tenants {
			t.account.Exec(s, "CREATE TABLE t (n INT)")
			t.account.Exec(s, "INSERT INTO t VALUES (0)")
			lock, err := t.account.Admin.Begin()
			s.must(err)
			defer lock.Rollback()
			_, err = lock.Exec("UPDATE t SET n = 1")
			s.must(err)
			callers.Go(func() {
				if _, err := t.ExecContext(ctx, "UPDATE t SET n = 2"); !errors.Is(err, context.Canceled) {
					s.Errorf("got %v, want the context's error", err)
				}
			})
			dbtest.Eventually(s, "the update waits", func() bool {
				return s.server.Int(s, "SELECT COUNT(*) FROM information_schema.processlist WHERE user = ? AND info LIKE 'UPDATE%'", t.account.User) == 1
			})
		}

		s.sockets.Store(new(gauge)) // from here on, only kills dial
		cancel()
		callers.Wait()
		for _, t := range s.tenants {
			dbtest.Eventually(s, "the kill is counted", func() bool { return t.pool.Stats().Kills == 1 })
		}
		s.awaitSessions(0)
		s.expectPeak(1)
	})
}

func TestKillsOnASilentServerHoldUpNoKillOnAnother(t *testing.T) {
	each(t, 5, func(s *service) {
		good, other := s.addTenant(), s.server.NewAccount(s)
		silent := relay.Start(s, s.server.Addr)
		var tenants []*tenant
		for range 3 {
			tenants = append(tenants, s.open(other, s.dsn(other, silent.Addr())))
		}
		tenants = append(tenants, good)
		for _, t := range tenants {
			s.must(t.Ping())
		}
		silent.Stall()
		for _, t := range tenants {
			ctx, cancel := context.WithTimeout(s.Context(), 100*time.Millisecond)
			_, _ = t.ExecContext(ctx, "DO SLEEP(20)") // the kills tell how it ended
			cancel()
		}
		dbtest.Eventually(s, "the kill ends", func() bool { return good.pool.Stats().Kills+good.pool.Stats().KillFailures > 0 })
		if failures := good.pool.Stats().KillFailures; failures > 0 {
			s.Errorf("%d kills failed on the server that answers", failures)
		}
	})
}

func TestClosingOneHandleLeavesTheOthersWorkingAndFreesItsSlots(t *testing.T) {
	each(t, 4, func(s *service) {
		leaving, staying := s.addTenant("poolMin=2"), s.addTenant()
		busy := s.hold(leaving)
		s.load(staying, 10)
		s.must(leaving.Close())
		s.must(errors.Join(busy.PingContext(s.Context()), busy.Close()))
		dbtest.Eventually(s, "the other has every slot", func() bool { return staying.account.Sessions(s) == 4 && s.sessions() == 4 })
		s.must(s.addTenant("poolMin=4").Ping())
		s.expectPeak(4)
	})
}

func TestDSNsThatDisagreeOrOverbookFailOpen(t *testing.T) {
	each(t, 4, func(s *service) {
		t := s.addTenant("poolMin=3")
		for dsn, want := range map[string]string{
			s.dsn(t.account, t.account.Addr, "poolMin=2"):                 "add up to 5",
			t.account.DSN("poolBudget="+s.server.User, "poolBudgetMax=5"): "opened with 4",
		} {
			if _, err := sql.Open("pooledmysql", dsn); err == nil || !strings.Contains(err.Error(), want) {
				s.Errorf("got %v, want an error that says %q", err, want)
			}
		}
		s.must(t.pool.Ready(s.Context()))
		if n := t.account.Connects(s); n != 3 {
			s.Errorf("%d logins, want 3", n)
		}
	})
}

func TestTenantsWithABadPasswordOrServerHoldUpNobody(t *testing.T) {
	each(t, 4, func(s *service) {
		good := s.addTenant()
		other := s.server.NewAccount(s)
		denied := s.open(other, strings.Replace(s.dsn(other, other.Addr, "poolMin=1"), other.Password, "wrong", 1))
		silent := relay.Start(s, s.server.Addr)
		silent.Stall()

		// More tenants than the budget has slots dial a server that never answers.
		ctx, cancel := context.WithCancel(s.Context())
		var callers sync.WaitGroup
		defer callers.Wait()
		defer cancel()
		for range 6 {
			hung := s.open(other, s.dsn(other, silent.Addr(), "timeout=1h"))
			callers.Go(func() { _ = hung.PingContext(ctx) })
		}
		dbtest.Eventually(s, "hanging dials have every slot", func() bool { return silent.Dials() >= 4 })

		for range 5 {
			s.must(good.Ping())
			if err := denied.Ping(); !errors.Is(err, &mysql.MySQLError{Number: 1045}) {
				s.Fatalf("got %v, want the server's refusal", err)
			}
		}
		s.hold(good)
		s.hold(good)
		s.hold(good)
		s.expectPeak(4)
	})
}

func TestTheStallTimeoutSeesADeadlockThatSpansPools(t *testing.T) {
	each(t, 2, func(s *service) {
		s.addTenant("poolStallTimeout=300ms")
		s.addTenant("poolStallTimeout=300ms")
		// Each holds a connection of one tenant and wants one of the other.
		first, second := s.hold(s.tenants[0]), s.hold(s.tenants[1])
		outcomes := make(chan error, 2)
		for _, t := range s.tenants {
			go func() { outcomes <- t.Ping() }()
		}
		for range 2 {
			if err := <-outcomes; !errors.Is(err, pooledmysql.ErrStalled) || !strings.Contains(err.Error(), "budget 2 of 2") {
				s.Errorf("got %v, want a stall that names the budget", err)
			}
		}
		s.must(errors.Join(first.Close(), s.tenants[1].Ping(), second.Close()))
	})
}

func TestASlowQueryOfAnotherPoolIsNoStall(t *testing.T) {
	each(t, 1, func(s *service) {
		slow, waiting := s.addTenant(), s.addTenant("poolStallTimeout=2s")
		outcome := make(chan error, 1)
		go func() {
			_, err := slow.Exec("DO SLEEP(3)")
			outcome <- err
		}()
		s.awaitSessions(1)
		s.must(errors.Join(waiting.Ping(), <-outcome))
	})
}
