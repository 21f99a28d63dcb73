// Package sqltext reads the text of MySQL and MariaDB statements just far
// enough to tell what they are safe for. It does not validate SQL: the server
// does that.
package sqltext

import (
	"strings"
	"unicode/utf8"
)

// Kind is the lexical class of a Token.
type Kind uint8

// The kinds of token. Unterminated and Unclear run to the end of the text.
const (
	End          Kind = iota // the end of the text
	Word                     // a keyword or a bare name
	Backquoted               // `a name`
	String                   // 'a string'; a prefix such as x or _utf8 is a Word before it
	DoubleQuoted             // a string, or a name under ANSI_QUOTES
	Number                   // 12, 1.5e-3, 0xFF, 0b1
	Placeholder              // ?
	Variable                 // @name or @@name; a quoted name is the next token
	Symbol                   // one byte of punctuation or of an operator
	Comment                  // /* … */, -- … or # …
	Hint                     // /*+ … */
	Executable               // /*! … */ or /*M! … */, which the server may run
	Unterminated             // a quote or comment that never closes
	Unclear                  // syntax whose extent depends on the server's make or version
)

// Token is text[Start:End] of the text being read.
type Token struct {
	Kind       Kind
	Start, End int
}

// Mode holds the parts of sql_mode that decide where a quoted token ends.
type Mode uint8

// The zero Mode is the servers' default.
const (
	ANSIQuotes Mode = 1 << iota
	NoBackslashEscapes
)

// Lexer splits a text into tokens without allocating. A copy resumes from the
// same place, which is the way to look ahead.
type Lexer struct {
	text      string
	pos       int
	mode      Mode
	ambiguous bool
}

// NewLexer returns a Lexer at the start of text.
func NewLexer(text string, mode Mode) Lexer {
	return Lexer{text: text, mode: mode}
}

// Ambiguous reports whether a token read so far could end elsewhere under
// another Mode, or in a character set such as GBK, where a character's second
// byte can look like a backslash or a backquote. While it is false, every
// session splits the text the same way.
func (l *Lexer) Ambiguous() bool { return l.ambiguous }

// Text returns the text of t.
func (l *Lexer) Text(t Token) string { return l.text[t.Start:t.End] }

