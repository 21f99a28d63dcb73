package callsite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// spy is a connector that notes who called it.
type spy struct {
	driver.Connector
	site *Site
}

var errSpied = errors.New("spied")

func (s *spy) Connect(context.Context) (driver.Conn, error) {
	s.site = Here()
	return nil, errSpied
}

func openSpy(tb testing.TB) (*spy, *sql.DB) {
	s := new(spy)
	db := sql.OpenDB(s)
	tb.Cleanup(func() { db.Close() })
	return s, db
}

// The root package tells the purposes of Prepare apart by these names.
func TestASiteNamesTheMethodAndItsCaller(t *testing.T) {
	s, db := openSpy(t)
	for method, call := range map[string]func() error{
		"DB.ExecContext":    func() error { _, err := db.Exec("DO 1"); return err },
		"DB.QueryContext":   func() error { return db.QueryRow("SELECT 1").Err() },
		"DB.PrepareContext": func() error { _, err := db.Prepare("DO 1"); return err },
		"DB.BeginTx":        func() error { _, err := db.Begin(); return err },
		"DB.Conn":           func() error { _, err := db.Conn(t.Context()); return err },
	} {
		for range 2 { // read in full, then remembered
			err := call()
			if !errors.Is(err, errSpied) || s.site.Method != method || !strings.Contains(s.site.Caller, "ItsCaller.func") {
				t.Errorf("%s: got %+v, %v", method, s.site, err)
			}
		}
	}
}

func TestOutsideDatabaseSQLThereIsNoMethod(t *testing.T) {
	s := new(spy)
	if _, _ = s.Connect(t.Context()); s.site.Method != "" || s.site.Caller == "" {
		t.Errorf("got %+v", s.site)
	}
}

func TestLibrariesAreNotTheApp(t *testing.T) {
	for frame, want := range map[runtime.Frame]bool{
		{Function: "gorm.io/gorm.(*DB).First", File: "gorm.io/gorm@v1.31.2/finisher_api.go"}:  false,
		{Function: "gorm.io/gorm.(*DB).First", File: "/shop/vendor/gorm.io/gorm/finisher.go"}: false,
		{Function: "example.com/shop/store.Get", File: "/shop/store/get.go"}:                  true,
		{Function: "main.run", File: "example.com/shop@v1.0.0/main.go"}:                       true,
	} {
		if inApp(frame) != want {
			t.Errorf("%s in %s: got %v", frame.Function, frame.File, !want)
		}
	}
}

func TestCallsOnDifferentLinesAreDifferentSites(t *testing.T) {
	s, db := openSpy(t)
	callers := map[*Site]string{}
	for range 3 {
		_ = db.Ping()
		callers[s.site] = s.site.Caller
		_ = db.Ping()
		callers[s.site] = s.site.Caller
	}
	if lines := slices.Compact(slices.Sorted(maps.Values(callers))); len(callers) != 2 || len(lines) != 2 {
		t.Errorf("got %v, want two sites", callers)
	}
}

// A stack moves as it grows, and a new goroutine's is shorter than the walk.
func TestAFingerprintDependsOnlyOnTheNearestFrames(t *testing.T) {
	var descend func(n int) uint64
	descend = func(n int) uint64 {
		if n == 0 {
			return fingerprint(maxFrames)
		}
		return descend(n - 1)
	}
	prints := make(chan uint64)
	at := func(depth int) uint64 {
		go func() { prints <- descend(depth) }()
		return <-prints
	}
	if shallow, deep := at(1), at(100); shallow != at(1) || shallow == at(2) || deep != at(100_000) {
		t.Error("equal stacks differ, or different ones are equal")
	}
}
