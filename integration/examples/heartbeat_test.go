package examples

import (
	"os/exec"
	"strings"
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
		if n := s.Int(t, "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", s.Schema); n != 0 {
			t.Errorf("%d tables are left", n)
		}
	})
}
