package libraries

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/schema"
	"entgo.io/ent/dialect/sql/sqlgraph"
	"entgo.io/ent/schema/field"
)

// These tests call the packages that ent's generated client calls, with the same descriptions.

func petID() *sqlgraph.FieldSpec { return sqlgraph.NewFieldSpec("id", field.TypeInt) }

func migratePets(ctx context.Context, drv dialect.Driver, more ...*schema.Column) error {
	pets := schema.NewTable("pets").
		AddPrimary(&schema.Column{Name: "id", Type: field.TypeInt, Increment: true}).
		AddColumn(&schema.Column{Name: "name", Type: field.TypeString, Size: 50, Unique: true}).
		AddColumn(&schema.Column{Name: "age", Type: field.TypeInt})
	for _, column := range more {
		pets.AddColumn(column)
	}
	m, err := schema.NewMigrate(drv)
	if err != nil {
		return err
	}
	return m.Create(ctx, pets)
}

func createPet(ctx context.Context, drv dialect.Driver, name string) (id any, err error) {
	spec := sqlgraph.NewCreateSpec("pets", petID())
	spec.SetField("name", field.TypeString, name)
	spec.SetField("age", field.TypeInt, 1)
	err = sqlgraph.CreateNode(ctx, drv, spec)
	return spec.ID.Value, err
}

func entCRUD(ctx context.Context, drv *entsql.Driver, name string) error {
	id, err := createPet(ctx, drv, name)
	if err != nil {
		return err
	}
	byID := func(s *entsql.Selector) { s.Where(entsql.EQ(s.C("id"), id)) }
	update := sqlgraph.NewUpdateSpec("pets", []string{"id", "name", "age"}, petID())
	update.Predicate = byID
	update.AddField("age", field.TypeInt, 2)
	updated, err := sqlgraph.UpdateNodes(ctx, drv, update)
	if err != nil {
		return err
	}

	tx, err := drv.Tx(ctx)
	if err != nil {
		return err
	}
	text, args := entsql.Dialect(drv.Dialect()).Delete("pets").Where(entsql.EQ("id", id)).Query()
	if err := errors.Join(tx.Exec(ctx, text, args, nil), tx.Rollback()); err != nil {
		return err
	}

	var rows entsql.Rows
	text, args = entsql.Dialect(drv.Dialect()).Select("age").From(entsql.Table("pets")).Where(entsql.EQ("name", name)).Query()
	if err := drv.Query(ctx, text, args, &rows); err != nil {
		return err
	}
	age, err := entsql.ScanInt(rows)
	if err := errors.Join(err, rows.Close()); err != nil {
		return err
	}
	return errors.Join(expect("rows updated", updated, 1), expect("age", age, 3))
}

func TestEntMigratesAndServesConcurrentCRUD(t *testing.T) {
	each(t, func(t *testing.T, a app) {
		ctx, db := t.Context(), a.open(t)

		drv := entsql.OpenDB(dialect.MySQL, db)

		check(t, migratePets(ctx, drv))
		together(t, workers, func(worker int) error { return entCRUD(ctx, drv, fmt.Sprint("old", worker)) })
		check(t, migratePets(ctx, drv, &schema.Column{Name: "legs", Type: field.TypeInt, Default: 4}))
		together(t, workers, func(worker int) error { return entCRUD(ctx, drv, fmt.Sprint("new", worker)) })
		want(t, "a second of one name is a duplicate", sqlgraph.IsUniqueConstraintError(errorOf(createPet(ctx, drv, "old0"))), true)
		want(t, "pets", a.Int(t, "SELECT COUNT(*) FROM pets WHERE age = 3 AND legs = 4"), 2*workers)
		a.wantNoChurn(t)
	})
}
