package libraries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/pooledmysql/pooledmysql"
	"github.com/pooledmysql/pooledmysql/integration/internal/dbtest"
)

type customer struct {
	gorm.Model
	Email   string `gorm:"size:100;uniqueIndex"`
	Name    string
	Credit  int
	Active  bool
	Address address
	Orders  []order
	Groups  []group `gorm:"many2many:memberships"`
}

type address struct {
	ID         uint
	CustomerID uint
	City       string
}

type order struct {
	gorm.Model
	CustomerID uint
	Item       string
	Price      float64
	ShippedAt  *time.Time
}

type group struct {
	ID   uint
	Name string
}

// connectGORM returns the handle with its tables made, and its pool.
func connectGORM(t *testing.T, a app, config gorm.Config, params ...string) (*gorm.DB, *pooledmysql.Pool) {
	t.Helper()
	dsn := a.dsn(params...)
	config.Logger = logger.Discard

	dialector := gormmysql.New(gormmysql.Config{DriverName: "pooledmysql", DSN: dsn})
	db, err := gorm.Open(dialector, &config)

	check(t, err)
	handle, err := db.DB()
	check(t, err)
	pool := poolOf(t, handle)
	a.adopt(t, handle, pool)
	check(t, db.AutoMigrate(&customer{}, &address{}, &order{}, &group{}))
	return db, pool
}

// eachGORM runs test as each does, and with and without PrepareStmt.
func eachGORM(t *testing.T, test func(*testing.T, app, *gorm.DB, *pooledmysql.Pool)) {
	t.Helper()
	for _, prepare := range []bool{false, true} {
		t.Run(fmt.Sprint("PrepareStmt=", prepare), func(t *testing.T) {
			each(t, func(t *testing.T, a app) {
				db, pool := connectGORM(t, a, gorm.Config{PrepareStmt: prepare, TranslateError: true})
				test(t, a, db, pool)
			})
		})
	}
}

// gormCRUD takes customer n from creation to deletion, checking what it reads back.
func gormCRUD(db *gorm.DB, n int) error {
	email := fmt.Sprintf("c%d@example.com", n)
	c := customer{
		Email: email, Name: "Zoë O'Neil", Credit: 100, Active: true,
		Address: address{City: "Oslo"},
		Orders:  []order{{Item: "tea", Price: 4.5}, {Item: "pot", Price: 30}},
		Groups:  []group{{Name: "members"}},
	}
	if err := db.Create(&c).Error; err != nil {
		return err
	}
	var (
		loaded, joined, locked, saved customer
		page                          []order
		items                         []string
		count                         int64
		spent                         float64
		orders                        = db.Model(&order{}).Where("customer_id = ?", c.ID).Session(&gorm.Session{})
	)
	c.Name = "Zoë Hale"
	err := errors.Join(
		db.Preload(clause.Associations).First(&loaded, c.ID).Error,
		db.Joins("Address").Where(&customer{Email: email, Active: true}).Take(&joined).Error,
		orders.Order("price DESC").Limit(10).Offset(1).Find(&page).Error,
		orders.Where("item LIKE ? AND created_at > ?", "t%", time.Now().Add(-time.Hour)).Pluck("item", &items).Error,
		orders.Where("item IN ?", []string{"tea", "pot", "cup"}).Count(&count).Error,
		orders.Select("SUM(price)").Scan(&spent).Error,
		db.Omit(clause.Associations).Save(&c).Error,
		db.Model(&c.Orders[0]).Updates(map[string]any{"shipped_at": time.Now(), "price": 4.0}).Error,
		db.Transaction(func(tx *gorm.DB) error {
			return errors.Join(
				tx.Clauses(clause.Locking{Strength: "UPDATE"}).First(&locked, c.ID).Error,
				tx.Model(&locked).Update("credit", gorm.Expr("credit - ?", 30)).Error,
			)
		}),
		db.First(&saved, "email = ?", email).Error,
		db.Unscoped().Delete(&c.Orders[1]).Error,
		db.Delete(&c).Error,
	)
	if err != nil {
		return err
	}
	return errors.Join(
		expect("preloaded", fmt.Sprintln(loaded.Name, loaded.Address.City, len(loaded.Orders), len(loaded.Groups)), "Zoë O'Neil Oslo 2 1\n"),
		expect("joined", joined.Address, c.Address),
		expect("orders past the first", len(page), 1),
		expect("plucked", fmt.Sprint(items), "[tea]"),
		expect("counted", count, 2),
		expect("summed", spent, 34.5),
		expect("saved", fmt.Sprintln(saved.Name, saved.Credit), "Zoë Hale 70\n"),
		expect("deleted", db.First(&customer{}, c.ID).Error, gorm.ErrRecordNotFound),
	)
}

func TestGORMServesConcurrentCRUD(t *testing.T) {
	eachGORM(t, func(t *testing.T, a app, db *gorm.DB, _ *pooledmysql.Pool) {
		const rounds = 2
		check(t, gormCRUD(db, -1)) // fills PrepareStmt's cache, which can deadlock while cold: see the next test
		together(t, workers, func(worker int) (err error) {
			for i := range rounds {
				err = errors.Join(err, gormCRUD(db, worker*rounds+i))
			}
			return err
		})
		want(t, "deleted customers", a.Int(t, "SELECT COUNT(*) FROM customers WHERE deleted_at IS NOT NULL"), 1+workers*rounds)
		want(t, "shipped orders", a.Int(t, "SELECT COUNT(*) FROM orders WHERE shipped_at IS NOT NULL AND price = 4"), 1+workers*rounds)
		a.wantNoChurn(t)
	})
}

