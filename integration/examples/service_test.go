package examples

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestService(t *testing.T) {
	program := build(t, "service")
	for name, test := range map[string]func(*testing.T, *dbtest.Server, string){
		"keeps notes and reports its pool":           serviceKeepsNotes,
		"is resized from loopback only":              serviceIsResized,
		"ends a late query on the server":            serviceEndsALateQuery,
		"finishes its requests before it shuts down": serviceShutsDown,
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, s *dbtest.Server) { test(t, s, program) })
		})
	}
	t.Run("has no default server", func(t *testing.T) {
		t.Setenv("DSN", "")
		if output, err := exec.CommandContext(t.Context(), program).CombinedOutput(); err == nil || !strings.Contains(string(output), "set DSN") {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

func serviceKeepsNotes(t *testing.T, s *dbtest.Server, program string) {
	v := startService(t, program, s.DSN("poolMin=2", "poolMax=5", "poolName=notes"), "1m")
	v.expect(t, "GET", v.public+"/ready", "", http.StatusOK, "^$")
	if n := s.Sessions(t); n < 2 {
		t.Errorf("ready with %d sessions", n)
	}
	v.expect(t, "POST", v.public+"/notes", "'); <b>tea", http.StatusCreated, "^1\n$")
	v.expect(t, "GET", v.public+"/notes/1", "", http.StatusOK, `^'\); <b>tea\n$`)
	v.expect(t, "GET", v.public+"/notes/2", "", http.StatusNotFound, "")
	v.expect(t, "GET", v.public+"/notes/1x", "", http.StatusNotFound, "")
	v.expect(t, "POST", v.public+"/notes", strings.Repeat("x", 4097), http.StatusBadRequest, "at most 4096 bytes")
	v.expect(t, "GET", v.public+"/metrics", "", http.StatusOK, `\ndb_client_connection_wait_time_seconds_count\{\w+="notes"\} 4\n`)
}

func serviceIsResized(t *testing.T, s *dbtest.Server, program string) {
	v := startService(t, program, s.DSN("poolMax=5"), "1m")
	v.expect(t, "PUT", v.admin+"/pool/max", "9\n", http.StatusNoContent, "")
	v.expect(t, "PUT", v.admin+"/pool/max", "0", http.StatusBadRequest, "at least 1")
	v.expect(t, "PUT", v.admin+"/pool/max", "1e3", http.StatusBadRequest, "such as 50")
	v.expect(t, "PUT", v.public+"/pool/max", "3", http.StatusNotFound, "")
	v.expect(t, "GET", v.public+"/metrics", "", http.StatusOK, `\ndb_client_connection_limit\{\w+="default"\} 9\n`)
	v.host = "shop.example" // only the header: the request still goes to loopback
	v.expect(t, "PUT", v.admin+"/pool/max", "3", http.StatusForbidden, "")
}

func serviceEndsALateQuery(t *testing.T, s *dbtest.Server, program string) {
	v := startService(t, program, s.DSN(), "300ms")
	defer lockNotes(t, s)()
	killed := regexp.MustCompile(`\npooledmysql_kills_total\S+ [1-9]`)
	dbtest.Eventually(t, "a query is killed", func() bool {
		v.expect(t, "GET", v.public+"/notes/1", "", http.StatusServiceUnavailable, "")
		return killed.MatchString(v.expect(t, "GET", v.public+"/metrics", "", http.StatusOK, ""))
	})
	dbtest.Eventually(t, "no query is left on the server", func() bool { return blockedQueries(t, s) == 0 })
}

func serviceShutsDown(t *testing.T, s *dbtest.Server, program string) {
	v := startService(t, program, s.DSN(), "1m")
	unlock := lockNotes(t, s)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		v.expect(t, "POST", v.public+"/notes", "the last note", http.StatusCreated, "^1\n$")
	}()
	defer func() { unlock(); <-answered }()
	dbtest.Eventually(t, "the request waits for the lock", func() bool { return blockedQueries(t, s) == 1 })
	v.expect(t, "GET", v.admin+"/pool", "", http.StatusOK, `in use 1.*\n.*notes\.go:\d+\)\tINSERT INTO example_notes`)

	if err := v.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	v.awaitLog(t, "shutting down")
	unlock()
	if err := v.cmd.Wait(); err != nil {
		t.Errorf("the service ended with %v", err)
	}
	dbtest.Eventually(t, "its sessions have ended", func() bool { return s.Sessions(t) == 0 })
}

// lockNotes makes every query of the service wait, until unlock is first called.
func lockNotes(t *testing.T, s *dbtest.Server) (unlock func()) {
	t.Helper()
	conn, err := s.Admin.Conn(t.Context())
	if err == nil {
		_, err = conn.ExecContext(t.Context(), "LOCK TABLES example_notes WRITE")
	}
	if err != nil {
		t.Fatal(err)
	}
	return sync.OnceFunc(func() {
		defer conn.Close()
		if _, err := conn.ExecContext(t.Context(), "UNLOCK TABLES"); err != nil {
			t.Error(err)
		}
	})
}

func blockedQueries(t *testing.T, s *dbtest.Server) int {
	t.Helper()
	return s.Int(t, "SELECT COUNT(*) FROM information_schema.processlist WHERE user = ? AND state LIKE 'Waiting for table%'", s.User)
}

// A service is the running example.
type service struct {
	cmd           *exec.Cmd
	log           string // the file
	public, admin string // URLs
	host          string // sent as the Host header, if set
}

func startService(t *testing.T, program, dsn, timeout string) *service {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	v := &service{log: log.Name()}
	v.cmd = exec.CommandContext(t.Context(), program, "-listen=127.0.0.1:0", "-admin-port=0", "-timeout="+timeout)
	v.cmd.Env, v.cmd.Stderr = append(os.Environ(), "DSN="+dsn), log
	if err := v.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = v.cmd.Wait() // the test's context has killed it
		if output, _ := os.ReadFile(v.log); t.Failed() || strings.Contains(string(output), "DATA RACE") {
			t.Errorf("the service logged:\n%s", output)
		}
	})
	addresses := v.awaitLog(t, `(?s)service=(\S+)\n.*admin=(127\.0\.0\.1:\d+)\n`)
	v.public, v.admin = "http://"+addresses[1], "http://"+addresses[2]
	return v
}

func (v *service) awaitLog(t *testing.T, pattern string) (match []string) {
	t.Helper()
	dbtest.Eventually(t, "the service logs "+pattern, func() bool {
		output, _ := os.ReadFile(v.log)
		match = regexp.MustCompile(pattern).FindStringSubmatch(string(output))
		return match != nil
	})
	return match
}

// expect sends a request, and returns the answer, which must have that status and match pattern.
func (v *service) expect(t *testing.T, method, url, body string, status int, pattern string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return ""
	}
	request.Host = v.host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status || !regexp.MustCompile(pattern).Match(answer) {
		t.Errorf("%s %s: got %d, error %v and the text below, want %d and %#q\n%s", method, url, response.StatusCode, err, status, pattern, answer)
	}
	return string(answer)
}
