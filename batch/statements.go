package batch

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/pooledmysql/pooledmysql/internal/sqltext"
)

// A statement is kept small. Past these sizes it saves little more, while a bad
// row wastes more work and the server needs more memory to keep it prepared.
const (
	maxStatementRows         = 256
	maxStatementPlaceholders = 1024
	maxStatementText         = 16 << 10
	maxStatementBytes        = 1 << 20
)

// statements are the texts that a Writer sends. Each has a power of two of rows,
// so there are few for the driver to keep and for the server's digests to list.
type statements struct {
	texts        []string // texts[i] has 1<<i rows
	placeholders int      // in each row
	rowText      int      // the length that each row adds to a text
	maxBytes     int      // of the rows of one statement
	hasBits      bool
}

func newStatements(insert *sqltext.Insert, t target) *statements {
	one := insert.Repeat(1)
	s := &statements{
		texts:        []string{one},
		placeholders: insert.Placeholders,
		rowText:      len(insert.Repeat(2)) - len(one),
		maxBytes:     min(t.maxPacket-len(one), maxStatementBytes),
		hasBits:      t.hasBits,
	}
	for n := 2; n <= maxStatementRows && n*s.placeholders <= maxStatementPlaceholders && len(one)+n*s.rowText <= maxStatementText; n *= 2 {
		s.texts = append(s.texts, insert.Repeat(n))
	}
	return s
}

// fit returns how many of the first rows go into one statement: at least one.
func (s *statements) fit(rows []*row) int {
	most := min(len(rows), 1<<(len(s.texts)-1))
	n, size := 0, 0
	for ; n < most; n++ {
		size += rows[n].size
		if size > s.maxBytes || s.hasBits && slices.ContainsFunc(rows[n].values, isOddForBits) {
			break
		}
	}
	return 1 << log2(max(n, 1))
}

// isOddForBits reports whether v spells a number that no BIT column holds.
// MySQL refuses such a string alone, and beside some other rows stores its bytes.
func isOddForBits(v any) bool {
	var text string
	switch v := v.(type) {
	case string:
		text = v
	case []byte:
		text = string(v)
	}
	number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number < 0 || number >= math.MaxUint64
}

// text returns the statement for a number of rows that is a power of two.
func (s *statements) text(rows int) string { return s.texts[log2(rows)] }

func log2(n int) int { return bits.Len(uint(n)) - 1 }
