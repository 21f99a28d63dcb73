package pooledprom

import (
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/internal/fake"
)

// scrape returns the lines that Prometheus would read, from a registry that checks them.
func scrape(t *testing.T, cs ...prometheus.Collector) []string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(cs...)
	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	if w.Code != http.StatusOK {
		t.Fatal(w.Body)
	}
	return strings.Split(w.Body.String(), "\n")
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("no line %s", line)
		}
	}
}

func TestScrapeShowsWhatEachPoolAndTheirBudgetDid(t *testing.T) {
	shared := pooledmysql.WithBudget(fake.Budget(t, "main", 9))
	c := NewCollector(fake.Open(t, shared).Pool)
	fake.Busy(t, c.Add, shared, pooledmysql.WithName("shop"))

	const shop = `db_client_connection_pool_name="shop"`
	wantLines(t, scrape(t, c),
		`# TYPE db_client_connection_count gauge`,
		`db_client_connection_count{`+shop+`,db_client_connection_state="idle"} 1`,
		`db_client_connection_count{`+shop+`,db_client_connection_state="used"} 1`,
		`db_client_connection_limit{`+shop+`} 2`,
		`db_client_connection_limit{db_client_connection_pool_name="default"} 100`,
		`# TYPE db_client_connection_timeouts_total counter`,
		`db_client_connection_timeouts_total{`+shop+`} 1`,
		`db_client_connection_wait_time_seconds_count{`+shop+`} 3`,
		`db_client_connection_wait_time_seconds_count{db_client_connection_pool_name="default"} 0`,
		`db_client_connection_use_time_seconds_count{`+shop+`} 2`,
		`db_client_connection_create_time_seconds_count{`+shop+`} 2`,
		`pooledmysql_wait_failures_total{`+shop+`,reason="context"} 1`,
		`pooledmysql_budget_limit{pooledmysql_budget_name="main"} 9`,
		`pooledmysql_budget_connections{pooledmysql_budget_name="main",state="used"} 1`,
	)
}

func TestEachDurationFeedsItsOwnHistogramInSecondsWithoutAllocating(t *testing.T) {
	c := NewCollector()
	o, _ := c.observe("shop")
	o.Wait(250 * time.Millisecond)
	o.Use(2 * time.Second)
	o.Dial(3 * time.Second)
	wantLines(t, scrape(t, c),
		`db_client_connection_wait_time_seconds_sum{db_client_connection_pool_name="shop"} 0.25`,
		`db_client_connection_use_time_seconds_sum{db_client_connection_pool_name="shop"} 2`,
		`db_client_connection_create_time_seconds_sum{db_client_connection_pool_name="shop"} 3`,
	)
	if n := testing.AllocsPerRun(1000, func() { o.Wait(time.Millisecond) }); n != 0 {
		t.Errorf("an observation allocates %v times", n)
	}
}

func TestRemovedPoolLeavesNoSeries(t *testing.T) {
	c := NewCollector()
	c.Remove(fake.Busy(t, c.Add, pooledmysql.WithBudget(fake.Budget(t, "main", 9))).Pool)
	if got := strings.Join(scrape(t, c), "\n"); got != "" {
		t.Errorf("got\n%s", got)
	}
}

func TestPoolNameStaysText(t *testing.T) {
	c := NewCollector(fake.Open(t, pooledmysql.WithName("é\"} 1\nup{a=\"")).Pool)
	wantLines(t, scrape(t, c), `db_client_connection_limit{db_client_connection_pool_name="é\"} 1\nup{a=\""} 100`)
}

func TestDBStatsCollectorStandsInForTheStockOne(t *testing.T) {
	db := fake.Busy(t, func(...*pooledmysql.Pool) {})
	ours, stock := NewDBStatsCollector(db.Pool, "ours"), collectors.NewDBStatsCollector(db.DB, "stock")
	wantLines(t, scrape(t, ours, stock),
		`go_sql_max_open_connections{db_name="ours"} 2`,
		`go_sql_open_connections{db_name="ours"} 2`,
		`go_sql_in_use_connections{db_name="ours"} 1`,
		`go_sql_idle_connections{db_name="ours"} 1`,
		`go_sql_wait_count_total{db_name="ours"} 1`,
		`go_sql_max_idle_closed_total{db_name="ours"} 0`,
	)
	comments := func(c prometheus.Collector) []string {
		return slices.DeleteFunc(scrape(t, c), func(line string) bool { return !strings.HasPrefix(line, "#") })
	}
	if got, want := comments(ours), comments(stock); !slices.Equal(got, want) {
		t.Errorf("got the names and types\n%q, want\n%q", got, want)
	}
}

func TestDocsListEveryMetric(t *testing.T) {
	page, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	c := NewCollector(fake.Open(t, pooledmysql.WithBudget(fake.Budget(t, "main", 9))).Pool)
	listed := 0
	for _, line := range scrape(t, c) {
		if rest, ok := strings.CutPrefix(line, "# TYPE "); ok {
			name, _, _ := strings.Cut(rest, " ")
			if listed++; !strings.Contains(string(page), "| `"+name+"` |") {
				t.Errorf("no row for %s", name)
			}
		}
	}
	if rows := strings.Count(string(page), "\n| `"); rows != listed {
		t.Errorf("%d rows for %d metrics", rows, listed)
	}
}
