// Package dbtest runs tests on real MySQL and MariaDB servers.
//
// A server runs in a container when a Docker engine answers, and as a process on loopback
// otherwise. Either way it ends with the program that started it, even one that crashes.
// docs/testing.md lists the environment variables.
package dbtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
)

// shared holds the servers that the tests of one binary have in common.
var shared struct {
	sync.Mutex
	instances map[Flavour]func() (*instance, error)
	started   []*instance
}

// Main runs the tests, stops the shared servers and exits. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	for _, in := range shared.started {
		if err := in.close(); err != nil {
			fmt.Fprintln(os.Stderr, "dbtest:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// Each runs test as a subtest on the shared server of each flavour, by default MySQL 8.4
// and MariaDB.
func Each(t *testing.T, test func(t *testing.T, s *Server), flavours ...Flavour) {
	t.Helper()
	EachFlavour(t, func(t *testing.T, f Flavour) { test(t, Shared(t, f)) }, flavours...)
}

// EachFlavour is like [Each] but starts no server, for tests that call [Dedicated] or [Replicated].
func EachFlavour(t *testing.T, test func(t *testing.T, f Flavour), flavours ...Flavour) {
	t.Helper()
	if len(flavours) == 0 {
		flavours = []Flavour{MySQL8, MariaDB}
	}
	flavours, err := narrow(flavours, os.Getenv("DBTEST_FLAVOURS"))
	must(t, err)
	if len(flavours) == 0 {
		t.Skip("DBTEST_FLAVOURS leaves out every flavour of this test")
	}
	for _, f := range flavours {
		t.Run(string(f), func(t *testing.T) { test(t, f) })
	}
}

// Shared returns a new account and schema on a server that other tests use too.
// The test must not change its global settings, and cannot stop it.
func Shared(tb testing.TB, f Flavour) *Server {
	tb.Helper()
	in, err := sharedInstance(f)()
	must(tb, err)
	return (&Server{instance: in}).NewAccount(tb)
}

func sharedInstance(f Flavour) func() (*instance, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.instances == nil {
		shared.instances = make(map[Flavour]func() (*instance, error))
	}
	if shared.instances[f] == nil {
		shared.instances[f] = sync.OnceValues(func() (*instance, error) {
			in, err := launch(context.Background(), f, Options{})
			if err != nil {
				return nil, err
			}
			in.shared = true
			shared.Lock()
			defer shared.Unlock()
			shared.started = append(shared.started, in)
			return in, nil
		})
	}
	return shared.instances[f]
}

// Dedicated starts a server for this test alone, with extra flags such as "--max-connections=5".
func Dedicated(tb testing.TB, f Flavour, flags ...string) *Server {
	tb.Helper()
	return dedicated(tb, f, newAccountName(), flags)
}

// Twin starts a dedicated server of the same flavour as s, with an account and an empty
// schema of the same names, so that one DSN works on both.
func (s *Server) Twin(tb testing.TB, flags ...string) *Server {
	tb.Helper()
	return dedicated(tb, s.Flavour, s.User, flags)
}

func dedicated(tb testing.TB, f Flavour, account string, flags []string) *Server {
	tb.Helper()
	s, err := start(tb.Context(), f, account, Options{Flags: flags})
	must(tb, err)
	tb.Cleanup(func() { must(tb, s.Close()) })
	return s
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal("dbtest:", err)
	}
}