// With PrepareStmt, a transaction waits for whoever began to prepare its text, even a caller who
// waits for the transaction's connection. On the stock driver's full pool, that never ends.
func TestGORMsOwnDeadlockEndsInTheStallError(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, s *dbtest.Server) {
		db, pool := connectGORM(t, app{Server: s}, gorm.Config{PrepareStmt: true}, "poolStallTimeout=1s")
		check(t, pool.SetMax(1))
		dbtest.Eventually(t, "the pool has shrunk", func() bool { return pool.Stats().Open == 1 })

		tx, outside := db.Begin(), make(chan error, 1)
		go func() { outside <- db.Exec("DO ?", 1).Error }()
		dbtest.Eventually(t, "the caller waits", func() bool { s := pool.Stats(); return s.Waiting > 0 || s.Stalls > 0 })
		tx.Exec("DO ?", 1)
		check(t, tx.Rollback().Error)
		if err := <-outside; !errors.Is(err, pooledmysql.ErrStalled) {
			t.Errorf("got %v, want ErrStalled", err)
		}
		check(t, db.Exec("DO ?", 1).Error)
	})
}

func TestGORMRollsBackOnlyTheInnerTransaction(t *testing.T) {
	eachGORM(t, func(t *testing.T, a app, db *gorm.DB, _ *pooledmysql.Pool) {
		// The inner ones update, since InnoDB deadlocks on inserts that are undone concurrently.
		undo := errors.New("undo")
		together(t, workers, func(worker int) error {
			c := customer{Email: fmt.Sprint(worker), Credit: 1}
			credit := func(amount int, outcome error) func(*gorm.DB) error {
				return func(tx *gorm.DB) error {
					return cmp.Or(tx.Model(&c).Update("credit", gorm.Expr("credit + ?", amount)).Error, outcome)
				}
			}
			return db.Transaction(func(tx *gorm.DB) error {
				return errors.Join(
					tx.Create(&c).Error,
					expect("the inner error", tx.Transaction(credit(10, undo)), undo),
					tx.Transaction(credit(100, nil)),
				)
			})
		})
		want(t, "customers with the right credit", a.Int(t, "SELECT COUNT(*) FROM customers WHERE credit = 101"), workers)
	})
}

func TestGORMTranslatesTheServersErrors(t *testing.T) {
	eachGORM(t, func(t *testing.T, a app, db *gorm.DB, _ *pooledmysql.Pool) {
		for i := range 4 { // fresh statements, then reused ones
			email := fmt.Sprint(i)
			check(t, db.Create(&customer{Email: email}).Error)
			want(t, "a duplicate", db.Create(&customer{Email: email}).Error, gorm.ErrDuplicatedKey)
			want(t, "an orphan", db.Create(&order{CustomerID: 999}).Error, gorm.ErrForeignKeyViolated)
		}
		a.wantNoChurn(t)
	})
}

func TestGORMMigratesATableThatIsInUse(t *testing.T) {
	eachGORM(t, func(t *testing.T, _ app, db *gorm.DB, _ *pooledmysql.Pool) {
		old := group{Name: "old"}
		check(t, db.Create(&old).Error)
		for range 4 { // so that the statement is kept
			check(t, db.First(&group{}, old.ID).Error)
		}

		type group struct {
			ID    uint
			Name  string `gorm:"size:50;index"`
			Seats int    `gorm:"default:7"`
		}
		check(t, db.AutoMigrate(&group{}))
		var got group
		check(t, db.First(&got, old.ID).Error)
		want(t, "the row", got, group{old.ID, "old", 7})
		want(t, "the index exists", db.Migrator().HasIndex(&group{}, "Name"), true)
	})
}

func TestGORMCancelEndsTheUpdateOnTheServer(t *testing.T) {
	eachGORM(t, func(t *testing.T, a app, db *gorm.DB, pool *pooledmysql.Pool) {
		g := group{Name: "before"}
		check(t, db.Create(&g).Error)
		blocker, err := a.Admin.Begin()
		check(t, err)
		defer blocker.Rollback()
		_, err = blocker.Exec("UPDATE `groups` SET name = name")
		check(t, err)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		done := make(chan error, 1)
		go func() { done <- db.WithContext(ctx).Model(&g).Update("name", "after").Error }()
		blocked := func() int {
			return a.Int(t, `SELECT COUNT(*) FROM information_schema.processlist
				WHERE user = ? AND command = 'Execute' AND info LIKE 'UPDATE%'`, a.User)
		}
		dbtest.Eventually(t, "the update waits for the lock", func() bool { return blocked() == 1 })
		cancel()
		if err := <-done; err == nil {
			t.Error("the cancelled update succeeded")
		}
		dbtest.Eventually(t, "the update is killed", func() bool { return pool.Stats().Kills == 1 && blocked() == 0 })
		check(t, blocker.Rollback())
		check(t, db.First(&g, g.ID).Error)
		want(t, "the name", g.Name, "before")
	})
}

func TestHoldersNamesTheAppAndNotGORM(t *testing.T) {
	eachGORM(t, func(t *testing.T, _ app, db *gorm.DB, pool *pooledmysql.Pool) {
		check(t, db.Create(&group{Name: "secret"}).Error)

		tx, line := db.Begin(), here()
		check(t, tx.Exec("DELETE FROM `groups` WHERE name = 'secret'").Error)
		wantHolder(t, pool.Holders(), line, "DELETE FROM `groups` WHERE name = ?")
		check(t, tx.Rollback().Error)

		// Create takes its connection deep inside GORM, from a chain of callbacks.
		var during []pooledmysql.Holder
		check(t, db.Callback().Create().Before("gorm:create").Register("look", func(*gorm.DB) { during = pool.Holders() }))
		created, line := db.Create(&group{}), here()
		check(t, created.Error)
		wantHolder(t, during, line, "START TRANSACTION")
	})
}
