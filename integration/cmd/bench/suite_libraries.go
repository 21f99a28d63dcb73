package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	entdialect "entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/jmoiron/sqlx"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/mysqldialect"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/metrics/pooledprom"
)

var librariesSuite = suite{
	name:  "libraries",
	title: "Libraries and metrics",
	method: `The same code runs on both drivers, with each library's defaults. The GORM app reads an author and preloads
three books nine times in ten, and otherwise creates an author. bun writes arguments into the SQL itself, so it has
no statement to reuse. A scrape runs Prometheus's HTTP handler in the process, during point reads.`,
	run: (*bench).libraries,
}

type (
	item struct {
		ID, Score int64
		Name      string
	}
	author struct {
		ID    int64
		Name  string
		Books []book
	}
	book struct {
		ID, AuthorID int64
		Title        string
	}
)

const booksEach = 3

func (b *bench) libraries() {
	b.admin("CREATE TABLE authors (id BIGINT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(40) NOT NULL)")
	b.fill("authors", itemCount, "i + 1, CONCAT('author ', i)")
	b.admin("CREATE TABLE books (id BIGINT PRIMARY KEY, author_id BIGINT NOT NULL, title VARCHAR(40) NOT NULL, KEY (author_id))")
	b.fill("books", booksEach*itemCount, fmt.Sprintf("i + 1, i DIV %d + 1, CONCAT('book ', i)", booksEach))

	for _, l := range []struct {
		name    string
		work    workload
		speedUp float64
	}{
		{"GORM app", gormApp, 1.7},
		{"sqlx point read", sqlxRead, 1.9},
		{"ent SQL builder point read", entRead, 1},
		{"bun point read", bunRead, 1},
	} {
		b.duel(l.name, race{work: l.work, callers: 10, rounds: 21}, tuned, ours, atLeast(l.speedUp))
	}

	if b.wants("100 scrapes a second, 10 callers") {
		res := b.alternate(41, []contender{unscraped, ours, unobserved}, b.scrapedReads)
		b.compare(res, rate, unscraped, ours, above(0.98))
		b.compare(res, rate, unobserved, ours, above(0.98))
	}
}

func gormApp(h *handle) call {
	db := must(gorm.Open(gormmysql.New(gormmysql.Config{Conn: h.DB}), &gorm.Config{Logger: logger.Discard}))
	return func(c *caller) error {
		if c.pick(10) == 0 {
			a := author{Name: "a new author"}
			err := db.Create(&a).Error
			expect("whether the author has a new id", a.ID > itemCount, err == nil)
			return err
		}
		var a author
		id := 1 + c.pick(itemCount)
		if err := db.Preload("Books").First(&a, id).Error; err != nil {
			return err
		}
		expect("the number of books", len(a.Books), booksEach)
		expect("a book's author", a.Books[0].AuthorID, id)
		return nil
	}
}

// itemRead makes a call of a library's way to fetch an item.
func itemRead(fetch func(c *caller, id int64, into *item) error) call {
	return func(c *caller) error {
		var it item
		id := c.pick(itemCount)
		if err := fetch(c, id, &it); err != nil {
			return err
		}
		expect("a score", it.Score, scoreOf(id))
		return nil
	}
}

func sqlxRead(h *handle) call {
	db := sqlx.NewDb(h.DB, "mysql")
	return itemRead(func(c *caller, id int64, into *item) error { return db.GetContext(c.ctx, into, readItem, id) })
}

func entRead(h *handle) call {
	db := entsql.OpenDB(entdialect.MySQL, h.DB)
	return itemRead(func(c *caller, id int64, into *item) error {
		items := entsql.Table("items")
		query, args := entsql.Select(items.Columns("name", "score")...).From(items).Where(entsql.EQ(items.C("id"), id)).Limit(2).Query()
		var rows entsql.Rows
		if err := db.Query(c.ctx, query, args, &rows); err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(&into.Name, &into.Score); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

func bunRead(h *handle) call {
	db := bun.NewDB(h.DB, mysqldialect.New())
	return itemRead(func(c *caller, id int64, into *item) error {
		return db.NewSelect().Model(into).Where("id = ?", id).Scan(c.ctx)
	})
}

var (
	unscraped  = contender{name: "a collector, not scraped", ours: true}
	unobserved = contender{name: "no collector", ours: true}
)

func (b *bench) scrapedReads(c contender) figures {
	h := b.open(c, b.server.Addr, poolSize)
	registry := prometheus.NewRegistry()
	if c != unobserved {
		registry.MustRegister(pooledprom.NewCollector(must(pooledmysql.PoolOf(h.DB))))
	}
	l := load{call: pointRead(h), callers: 10, length: shortRound, abort: h.close}
	if c == ours {
		handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
		request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
		l.during = func() func() {
			return every(10*time.Millisecond, func() {
				reply := httptest.NewRecorder()
				handler.ServeHTTP(reply, request)
				expect("a scrape's status", reply.Code, http.StatusOK)
			})
		}
	}
	return b.drive(l)
}
