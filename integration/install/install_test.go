//go:build install

// Package install checks that the modules work for somebody outside this checkout,
// where no replace directive applies. Run it with `make test-install`.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

const library = "github.com/pooledmysql/pooledmysql"

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestNewModuleInstallsAndRuns(t *testing.T) {
	isolate(t)
	for _, test := range []struct{ program, module, want string }{
		{"query", library, "answer 42, maximum 7"},
		// By itself, so that it gets the version of the library that its go.mod asks for.
		{"metrics", library + "/metrics/...", "limit 7"},
	} {
		t.Run(test.program, func(t *testing.T) {
			app := newApp(t, test.program, test.module)
			dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
				if got := run(t, app, "go", "run", ".", s.DSN("poolMax=7")); got != test.want {
					t.Errorf("got %q, want %q", got, test.want)
				}
			})
		})
	}
}

// isolate points the library's import path at a git repository of this checkout, and keeps
// the user's git settings and module cache out of it.
func isolate(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	repository := filepath.Join(dir, "pooledmysql")
	run(t, "../..", "sh", "integration/install/testdata/publish.sh", repository)

	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "gitconfig"))
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	run(t, dir, "git", "config", "--global", "url.file://"+repository+".insteadOf", "https://"+library)

	// The real cache stands in as the first proxy, to save downloading dependencies again.
	t.Setenv("GOPROXY", "file://"+goEnv(t, "GOMODCACHE")+"/cache/download,"+goEnv(t, "GOPROXY"))
	t.Setenv("GOMODCACHE", filepath.Join(dir, "modules"))
	t.Setenv("GOFLAGS", goEnv(t, "GOFLAGS")+" -modcacherw -trimpath")
	t.Setenv("GOPRIVATE", library)
	t.Setenv("GOWORK", "off")
}

// newApp makes a module of one program in testdata, and installs one module into it.
func newApp(t *testing.T, program, module string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", program))); err != nil {
		t.Fatal(err)
	}
	run(t, dir, "go", "mod", "init", "app")
	run(t, dir, "go", "get", module)
	return dir
}

func goEnv(t *testing.T, name string) string {
	t.Helper()
	return run(t, ".", "go", "env", name)
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}
