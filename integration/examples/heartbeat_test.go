package examples

import (
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestHeartbeatBringsUsersOnlineAndLeavesNoTable(t *testing.T) {
	program := build(t, "heartbeat")
	if output, err := exec.CommandContext(t.Context(), program).CombinedOutput(); err == nil || !strings.Contains(string(output), "usage") {
		t.Errorf("with no DSN: %v\n%s", err, output)
	}
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		expect(t, `heartbeats/s +p99 .* connections +\d+ users online\n[1-9]\d* heartbeats committed.*\n`+
			`user 0 is online: true\nuser 100000 is online: false\n$`,
			program, "-users=100000", "-every=1m", "-for=4s", s.DSN())
		if n := s.Connects(t); n < 1 || n > 10 {
			t.Errorf("the server saw %d logins", n)
		}
		if n := tables(t, s); n != 0 {
			t.Errorf("%d tables are left", n)
		}
	})
}

func TestHeartbeatLeavesNoTableWhenItIsTerminated(t *testing.T) {
	program := build(t, "heartbeat")
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		cmd := exec.CommandContext(t.Context(), program, "-users=100", "-for=1m", s.DSN())
		progress, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err == nil {
			_, err = progress.Read(make([]byte, 1))
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			t.Error(err)
		}
		if n := tables(t, s); n != 0 {
			t.Errorf("%d tables are left", n)
		}
	})
}

func tables(t *testing.T, s *dbtest.Server) int {
	t.Helper()
	return s.Int(t, "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", s.Schema)
}
