// Bench measures pooledmysql beside the stock driver, on a server process that it
// starts on loopback, and prints the tables of docs/benchmarks.md.
//
//	make bench
//	make bench ARGS='-suites headline -svg ../docs/latency.svg'
//	make bench ARGS='-suites matrix -only "upsert, 10 callers$$" -rounds 9 -cpuprofile cpu.pprof'
//
// A missed target is only reported. A wrong answer, or a failed call where none
// may fail, makes the exit status 1.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

// A suite is one section of the report.
type suite struct {
	name   string // for -suites
	title  string
	method string
	run    func(*bench)
}

// Faults come last, because they restart the server.
var suites = []suite{
	headlineSuite, matrixSuite, interfacesSuite, overheadSuite, overloadSuite, growthSuite,
	poolSuite, librariesSuite, holdersSuite, budgetsSuite, batchSuite, faultsSuite,
}

// A bench is one run of the program.
type bench struct {
	flavour dbtest.Flavour
	dir     string
	only    *regexp.Regexp
	rounds  int           // if not 0, replaces each case's own
	round   time.Duration // likewise
	svg     string
	profile profile

	server *dbtest.Server
	report
}

func main() {
	b := &bench{only: regexp.MustCompile("")}
	chosen := b.parseFlags()

	slog.SetDefault(slog.New(slog.DiscardHandler)) // the pool would log every fault that a suite makes
	log.SetOutput(os.Stderr)                       // SetDefault took it over
	log.SetFlags(0)

	b.server = b.startServer()
	b.createTables()
	b.printHeader()
	for _, s := range chosen {
		start := time.Now()
		s.run(b)
		b.flush(os.Stdout, s.title, s.method)
		log.Printf("%s took %.0f s", s.name, time.Since(start).Seconds())
	}
	fmt.Printf("%d of %d targets met.\n", b.met, b.targets)
	b.profile.merge()
	check(b.server.Close())
	if b.broken {
		log.Fatal("bench: some cases went wrong; see the notes under the tables")
	}
}

func (b *bench) parseFlags() (chosen []suite) {
	var names []string
	for _, s := range suites {
		names = append(names, s.name)
	}
	flag.Func("suites", "run only these, a comma-separated `list` of "+strings.Join(names, ", "), func(list string) error {
		wanted := strings.Split(list, ",")
		for _, name := range wanted {
			if !slices.Contains(names, name) {
				return fmt.Errorf("no suite is named %q", name)
			}
		}
		chosen = slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return !slices.Contains(wanted, s.name) })
		return nil
	})
	flag.Func("only", "run only the cases whose name matches this `regexp`", func(expr string) (err error) {
		b.only, err = regexp.Compile(expr)
		return err
	})
	flag.IntVar(&b.rounds, "rounds", 0, "rounds for each contender (default: each case's own)")
	flag.DurationVar(&b.round, "round", 0, "measured length of a round (default: each case's own)")
	flag.StringVar((*string)(&b.flavour), "flavour", string(dbtest.MySQL8), fmt.Sprint("the server, one of ", dbtest.All))
	flag.StringVar(&b.dir, "dir", "", "`folder` under which the server keeps its data (default: a tmpfs with room)")
	flag.StringVar(&b.svg, "svg", "", "write the headline suite's chart to this `file`")
	flag.StringVar(&b.profile.path, "cpuprofile", "", "write a CPU profile of pooledmysql's rounds alone to this `file`")
	flag.Parse()
	if flag.NArg() > 0 || b.rounds < 0 || b.round < 0 {
		log.Fatal("bench: takes only flags, and no negative ones; -h lists them")
	}
	if chosen == nil {
		return suites
	}
	return chosen
}

// wants reports whether to run the case of that name, and announces it if so.
func (b *bench) wants(name string) bool {
	if !b.only.MatchString(name) {
		return false
	}
	log.Print("  ", name)
	b.current = name
	return true
}

// length returns how long to measure a round whose own length is d.
func (b *bench) length(d time.Duration) time.Duration { return cmp.Or(b.round, d) }

// check ends the program on an error. The server ends with it.
func check(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