// Name returns the name that t spells, without its quotes, or "" if t cannot be one.
func (l *Lexer) Name(t Token) string {
	switch text := l.Text(t); t.Kind {
	case Word:
		return text
	case Backquoted:
		return strings.ReplaceAll(text[1:len(text)-1], "``", "`")
	case DoubleQuoted:
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	return ""
}

// Is reports whether t is the given symbol, or the given upper-case keyword in
// any letter case.
func (l *Lexer) Is(t Token, want string) bool {
	if t.End-t.Start != len(want) || t.Kind != Word && t.Kind != Symbol {
		return false
	}
	for i := range len(want) {
		if upper(l.text[t.Start+i]) != want[i] {
			return false
		}
	}
	return true
}

// NextCode returns the next token that is neither a Comment nor a Hint.
func (l *Lexer) NextCode() Token {
	for {
		if t := l.Next(); t.Kind != Comment && t.Kind != Hint {
			return t
		}
	}
}

// Next returns the next token, skipping white space.
func (l *Lexer) Next() Token {
	s, i := l.text, l.pos
	for i < len(s) && isSpace(s[i]) {
		i++
	}
	if i == len(s) {
		l.pos = i
		return Token{End, i, i}
	}
	kind, end := Symbol, i+1
	switch c := s[i]; c {
	case '?':
		kind = Placeholder
	case '\'':
		kind, end = l.quoted(String, i, l.mode&NoBackslashEscapes == 0)
	case '"':
		kind, end = l.quoted(DoubleQuoted, i, l.mode == 0)
	case '`':
		l.checkBackquote(i)
		kind, end = l.quoted(Backquoted, i, false)
	case '@':
		kind, end = Variable, variableEnd(s, i)
	case '#':
		kind, end = Comment, lineEnd(s, i)
	case '-':
		if at(s, i+1) == '-' && (at(s, i+2) <= ' ' || s[i+2] == 0x7f) {
			kind, end = Comment, lineEnd(s, i)
		}
	case '/':
		if at(s, i+1) == '*' {
			kind, end = blockComment(s, i)
		}
	case '[': // quotes a name under MariaDB's MSSQL mode
		kind, end = Unclear, len(s)
	case '.':
		if isDigit(at(s, i+1)) && (i == 0 || !wordByte[s[i-1]] && s[i-1] != '`') {
			kind, end = Number, fractionEnd(s, i)
		}
	default:
		if wordByte[c] {
			kind, end = wordOrNumber(s, i)
		}
	}
	l.pos = end
	return Token{kind, i, end}
}

// quoted reads the token whose opening quote is at start. It jumps from quote
// to quote, so a long literal costs little.
func (l *Lexer) quoted(kind Kind, start int, escapes bool) (Kind, int) {
	s, quote := l.text, l.text[start]
	for i := start + 1; ; i++ {
		n := strings.IndexByte(s[i:], quote)
		if n < 0 {
			return Unterminated, len(s)
		}
		i += n
		if kind == Backquoted {
			l.checkBackquote(i)
		} else if l.afterBackslash(i) && escapes {
			continue
		}
		if at(s, i+1) != quote {
			return kind, i + 1
		}
		i++ // a doubled quote stands for itself
	}
}

// afterBackslash reports whether an odd run of backslashes leads up to the
// closing quote at i.
func (l *Lexer) afterBackslash(i int) bool {
	j := i
	for l.text[j-1] == '\\' {
		j--
	}
	odd := (i-j)%2 == 1
	if odd || j < i && l.text[j-1] >= utf8.RuneSelf {
		l.ambiguous = true
	}
	return odd
}

// checkBackquote notes a backquote that may be the second byte of a character.
// One that follows a whole UTF-8 character is taken at face value.
func (l *Lexer) checkBackquote(i int) {
	if i > 0 && l.text[i-1] >= utf8.RuneSelf {
		if _, size := utf8.DecodeLastRuneInString(l.text[:i]); size == 1 {
			l.ambiguous = true
		}
	}
}

func blockComment(s string, start int) (Kind, int) {
	body, _, closed := strings.Cut(s[start+2:], "*/")
	end := start + len(body) + len("/**/")
	switch {
	case !closed:
		return Unterminated, len(s)
	case strings.HasPrefix(body, "+"):
		return Hint, end
	case !strings.HasPrefix(body, "!") && !strings.HasPrefix(body, "M!"):
		return Comment, end
	case strings.ContainsAny(body, "'\"`#") || strings.Contains(body, "/*") || strings.Contains(body, "--"):
		// A server that runs the body may read past this "*/".
		return Unclear, len(s)
	}
	return Executable, end
}

func wordOrNumber(s string, start int) (Kind, int) {
	end := skipWord(s, start)
	if s[start] == '$' && strings.Contains(s[start+1:end], "$") {
		return Unclear, len(s) // $tag$ opens a string on MySQL 8.1 and later
	}
	if !isDigit(s[start]) {
		return Word, end
	}
	digits := skipDigits(s, start)
	if n := fractionEnd(s, digits); n > digits || n == end {
		return Number, n
	}
	if w := s[start:end]; len(w) > 2 &&
		(w[:2] == "0x" && strings.Trim(w[2:], "0123456789abcdefABCDEF") == "" ||
			w[:2] == "0b" && strings.Trim(w[2:], "01") == "") {
		return Number, end
	}
	return Word, end // a name may begin with digits
}

// fractionEnd skips the fraction and the exponent, if any, at i.
func fractionEnd(s string, i int) int {
	if at(s, i) == '.' {
		i = skipDigits(s, i+1)
	}
	if upper(at(s, i)) == 'E' {
		j := i + 1
		if at(s, j) == '+' || at(s, j) == '-' {
			j++
		}
		if isDigit(at(s, j)) {
			return skipDigits(s, j)
		}
	}
	return i
}

func variableEnd(s string, start int) int {
	i := start + 1
	if at(s, i) == '@' {
		i++
	}
	for wordByte[at(s, i)] || at(s, i) == '.' {
		i++
	}
	return i
}

func lineEnd(s string, i int) int {
	if n := strings.IndexByte(s[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(s)
}

func skipWord(s string, i int) int {
	for i < len(s) && wordByte[s[i]] {
		i++
	}
	return i
}

func skipDigits(s string, i int) int {
	for isDigit(at(s, i)) {
		i++
	}
	return i
}

// at returns s[i], or 0 past the end.
func at(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}

// wordByte marks the bytes that a bare name may hold.
var wordByte = func() (set [256]bool) {
	for i := range set {
		c := upper(byte(i))
		set[i] = 'A' <= c && c <= 'Z' || isDigit(c) || c == '_' || c == '$' || c >= utf8.RuneSelf
	}
	return set
}()
