package sqltext

import (
	"strings"
	"unicode/utf8"
)

// redactWindow is how much text Redact reads beyond its limit, so that a huge
// literal or comment costs no more than a large one.
const redactWindow = 16 << 10

const ellipsis = "..."

// Redact returns text made fit for a log: literals become ?, comments go, and
// white space is folded. The result is valid UTF-8 on one line, of at most limit
// bytes. It ends in "..." where it was cut, which also happens at the first
// place where sessions could disagree about what is a literal.
func Redact(text string, limit int) string {
	limit = max(limit, 0)
	cut := len(text)-redactWindow > limit
	if cut {
		text = text[:limit+redactWindow]
	}
	out := make([]byte, 0, min(len(text), limit)+len(ellipsis))
	lex := NewLexer(text, 0)
	for end := 0; len(out) <= limit; {
		t := lex.NextCode()
		if t.Kind == End {
			break
		}
		if t.Kind == Executable {
			continue
		}
		if t.Start > end && len(out) > 0 {
			out = append(out, ' ')
		}
		end = t.End
		if t.Kind == Unterminated || t.Kind == Unclear || lex.Ambiguous() {
			out, cut = append(out, '?'), true
			break
		}
		// Digits that run into letters are more likely a mistyped literal than a name.
		if t.Kind == String || t.Kind == DoubleQuoted || t.Kind == Number || isDigit(text[t.Start]) {
			out = append(out, '?')
		} else {
			out = appendPrintable(out, lex.Text(t), limit)
		}
	}
	if !cut && len(out) <= limit {
		return string(out)
	}
	if limit < len(ellipsis) {
		return ellipsis[:limit]
	}
	out = out[:min(len(out), limit-len(ellipsis))]
	return strings.ToValidUTF8(string(out), "") + ellipsis
}

// appendPrintable appends s without control characters or invalid UTF-8, and
// stops once out is longer than limit.
func appendPrintable(out []byte, s string, limit int) []byte {
	for _, r := range s {
		if len(out) > limit {
			break
		}
		if r < ' ' || 0x7f <= r && r < 0xa0 {
			r = utf8.RuneError
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}
