// Package callsite tells where in the app, and through which method of
// database/sql, a driver was called.
package callsite

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// A Site is what a call stack says. Equal stacks share one.
type Site struct {
	// Method is the innermost exported method of database/sql on the stack, such
	// as "Stmt.ExecContext". It is empty on database/sql's own goroutines.
	Method string
	// Caller is the app's function, file and line, past any libraries.
	Caller string
}

const (
	maxFrames = 32     // reaches the app through an ORM and a tracing wrapper
	maxSites  = 20_000 // recursion can make stacks without end
)

var sites = struct {
	sync.RWMutex
	byStack map[uint64]*Site
}{byStack: map[uint64]*Site{}}

// Here returns the Site of the call of the function that calls it. It reads a
// stack in full only the first time that it meets it.
func Here() *Site {
	key := fingerprint(maxFrames + 8) // it may count frames that Callers leaves out
	sites.RLock()
	site := sites.byStack[key]
	sites.RUnlock()
	if site != nil {
		return site
	}
	pcs := make([]uintptr, maxFrames)
	site = resolve(pcs[:runtime.Callers(3, pcs)])
	sites.Lock()
	defer sites.Unlock()
	if len(sites.byStack) >= maxSites {
		clear(sites.byStack)
	}
	sites.byStack[key] = site
	return site
}

func resolve(pcs []uintptr) *Site {
	site := new(Site)
	frames := runtime.CallersFrames(pcs)
	for more := len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		if name, ok := strings.CutPrefix(f.Function, "database/sql."); ok {
			if site.Method == "" {
				site.Method, site.Caller = exportedMethod(name), ""
			}
			continue
		}
		if strings.HasPrefix(f.Function, "runtime.") || strings.HasPrefix(f.Function, "reflect.") {
			continue
		}
		// A library stands in until a frame of the app turns up. Frames before
		// the method are those of a driver that wraps ours.
		app := inApp(f)
		if app || site.Caller == "" {
			site.Caller = fmt.Sprintf("%s (%s:%d)", f.Function, f.File, f.Line)
		}
		if app && site.Method != "" {
			break
		}
	}
	return site
}

// exportedMethod turns "(*DB).QueryContext.func1" into "DB.QueryContext".
func exportedMethod(name string) string {
	receiver, method, ok := strings.Cut(strings.TrimPrefix(name, "(*"), ").")
	method, _, _ = strings.Cut(method, ".")
	if !ok || receiver[0] > 'Z' || method[0] > 'Z' {
		return ""
	}
	return receiver + "." + method
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path != "" {
		return info.Main.Path
	}
	return "main."
})

// inApp takes code from the module cache or a vendor folder for a library.
func inApp(f runtime.Frame) bool {
	return strings.HasPrefix(f.Function, "main.") || strings.HasPrefix(f.Function, mainModule()) ||
		(!strings.Contains(f.File, "@v") && !strings.Contains(f.File, "/vendor/"))
}
