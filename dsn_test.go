package pooledmysql_test

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pooledmysql/pooledmysql"
)

func TestKeysWorkAsPeopleTypeThem(t *testing.T) {
	for _, params := range []string{
		"poolMax=7", "poolmax=7", "POOLMAX=7", "PoolMax=07", "poolMax=+7", "poolMax=7&", "&poolMax=7", "poolMax=7\n",
		"parseTime=true& poolMax = 7", "poolMax=7&poolmax=7", "poolMax=3&poolMax=7", "poolMax=7&poolKill=FALSE&poolIdleTTL=0",
		"poolMax=7&poolIdleTTL=1h30m&poolKill=0", "poolMax=7&poolName=app@eu-1", "poolMax=7&loc=Europe%2FBerlin",
		"poolMax=7&connectionAttributes=app:shop,pool:main",
	} {
		t.Run(params, func(t *testing.T) {
			_, p := open(t, nowhere+"?"+params)
			equal(t, "maximum", p.Stats().Max, 7)
		})
	}
}

func TestWhatTheStockDriverAcceptsOpens(t *testing.T) {
	for _, dsn := range []string{
		"", "/", "/shop", "app@/", "app:p@ss/w:rd?&=()@nowhere(db)/shop", "app:pw@unix(/no/such.sock)/shop", "app:pw@nowhere([::1]:3306)/",
		"app@nowhere(project:region:instance)/shop", "app:pw@ssh:bastion(db)/shop", "mysql:pw@nowhere(db)/a%2Fb", nowhere + "?@tenant=7&flag",
		nowhere + "?tls=unregistered&tls=false", "app:" + strings.Repeat("t", 30_000) + "@nowhere(db)/shop",
	} {
		must(t, errOf(mysql.ParseDSN(dsn)))
		if err := openError(dsn); err != nil {
			t.Errorf("%.60q: %v", dsn, err)
		}
	}
}

func TestABadDSNFailsOpenWithItsCauseAndWithoutItsPassword(t *testing.T) {
	for dsn, want := range map[string]string{
		nowhere + "?poolMx=5":                        `"poolMx"; did you mean poolMax?`,
		nowhere + "?pool_max=5":                      "did you mean poolMax?",
		nowhere + "?pool_max_conn_lifetime=1h":       "did you mean poolMaxLifetime?",
		nowhere + "?poolIdleTimeout=1m":              "did you mean poolIdleTTL?",
		nowhere + "?pool=5":                          "the pool's keys are poolMax, poolMin",
		nowhere + "?poolMax":                         `"poolMax" has no =value`,
		nowhere + "?poolMax=":                        "poolMax must be a whole number",
		nowhere + "?poolMax=ten":                     "poolMax must be a whole number",
		nowhere + "?poolMax=99999999999999999999":    "poolMax must be a whole number",
		nowhere + "?poolMax=5;poolMin=2":             "must follow an &",
		nowhere + "?charset=utf8mb4,poolMax=5":       "must follow an &",
		nowhere + "?charset=utf8mb4 poolMax=5":       "must follow an &",
		nowhere + "?poolName=a;poolMax=5":            "must follow an &",
		nowhere + "?poolName=a?parseTime=true":       "poolName holds an =",
		nowhere + "?parseTime=true&amp;poolMax=5":    "must follow an &",
		nowhere + "??poolMax=5":                      "must follow an &",
		nowhere + ";poolMax=5":                       "must follow a ?",
		nowhere + "?poolSize=5":                      "did you mean poolMax?",
		nowhere + "?poolMaxIdleTime=5m":              "did you mean poolIdleTTL?",
		nowhere + "?poolMinIdle=5":                   "did you mean poolMin?",
		nowhere + "?poolBudgetSize=5":                "did you mean poolBudgetMax?",
		nowhere + "?poolMax=0":                       "poolMax is 0 and must be at least 1",
		nowhere + "?poolMax=5&poolmax=6":             "poolMax is given twice",
		nowhere + "?poolMax=5&poolMin=6":             "poolMin (6) is above poolMax (5)",
		nowhere + "?poolMin=-1&poolLeakWarn=-1s":     "poolMin is negative",
		nowhere + "?poolIdleTTL=30":                  "poolIdleTTL must be a duration with a unit",
		nowhere + "?poolMaxLifetime=1d":              "poolMaxLifetime must be a duration",
		nowhere + "?poolStallTimeout=-1s":            "poolStallTimeout is negative; use 0",
		nowhere + "?poolKill=yes":                    "poolKill must be true or false",
		nowhere + "?poolName=":                       "poolName is empty",
		nowhere + "?poolName=%ff":                    "valid UTF-8",
		nowhere + "?poolName=100%":                   `key "poolName"`,
		nowhere + "&poolMax=5":                       "must follow a ?",
		nowhere + "?charset=utf8mb4?poolMax=5":       "must follow an &",
		nowhere + "?parseTime=maybe":                 `key "parseTime": invalid bool`,
		nowhere + "?tls=unregistered":                `key "tls"`,
		nowhere + "?loc=Europe/Berlin":               "%2F",
		nowhere + "?strict=true":                     "sql_mode",
		nowhere + "%":                                "%25",
		nowhere + "?interpolateParams=1&charset=gbk": "interpolateParams",
		nowhere + "?" + strings.Repeat("a=1&", 256):  "more than 256 keys",
		nowhere + strings.Repeat("s", 32<<10):        "longer than 32768 bytes",

		"nowhere(db)/shop?user=app&password=hunter2": "belongs before the @",
		"mysql://app:hunter2@db:3306/shop":           "it is a URL",
		"jdbc:mysql://db/shop?password=hunter2":      "it is a URL",
		"host=db user=app password=hunter2":          "slash before the database name is missing",
		"app:hunter2@tcp(db)":                        "slash before the database name is missing",
		"app:hunter2@unix(/no/such.sock)":            "slash before the database name is missing",
		"app:hunter2/x@tcp(db)":                      "slash before the database name is missing",
		"app:a@/?poolhunter2=@tcp(db)":               "slash before the database name is missing",
		"app:a@/?poolBudget=hunter2@tcp(db)":         "slash before the database name is missing",
		"app:hunter2@db:3306/shop":                   "inside tcp(...)",
		"app:hunter2/shop":                           "inside tcp(...)",
		"app:hunter2tcp(db)/shop":                    "the @ after the password is missing",
		"app:hunter2@tcp(db/shop":                    "closed by a )",
	} {
		err := openError(dsn)
		says(t, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password shows: %v", err)
		}
	}
}

