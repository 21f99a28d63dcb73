package sqltext

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var kindNames = strings.Fields(`end word backquoted string double number placeholder variable symbol
	comment hint executable unterminated unclear`)

func tokens(text string, mode Mode) (out []string, ambiguous bool) {
	lex := NewLexer(text, mode)
	for t := lex.Next(); t.Kind != End; t = lex.Next() {
		out = append(out, fmt.Sprintf("%s:%s", kindNames[t.Kind], lex.Text(t)))
	}
	return out, lex.Ambiguous()
}

func TestLexerSplitsAsTheServerDoes(t *testing.T) {
	for _, c := range []struct {
		text      string
		mode      Mode
		want      string
		ambiguous bool
	}{
		{text: "a.`b``c`<=?", want: "word:a|symbol:.|backquoted:`b``c`|symbol:<|symbol:=|placeholder:?"},
		{text: `'a''?' "b" x'ff' 'c\\'`, want: `string:'a''?'|double:"b"|word:x|string:'ff'|string:'c\\'`},
		{text: "1 1.5e-3 .5 0xFF 0b1 1st t.2", want: "number:1|number:1.5e-3|number:.5|number:0xFF|number:0b1|word:1st|word:t|symbol:.|number:2"},
		{text: "1--1 -- ?\n#'\n--", want: "number:1|symbol:-|symbol:-|number:1|comment:-- ?|comment:#'|comment:--"},
		{text: "/*'*//*+ h *//*!50 a*//*M! b*/", want: "comment:/*'*/|hint:/*+ h */|executable:/*!50 a*/|executable:/*M! b*/"},
		{text: "@a @@session.b @'c'", want: "variable:@a|variable:@@session.b|variable:@|string:'c'"},
		{text: "a 'b", want: "word:a|unterminated:'b"},
		{text: "a /*/", want: "word:a|unterminated:/*/"},
		{text: "/*! '*/' */ a", want: "unclear:/*! '*/' */ a"},
		{text: "AS $js$ ' $js$", want: "word:AS|unclear:$js$ ' $js$"},
		{text: "[a'b]", want: "unclear:[a'b]"},
		{text: "`名前`", want: "backquoted:`名前`"},
		{text: `'a\' ?'`, want: `string:'a\' ?'`, ambiguous: true},
		{text: `'a\' ?`, mode: NoBackslashEscapes, want: `string:'a\'|placeholder:?`, ambiguous: true},
		{text: `"a\" ?`, mode: ANSIQuotes, want: `double:"a\"|placeholder:?`, ambiguous: true},
		{text: "'\xbf\\\\'", want: "string:'\xbf\\\\'", ambiguous: true},
		{text: "`\x81`", want: "backquoted:`\x81`", ambiguous: true},
	} {
		got, ambiguous := tokens(c.text, c.mode)
		if strings.Join(got, "|") != c.want || ambiguous != c.ambiguous {
			t.Errorf("%q: got %q, ambiguous %v; want %q, %v", c.text, got, ambiguous, c.want, c.ambiguous)
		}
	}
}

func FuzzLexer(f *testing.F) {
	f.Add("SELECT `a`, 'b''\\\\', \"c\" /* d */ FROM t WHERE e = ? -- f")
	f.Add(`'\'' 1.e5 @a /*! x */`)
	f.Fuzz(func(t *testing.T, text string) {
		lex, end := NewLexer(text, 0), 0
		for tok := lex.Next(); tok.Kind != End; tok = lex.Next() {
			if tok.End <= tok.Start || strings.Trim(text[end:tok.Start], " \t\n\v\f\r") != "" {
				t.Fatalf("token %v does not follow offset %d", tok, end)
			}
			end = tok.End
		}
		want, ambiguous := tokens(text, 0)
		for _, mode := range []Mode{ANSIQuotes, NoBackslashEscapes, ANSIQuotes | NoBackslashEscapes} {
			if got, _ := tokens(text, mode); !ambiguous && !slices.Equal(got, want) {
				t.Fatalf("not ambiguous, yet mode %d reads %q and the default %q", mode, got, want)
			}
		}
		Classify(text)
	})
}
