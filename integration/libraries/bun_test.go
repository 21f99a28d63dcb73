package libraries

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/dialect/mysqldialect"
)

type author struct {
	ID    int64 `bun:",pk,autoincrement"`
	Name  string
	Books []book `bun:"rel:has-many,join:id=author_id"`
}

type book struct {
	ID       int64 `bun:",pk,autoincrement"`
	AuthorID int64
	Title    string
}

func bunCRUD(ctx context.Context, db *bun.DB, name string) error {
	undo := errors.New("undo")
	a := author{Name: name}
	err := db.RunInTx(ctx, nil, func(ctx context.Context, tx bun.Tx) error {
		if _, err := tx.NewInsert().Model(&a).Exec(ctx); err != nil {
			return err
		}
		a.Books = []book{{AuthorID: a.ID, Title: "draft"}, {AuthorID: a.ID, Title: "lost"}}
		if _, err := tx.NewInsert().Model(&a.Books).Exec(ctx); err != nil {
			return err
		}
		err := tx.RunInTx(ctx, nil, func(ctx context.Context, inner bun.Tx) error {
			return errors.Join(errorOf(inner.NewDelete().Model(&a).WherePK().Exec(ctx)), undo)
		})
		return expect("the savepoint's error", fmt.Sprint(err), undo.Error())
	})
	if err != nil {
		return err
	}
	a.Books[0].Title = "It's done?"
	var got author
	err = errors.Join(
		errorOf(db.NewUpdate().Model(&a.Books[0]).WherePK().Exec(ctx)),
		errorOf(db.NewDelete().Model(&a.Books[1]).WherePK().Exec(ctx)),
		db.NewSelect().Model(&got).Relation("Books").Where("name = ?", name).Scan(ctx),
	)
	a.Books = a.Books[:1]
	return errors.Join(err, expect("the author", fmt.Sprint(got), fmt.Sprint(a)))
}

func TestBunServesConcurrentCRUD(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		ctx, db := t.Context(), a.open(t)

		bunDB := bun.NewDB(db, mysqldialect.New())

		check(t, bunDB.ResetModel(ctx, (*author)(nil), (*book)(nil)))
		together(t, workers, func(worker int) error { return bunCRUD(ctx, bunDB, fmt.Sprint("author", worker)) })
		want(t, "books", a.Int(t, "SELECT COUNT(*) FROM books"), workers)
		a.wantNoChurn(t)
	})
}