func TestAPasswordTakenForANetworkStaysOutOfTheDialError(t *testing.T) {
	for _, dsn := range []string{"app@hunter2:tcp(127.0.0.1:1)/shop", "app:a@hunter2(127.0.0.1:1)/shop", "app:pw@tpc(127.0.0.1:1)/shop"} {
		db := first(sql.Open("pooledmysql", dsn))
		err := db.Ping()
		says(t, err, "network")
		says(t, err, "user:password@tcp(")
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password shows: %v", err)
		}
		must(t, db.Close())
	}
}

func TestNewConnectorTakesKeysFromParamsAndLetsOptionsWin(t *testing.T) {
	cfg := first(mysql.ParseDSN(nowhere + "?poolMax=7&poolName=params&time_zone=UTC"))
	before := maps.Clone(cfg.Params)
	sent := make(chan map[string]string, 1)
	must(t, cfg.Apply(mysql.BeforeConnect(func(_ context.Context, cfg *mysql.Config) error { sent <- cfg.Params; return nil })))
	c := first(pooledmysql.NewConnector(cfg, pooledmysql.WithName("option")))
	db := sql.OpenDB(c)
	defer db.Close()

	is(t, db.Ping(), errNowhere)
	equal(t, "sent to the server", fmt.Sprint(<-sent), "map[time_zone:UTC]")
	equal(t, "the app's Params", fmt.Sprint(cfg.Params), fmt.Sprint(before))
	equal(t, "maximum", c.Pool().Stats().Max, 7)
	equal(t, "name", first(pooledmysql.PoolOf(db)).Name(), "option")
}

func TestTheDialTimeoutCoversAServerThatNeverGreets(t *testing.T) {
	for params, want := range map[string]time.Duration{"": 10 * time.Second, "?timeout=2s": 2 * time.Second, "?timeout=1m": time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			cfg := first(mysql.ParseDSN(nowhere + params))
			cfg.Logger = &mysql.NopLogger{}
			cfg.DialFunc = func(context.Context, string, string) (net.Conn, error) {
				client, _ := net.Pipe()
				return client, nil
			}
			start := time.Now()
			db := sql.OpenDB(first(pooledmysql.NewConnector(cfg, pooledmysql.WithMin(1))))
			defer db.Close()
			equal(t, "opening took", time.Since(start), 0)
			is(t, db.Ping(), context.DeadlineExceeded)
			equal(t, "the dial took", time.Since(start), want)
		})
	}
}

// FuzzDSN puts a password, with anything around it, into DSNs that are right and
// into those that have lost a part.
func FuzzDSN(f *testing.F) {
	for _, seed := range [][3]string{
		{"", "", "?poolMax=5"}, {"/", "", ""}, {"@/?", "=", ""}, {"@/?pool", "=1&", ""}, {"@/?loc=", "", ""}, {"@/%", "", ""},
		{"@", "(", "?strict=1"}, {"@x(y)/?poolBudget=", "", "?parseTime=x"}, {"", "", "?poolIdleTTL=1&poolName=%"},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, before, after, params string) {
		const secret = "hunter2"
		password := before + secret + after
		if strings.Contains(params, secret) || strings.Contains(strings.ToLower(password+params), "poolmin") {
			return // a minimum would dial whatever address the input holds
		}
		for _, address := range []string{"@nowhere(db)/shop", "@nowhere(db)", "@nowhere(db/shop", "@db:3306/shop", "@"} {
			rest := address + params
			err := openError("app:" + password + rest)
			if strings.Contains(fmt.Sprint(err), secret) {
				t.Errorf("app:%s%s: %v", password, rest, err)
			}
			if err == nil {
				must(t, errOf(mysql.ParseDSN("app:"+password+rest)))
			}
		}
	})
}
