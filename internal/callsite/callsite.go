// Package callsite tells where in the app, and through which method of
// database/sql, a driver was called.
package callsite

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
)

// A Site is what a call stack says. Equal stacks share one.
type Site struct {
	// Method is the innermost exported method of database/sql on the stack, such
	// as "Stmt.ExecContext". It is empty on database/sql's own goroutines.
	Method string
	// Caller is the app's function, file and line, past any libraries.
	Caller string

	depth int // frames needed to learn the above; 0 if the stack was cut too short
}

const (
	minDepth = 8 // reaches the caller of DB.QueryRow
	maxDepth = 48
	relapse  = 64     // one shallow call in so many lowers the depth, since falling short costs a second walk
	maxSites = 10_000 // recursion can make stacks without end
)

type stack [maxDepth]uintptr

var sites = struct {
	sync.RWMutex
	m map[stack]*Site
}{m: map[stack]*Site{}}

// A Tracer finds Sites. Each frame costs about 30 ns to walk, so it walks as
// deep as its recent calls needed, and deeper only when that falls short.
type Tracer struct{ depth atomic.Int32 }

// Here returns the Site of the call of the function that calls it.
func (t *Tracer) Here() *Site {
	last := max(int(t.depth.Load()), minDepth)
	for depth := last; ; depth = maxDepth {
		var pcs stack
		n := runtime.Callers(3, pcs[:depth])
		site := lookUp(&pcs, n)
		if site.depth == 0 && n == depth && depth < maxDepth {
			continue
		}
		if site.depth > last || (site.depth != 0 && max(site.depth, minDepth) < last && rand.N(relapse) == 0) {
			t.depth.Store(int32(site.depth))
		}
		return site
	}
}

func lookUp(pcs *stack, n int) *Site {
	sites.RLock()
	site := sites.m[*pcs]
	sites.RUnlock()
	if site != nil {
		return site
	}
	key := *pcs // escapes, which pcs must not
	site = resolve(key[:n])
	sites.Lock()
	defer sites.Unlock()
	if len(sites.m) >= maxSites {
		clear(sites.m)
	}
	sites.m[key] = site
	return site
}

func resolve(pcs []uintptr) *Site {
	site := new(Site)
	frames := runtime.CallersFrames(pcs)
	for depth, more := 1, len(pcs) > 0; more; depth++ {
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
			site.depth = depth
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
