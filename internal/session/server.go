package session

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// server says which server a session reached, and as which connection.
type server struct {
	id uint64
	// run tells apart every start of every server, since behind a balancer or
	// after a restart the same id belongs to a stranger. It is empty if unknown.
	run string

	schema  string // the default one at the start, or empty
	charset string // the connection's, or empty if that is in doubt
	mariaDB bool

	// misplaced is set once the session has called for a drain.
	misplaced bool
}

const (
	// ProxySQL answers with its own id, which its KILL needs, only to this text.
	idQuery = "SELECT CONNECTION_ID()"

	// The server's UUID would survive a restart. UUID_SHORT holds its start time,
	// and the tail of UUID is drawn at its start. None needs a privilege.
	runQuery = "SELECT @@read_only, @@innodb_read_only, DATABASE(), VERSION(), " +
		"IF(@@character_set_client = @@character_set_connection, @@character_set_client, ''), " +
		"@@hostname, @@port, @@server_id, UUID_SHORT() >> 24, RIGHT(UUID(), 17) LIMIT 1"
	runColumns = 10
)

// identify learns s.server. A server that cannot answer is served all the same,
// without kills, so only a broken connection is an error.
func (s *Session) identify(ctx context.Context) error {
	id, err := s.ask(ctx, idQuery)
	var run [][]string
	if err == nil {
		run, err = s.ask(ctx, runQuery)
	}
	if err != nil && !s.Valid() {
		return err
	}
	if err != nil || len(id) != 1 || len(run) != 1 || len(run[0]) != runColumns {
		s.group.Log().Debug("the server does not identify itself, so cancelled queries are not killed", "error", err)
		return nil
	}
	readOnly, engineReadOnly, schema, version, charset, marks := run[0][0], run[0][1], run[0][2], run[0][3], run[0][4], run[0][5:]
	s.server.schema, s.server.charset, s.server.mariaDB = schema, charset, strings.Contains(version, "MariaDB")
	if s.server.id, err = strconv.ParseUint(id[0][0], 10, 64); err == nil {
		s.server.run = strings.Join(marks, " ")
	}
	if isOff(readOnly) && isOff(engineReadOnly) {
		s.group.failover.sawWriter.Store(true)
	}
	return nil
}

// isOff reads a switch, which a server gives as a number or as a word.
func isOff(value string) bool { return value == "0" || value == "OFF" }

// ask runs a query of our own and returns its rows as text, NULL as "".
func (s *Session) ask(ctx context.Context, text string) (rows [][]string, err error) {
	reply, err := runText(ctx, s.inner, Call{Text: text, WantRows: true})
	if err != nil {
		return nil, err
	}
	defer func() {
		if closeErr := reply.Rows.Close(); err == nil {
			err = closeErr
		}
	}()
	values := make([]driver.Value, len(reply.Rows.Columns()))
	for {
		if err := reply.Rows.Next(values); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, v := range values {
			switch v := v.(type) {
			case nil:
			case []byte:
				row[i] = string(v)
			default:
				row[i] = fmt.Sprint(v)
			}
		}
		rows = append(rows, row)
	}
}
