package batch

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

const inspectTimeout = 30 * time.Second

// isStrict is true in a session that refuses NULL for a NOT NULL column however
// many rows a statement has. Any other refuses it only in a statement of one row.
const isStrict = "@@sql_mode LIKE '%STRICT%'"

// loadsInBulk is true in a session where MariaDB logs no undo for the rows that a
// transaction puts into an empty table. One failed statement then silently undoes
// them all, and COMMIT still succeeds.
const loadsInBulk = "VERSION() LIKE '%MariaDB%' AND @@unique_checks = 0 AND @@foreign_key_checks = 0"

var errBulk = errors.New("unique_checks and foreign_key_checks are both off, so MariaDB may undo a whole batch for one bad row: " +
	"add unique_checks=1 to the DSN")

// A target is what the server says about where the rows go.
type target struct {
	maxPacket int
	hasBits   bool // the table has a BIT column
}

// inspect refuses a statement, session or table on which a batch would not do
// what its rows do one by one.
func inspect(db *sql.DB, insert *sqltext.Insert) (t target, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), inspectTimeout)
	defer cancel()
	conn, err := db.Conn(ctx)
	if err != nil {
		return t, err
	}
	defer conn.Close()

	stmt, err := conn.PrepareContext(ctx, insert.Repeat(1)) // the server checks the syntax and the names
	if err != nil {
		return t, err
	}
	stmt.Close()
	if err := t.inspectSession(ctx, conn); err != nil {
		return t, err
	}
	err = t.inspectTable(ctx, conn, insert)
	return t, err
}

func (t *target) inspectSession(ctx context.Context, conn *sql.Conn) error {
	const query = "SELECT " + isStrict + ", " + loadsInBulk + ", @@autocommit = 1, @@completion_type = 'CHAIN', @@max_allowed_packet"
	var strict, bulk, autocommit, chain bool
	err := conn.QueryRowContext(ctx, query).Scan(&strict, &bulk, &autocommit, &chain, &t.maxPacket)
	switch {
	case err != nil:
		return err
	case !strict:
		return errors.New("sql_mode is not strict, so a batch would store values that a single row is refused for: " +
			"add sql_mode=TRADITIONAL to the DSN")
	case bulk:
		return errBulk
	case !autocommit:
		return errors.New("autocommit is off, so a single row would not be committed: add autocommit=1 to the DSN")
	case chain:
		return errors.New("completion_type is CHAIN, so a single row would not be committed: add completion_type=0 to the DSN")
	}
	return nil
}

func (t *target) inspectTable(ctx context.Context, conn *sql.Conn, insert *sqltext.Insert) error {
	// Each look-up names the table itself, or MariaDB would open every table.
	const schema = "COALESCE(NULLIF(?, ''), DATABASE())"
	const query = `
		SELECT TABLE_TYPE, COALESCE(t.ENGINE, ''), TRANSACTIONS <=> 'YES',
			EXISTS (SELECT 1 FROM information_schema.TRIGGERS
				WHERE EVENT_OBJECT_SCHEMA = ` + schema + ` AND EVENT_OBJECT_TABLE = ?),
			VERSION() LIKE '%MariaDB%' AND EXISTS (SELECT 1 FROM information_schema.TABLE_CONSTRAINTS
				WHERE TABLE_SCHEMA = ` + schema + ` AND TABLE_NAME = ? AND CONSTRAINT_TYPE = 'CHECK'),
			EXISTS (SELECT 1 FROM information_schema.COLUMNS
				WHERE TABLE_SCHEMA = ` + schema + ` AND TABLE_NAME = ? AND DATA_TYPE = 'bit')
		FROM information_schema.TABLES t LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
		WHERE TABLE_SCHEMA = ` + schema + ` AND TABLE_NAME = ?`
	var (
		kind, engine                           string
		transactional, triggers, mariaDBChecks bool
		table                                  = insert.Table
	)
	err := conn.QueryRowContext(ctx, query, slices.Repeat([]any{table.Schema, table.Name}, 4)...).
		Scan(&kind, &engine, &transactional, &triggers, &mariaDBChecks, &t.hasBits)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return fmt.Errorf("table %q is not in information_schema, so it may be a temporary table", table.Name)
	case err != nil:
		return err
	case kind != "BASE TABLE":
		return fmt.Errorf("%q is not a plain table: its type is %s", table.Name, kind)
	case !transactional:
		return fmt.Errorf("table %q uses %s, which cannot roll back a failed batch", table.Name, engine)
	case triggers:
		return fmt.Errorf("table %q has a trigger, whose work may outlast a failed batch and be done twice", table.Name)
	case mariaDBChecks && insert.Ignore:
		return fmt.Errorf("table %q has a CHECK or a JSON column, whose failure MariaDB reports for one row and IGNORE hides for several: "+
			"skip duplicates with ON DUPLICATE KEY UPDATE instead", table.Name)
	}
	return nil
}
