package reuse

import (
	"maps"
	"slices"
	"testing"
)

var definitions = map[string]map[string]family{
	"CREATE TABLE `a(b` (\n  `A``b` int unsigned DEFAULT (1 + (2)) COMMENT 'it''s, \\\\',\n  `KEY` enum('a,b',')') COLLATE utf8mb4_bin,\n" +
		"  KEY `k` (`KEY`)\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin": {"a`b": integers, "key": texts},
	"CREATE TABLE \"t\" (\n  \"a\\\" varchar(9),\n  \"b\" text CHARACTER SET utf8mb4\n)": {`a\`: narrowTexts, "b": texts},
	"CREATE TABLE t (\n  period char(1) COMMENT '\\n) DEFAULT CHARSET=utf8mb4 ',\n  g point NOT NULL /*!80003 SRID 0 */,\n" +
		"  FULLTEXT KEY f (period) /*!50100 WITH PARSER `ngram` */\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3": {"period": basicTexts, "g": otherFamily},
	"CREATE TEMPORARY TABLE `t` (`a` int)":            nil,
	"CREATE ALGORITHM=UNDEFINED VIEW `t` AS select 1": nil,
	"CREATE TABLE `t` (`a` int, `A` date)":            nil,
	"CREATE TABLE `t` (`a` int":                       nil,
	"":                                                nil,
}

func TestColumnsAreReadUnderEveryQuotingStyle(t *testing.T) {
	for create, want := range definitions {
		if got := parseColumns(create); !maps.Equal(got.byName, want) || (got.unfit == nil) != (want != nil) {
			t.Errorf("%s: got %+v, want %v", create, got, want)
		}
	}
}

func TestAnInvisibleColumnLeavesPositionsUnknown(t *testing.T) {
	if got := parseColumns("CREATE TABLE `t` (`a` int, `b` date)").row; !slices.Equal(got, []family{integers, dates}) {
		t.Errorf("got %v", got)
	}
	if got := parseColumns("CREATE TABLE `t` (`a` int /*!80023 INVISIBLE */, `b` date)"); got.row != nil || len(got.byName) != 2 {
		t.Errorf("got %+v", got)
	}
}

func FuzzParseColumns(f *testing.F) {
	for create := range definitions {
		f.Add(create)
	}
	f.Fuzz(func(t *testing.T, create string) {
		c := parseColumns(create)
		if c.unfit != nil && len(c.byName) > 0 || c.row != nil && len(c.row) != len(c.byName) {
			t.Fatalf("%+v", c)
		}
	})
}
