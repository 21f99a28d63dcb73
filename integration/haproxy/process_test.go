//go:build haproxy

package haproxy_test

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// config sends new connections to whichever server is writable, by the usual
// means: an HTTP check beside each server.
const config = `
global
	maxconn 200
defaults
	mode tcp
	timeout connect 10s
	timeout check 20s
	timeout client 5m
	timeout server 5m
listen writer
	bind %s
	option httpchk
	default-server check inter 100ms rise 1 fall 2
	server primary %s port %d
	server replica %s port %d backup
`

// startHAProxy returns the address of an HAProxy that ends with the test.
func startHAProxy(t *testing.T, primary, replica *dbtest.Server) string {
	t.Helper()
	port, err := dbtest.FreePort()
	must(t, err)
	addr, file := fmt.Sprint("127.0.0.1:", port), filepath.Join(t.TempDir(), "haproxy.cfg")
	text := fmt.Sprintf(config, addr, primary.Addr, serveCheck(t, primary), replica.Addr, serveCheck(t, replica))
	must(t, os.WriteFile(file, []byte(text), 0o600))

	onPath, _ := exec.LookPath("haproxy")
	program, err := exec.LookPath(cmp.Or(onPath, "/usr/sbin/haproxy"))
	if err != nil {
		t.Fatal("install HAProxy, which is Debian's package haproxy:", err)
	}
	// The shell ends HAProxy when its input closes, even if the test crashes.
	cmd := exec.Command("sh", "-c", `"$0" -db -f "$1" & read -r _; kill $!; wait`, program, file)
	cmd.Stderr = t.Output()
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		input.Close()
		must(t, cmd.Wait())
	})

	dbtest.Eventually(t, "HAProxy listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}

// serveCheck returns a port that answers 200 while s is writable.
func serveCheck(t *testing.T, s *dbtest.Server) int {
	check := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var writable bool
		if err := s.Admin.QueryRow("SELECT CONCAT(@@read_only) IN ('0', 'OFF')").Scan(&writable); err != nil || !writable {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(check.Close)
	return check.Listener.Addr().(*net.TCPAddr).Port
}
