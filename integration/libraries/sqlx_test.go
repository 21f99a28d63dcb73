package libraries

import (
	"database/sql"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
)

type product struct {
	ID      int64
	SKU     string
	Name    string
	Price   string // as apps keep a DECIMAL exact
	Stock   int
	Note    sql.NullString
	AddedAt time.Time `db:"added_at"`
}

// connectSqlx returns the handle with its tables made.
func connectSqlx(t *testing.T, a app) *sqlx.DB {
	t.Helper()
	dsn := a.dsn()

	db, err := sqlx.Connect("pooledmysql", dsn)

	check(t, err)
	a.adopt(t, db.DB, poolOf(t, db.DB))
	db.MustExec(`CREATE TABLE products (
		id BIGINT PRIMARY KEY AUTO_INCREMENT, sku VARCHAR(20) NOT NULL UNIQUE, name VARCHAR(100) NOT NULL,
		price DECIMAL(10,2) NOT NULL, stock INT NOT NULL, note TEXT, added_at DATETIME NOT NULL)`)
	db.MustExec(`CREATE TABLE reviews (id BIGINT PRIMARY KEY AUTO_INCREMENT, product_id BIGINT NOT NULL, stars TINYINT NOT NULL, KEY (product_id))`)
	db.MustExec(`CREATE TABLE views (product_id BIGINT PRIMARY KEY, n INT NOT NULL)`)
	return db
}

const insertProduct = `INSERT INTO products (sku, name, price, stock, note, added_at)
	VALUES (:sku, :name, :price, :stock, :note, :added_at)`

func newProduct(n int) product {
	return product{SKU: fmt.Sprint("sku-", n), Name: "Teapot", Price: "19.90", Stock: 5, AddedAt: time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)}
}

// sqlxCRUD takes product n from creation to deletion, checking what it reads back.
func sqlxCRUD(db *sqlx.DB, n int) error {
	p := newProduct(n)
	result, err := db.NamedExec(insertProduct, p)
	if err != nil {
		return err
	}
	if p.ID, err = result.LastInsertId(); err != nil {
		return err
	}
	in, inArgs, err := sqlx.In("SELECT stars FROM reviews WHERE product_id = ? AND stars IN (?) ORDER BY stars", p.ID, []int{3, 4, 5})
	if err != nil {
		return err
	}
	var (
		read, sold   product
		found        []product
		stars        []int
		best, viewed int
		renamed      = p
	)
	renamed.Name, renamed.Note = "Kettle", sql.NullString{String: "renamed", Valid: true}
	const view = "INSERT INTO views (product_id, n) VALUES (?, ?) ON DUPLICATE KEY UPDATE n = n + VALUES(n)"
	err = errors.Join(
		db.Get(&read, "SELECT * FROM products WHERE id = ?", p.ID),
		errorOf(db.NamedExec("INSERT INTO reviews (product_id, stars) VALUES (:id, :stars)",
			[]map[string]any{{"id": p.ID, "stars": 5}, {"id": p.ID, "stars": 2}, {"id": p.ID, "stars": 4}})),
		db.Select(&stars, db.Rebind(in), inArgs...),
		db.Get(&best, "SELECT MAX(r.stars) FROM products p JOIN reviews r ON r.product_id = p.id WHERE p.sku = ?", p.SKU),
		db.Select(&found, "SELECT * FROM products WHERE sku LIKE ? AND added_at BETWEEN ? AND ? ORDER BY id LIMIT ? OFFSET ?",
			p.SKU, p.AddedAt.Add(-time.Hour), p.AddedAt, 10, 0),
		errorOf(db.Exec(view, p.ID, 1)),
		errorOf(db.Exec(view, p.ID, 2)),
		db.Get(&viewed, "SELECT n FROM views WHERE product_id = ?", p.ID),
		errorOf(db.NamedExec("UPDATE products SET name = :name, note = :note WHERE id = :id", renamed)),
		sell(db, p.ID, 2),
		db.QueryRowx("SELECT * FROM products WHERE sku = ?", p.SKU).StructScan(&sold),
		errorOf(db.Exec("DELETE FROM products WHERE id = ?", p.ID)),
	)
	if err != nil {
		return err
	}
	renamed.Stock -= 2
	return errors.Join(
		expect("read", read, p),
		expect("stars", fmt.Sprint(stars), "[4 5]"),
		expect("best review", best, 5),
		expect("found", len(found), 1),
		expect("views", viewed, 3),
		expect("sold", sold, renamed),
		expect("deleted", db.Get(&read, "SELECT * FROM products WHERE id = ?", p.ID), sql.ErrNoRows),
	)
}

func sell(db *sqlx.DB, id int64, n int) error {
	tx, err := db.Beginx()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	var stock int
	if err := tx.Get(&stock, "SELECT stock FROM products WHERE id = ? FOR UPDATE", id); err != nil {
		return err
	}
	if _, err := tx.Exec("UPDATE products SET stock = ? WHERE id = ?", stock-n, id); err != nil {
		return err
	}
	return tx.Commit()
}

func errorOf[T any](_ T, err error) error { return err }

func TestSqlxServesConcurrentCRUD(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		const rounds = 3
		db := connectSqlx(t, a)
		together(t, workers, func(worker int) (err error) {
			for i := range rounds {
				err = errors.Join(err, sqlxCRUD(db, worker*rounds+i))
			}
			return err
		})
		want(t, "reviews", a.Int(t, "SELECT COUNT(*) FROM reviews"), 3*workers*rounds)
		a.wantNoChurn(t)
	})
}

func TestSqlxNamedStatementIsPreparedOnceForEachConnection(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		const rounds = 10
		db := connectSqlx(t, a)
		before := a.Status(t, "Com_stmt_prepare")
		insert, err := db.PrepareNamed(insertProduct)
		check(t, err)
		defer insert.Close()
		together(t, workers, func(worker int) (err error) {
			for i := range rounds {
				err = errors.Join(err, errorOf(insert.Exec(newProduct(worker*rounds+i))))
			}
			return err
		})
		tx := db.MustBegin()
		check(t, errorOf(tx.NamedStmt(insert).Exec(newProduct(-1))))
		check(t, tx.Rollback())

		if n := a.Status(t, "Com_stmt_prepare") - before; n > poolMax {
			t.Errorf("%d connections prepared it %d times", poolMax, n)
		}
		want(t, "products", a.Int(t, "SELECT COUNT(*) FROM products"), workers*rounds)
	})
}

func TestHoldersNamesTheAppAndNotSqlx(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		db := connectSqlx(t, a)
		row, line := db.QueryRowx("SELECT COUNT(*) FROM products WHERE sku = ?", "secret"), here()
		wantHolder(t, poolOf(t, db.DB).Holders(), line, "SELECT COUNT(*) FROM products WHERE sku = ?")
		check(t, row.Scan(new(int)))
	})
}
