// Package examples builds the programs in /examples and runs them as a user would.
package examples

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestDropinStaysWithinItsMaximum(t *testing.T) {
	program := build(t, "dropin")
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		expect(t, `^1000 callers shared [1-4] connections\n$`, program, s.DSN("poolMax=4"))
		if n := s.Connects(t); n < 1 || n > 4 {
			t.Errorf("the server saw %d logins", n)
		}
	})
}

func TestResizeReachesEachMaximum(t *testing.T) {
	program := build(t, "resize")
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		expect(t, `^maximum 5: 5 open.*\nmaximum 20: 20 open.*\nmaximum 2: 2 open.*\n$`, program, s.DSN())
		if n := s.Connects(t); n < 20 {
			t.Errorf("the server saw %d logins", n)
		}
	})
}

func TestTCPPoolStaysWithinItsMaximum(t *testing.T) {
	expect(t, `^1000 callers shared [1-4] connections\n$`, build(t, "tcppool"))
}

func TestTenantsOutnumberTheirBudget(t *testing.T) {
	program := build(t, "tenants")
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		args := []string{s.DSN()}
		for i := range 12 {
			schema := fmt.Sprint(s.Schema, "_", i)
			s.Exec(t, "CREATE DATABASE "+schema)
			args = append(args, schema)
		}
		expect(t, `^240 callers of 12 tenants shared a budget of 5 connections\n[1-9]\d* connections closed`, program, args...)
	})
}

func TestDemoRunsOnAServerWhereItHasNoRights(t *testing.T) {
	program := build(t, "demo")
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		s.Exec(t, "REVOKE ALL PRIVILEGES, GRANT OPTION FROM "+s.Account())
		cfg := s.Config("poolMax=7") // which the stock driver must not be given
		cfg.DBName = ""
		t.Setenv("DSN", cfg.FormatDSN())
		expect(t, `(?s)your server.*p99.*SetMax\(40\).*callers gone`, program)
		if n := s.Connects(t); n < 40 {
			t.Errorf("the server saw %d logins", n)
		}
	})
}

func TestExamplesHaveNoDefaultServer(t *testing.T) {
	for _, name := range []string{"dropin", "resize", "tenants"} {
		output, err := exec.CommandContext(t.Context(), build(t, name)).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "usage: "+name+" DSN") {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}

// build compiles an example, with the race detector if this test has it.
func build(t *testing.T, name string) (program string) {
	t.Helper()
	program = filepath.Join(t.TempDir(), name)
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.CommandContext(t.Context(), "go", "build", fmt.Sprint("-race=", race), "-tags=gms_pure_go", "-o", program)
	cmd.Dir = filepath.Join("..", "..", "examples", name)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, output)
	}
	return program
}

// expect runs a program, which must succeed and print something that matches pattern.
func expect(t *testing.T, pattern, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	if err != nil || !regexp.MustCompile(pattern).Match(output) {
		t.Errorf("got error %v and the output below, want a match for %#q\n%s", err, pattern, output)
	}
}
