package callsite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"runtime"
	"strings"
	"testing"
)

// spy is a connector that notes who called it.
type spy struct {
	driver.Connector
	tracer Tracer
	site   *Site
}

var errSpied = errors.New("spied")

func (s *spy) Connect(context.Context) (driver.Conn, error) {
	s.site = s.tracer.Here()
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
		for _, depth := range []int32{0, maxDepth} {
			s.tracer.depth.Store(depth)
			err := call()
			if !errors.Is(err, errSpied) || s.site.Method != method || !strings.Contains(s.site.Caller, "ItsCaller.func") {
				t.Errorf("%s from depth %d: got %+v, %v", method, depth, s.site, err)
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
