package sqltext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestRedactKeepsTheShapeAndDropsTheValues(t *testing.T) {
	for text, want := range map[string]string{
		"  SELECT a,\n\t`b` /* secret */ FROM t1 WHERE c='secret' -- secret": "SELECT a, `b` FROM t1 WHERE c=?",

		`DO "secret", 12.5e3, 0xAB, x'AB', ?, 12ab`: "DO ?, ?, ?, x?, ?, ?",

		`DO 'a\', 'secret'`:     "DO ?...",
		`DO "a\", 'b"secret'`:   "DO ?...",
		"DO 'secret":            "DO ?...",
		"DO /*! 'a*/secret' */": "DO ?...",
		"DO /*! 123 */ a":       "DO a",
		"DO $$secret$$":         "DO ?...",
		"DO `a\nb`":             "DO `a\ufffdb`",

		"DO " + strings.Repeat("é", 99):              "DO " + strings.Repeat("é", 17) + "...",
		"DO '" + strings.Repeat("x", 1<<20) + "', a": "DO ?...",
	} {
		if got := Redact(text, 41); got != want {
			t.Errorf("Redact(%.60q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(`SELECT 'a\', '§', "§" FROM t`, 40)
	f.Add("SELECT `a`, '§''§' /* ' */ '§'", 20)
	f.Fuzz(func(t *testing.T, text string, limit int) {
		got := Redact(text, limit)
		if len(got) > max(limit, 0) || !utf8.ValidString(got) || strings.ContainsAny(got, "\r\n") {
			t.Fatalf("Redact(%q, %d) = %q", text, limit, got)
		}
		// In no mode may more marks come out than stand outside literals.
		for _, mode := range []Mode{0, ANSIQuotes, NoBackslashEscapes} {
			public, lex := 0, NewLexer(text, mode)
			for tok := lex.Next(); tok.Kind != End; tok = lex.Next() {
				if tok.Kind == Word || tok.Kind == Backquoted || tok.Kind == Variable {
					public += strings.Count(lex.Text(tok), "§")
				}
			}
			if strings.Count(got, "§") > public {
				t.Fatalf("Redact(%q) = %q shows a literal of mode %d", text, got, mode)
			}
		}
	})
}
