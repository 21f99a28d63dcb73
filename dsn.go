package pooledmysql

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const (
	maxDSNBytes = 32 << 10 // leaves room for a token as password
	maxDSNKeys  = 256      // the stock parser's time grows with the square of their number
)

var urlForm = regexp.MustCompile(`(?i)^\s*(jdbc:)?(mysql|mariadb|pooledmysql)(\+\w+)?://`)

// misjoined finds a key of ours after some other separator than &, outside quotes.
var misjoined = regexp.MustCompile(`(?i)^[^'"]*[?;,\s]pool\w*=`)

const noSlash = "the slash before the database name is missing"

// dsnError never quotes the DSN: when it is malformed, any part of it may be a
// part of the password.
func dsnError(cause string) error {
	return fmt.Errorf("pooledmysql: invalid DSN: %s; the form is user:password@tcp(host:port)/database?key=value", cause)
}

// splitDSN splits after the last slash, as the stock parser does.
func splitDSN(dsn string) (head, tail string) {
	i := strings.LastIndexByte(dsn, '/') + 1
	return dsn[:i], dsn[i:]
}

// concealed returns err, which may quote a key or a value, unless an @ among the
// keys shows that they could be the rest of a password that holds a slash.
func concealed(dsn string, err error) error {
	if _, tail := splitDSN(dsn); strings.Contains(tail, "@") {
		return dsnError(noSlash + ", or a key is invalid (write an @ in a value as %40 to see which)")
	}
	return err
}

// parseDSN is mysql.ParseDSN, with errors that name the cause and hold no
// password, and without its panic.
func parseDSN(dsn string) (*mysql.Config, error) {
	head, tail := splitDSN(dsn)
	database, params, _ := strings.Cut(tail, "?")
	switch {
	case len(dsn) > maxDSNBytes:
		return nil, dsnError(fmt.Sprintf("it is longer than %d bytes", maxDSNBytes))
	case strings.Count(params, "&") >= maxDSNKeys:
		return nil, dsnError(fmt.Sprintf("it has more than %d keys", maxDSNKeys))
	case urlForm.MatchString(dsn):
		return nil, dsnError("it is a URL")
	case head == "" && dsn != "":
		return nil, dsnError(noSlash)
	}
	if err := checkHead(head, tail); err != nil {
		return nil, err
	}
	if strings.Contains(strings.ToLower(database), "&pool") || misjoined.MatchString(database) {
		return nil, dsnError("the first key must follow a ?")
	}
	for param := range strings.SplitSeq(params, "&") {
		if err := checkParam(param); err != nil {
			return nil, concealed(dsn, err)
		}
	}
	cfg, err := mysql.ParseDSN(dsn)
	if err != nil {
		return nil, concealed(dsn, blame(database, params, err))
	}
	return cfg, nil
}

// checkHead checks the account and the address.
func checkHead(head, tail string) error {
	at := strings.LastIndexByte(head, '@')
	address := head[at+1:]
	network, _, bracketed := strings.Cut(address, "(")
	_, err := mysql.ParseDSN(head)
	switch {
	case err == nil && at < 0 && strings.Contains(network, ":"):
		// The stock parser takes the password for a network, which a dial's error quotes.
		return dsnError("the @ after the password is missing")
	case err == nil:
		return nil
	case strings.Contains(address, "?") && strings.Contains(address, "="):
		return dsnError("a / in a value must be written %2F, as in loc=Europe%2FBerlin")
	case strings.Contains(tail, "@") || strings.HasPrefix(address, "unix(") && !strings.Contains(address, ")"):
		return dsnError(noSlash)
	case !bracketed:
		return dsnError("the address must be inside tcp(...) or unix(...), after an @")
	}
	return dsnError("the address must be closed by a ) just before the slash")
}

// checkParam refuses what the stock driver would ignore, panic on or do harm with.
func checkParam(param string) error {
	key, value, hasValue := strings.Cut(param, "=")
	switch lower := strings.ToLower(strings.TrimSpace(key)); {
	case !hasValue && isPoolKey(key):
		return fmt.Errorf("pooledmysql: DSN key %q has no =value", key)
	case !hasValue:
		return nil
	case key == "strict":
		return dsnError("the stock driver has removed the key strict; set sql_mode instead")
	case lower == "password" || lower == "passwd" || lower == "pwd": // SET password would change it
		return dsnError("the password belongs before the @")
	case strings.Contains(strings.ToLower(value), "?pool") || misjoined.MatchString(strings.TrimSpace(param)):
		return dsnError("each key after the first must follow an & and nothing else")
	case isPoolKey(key) && strings.Contains(value, "="): // a name would swallow the next key
		return fmt.Errorf("pooledmysql: the value of %s holds an =; put an & before the next key, or write it as %%3D", strings.TrimSpace(key))
	}
	return nil
}

// blame finds the part of a DSN that the stock parser refused with err, whose
// errors do not say.
func blame(database, params string, err error) error {
	if _, err := mysql.ParseDSN("/" + database); err != nil {
		return dsnError("a % in the database name must be written %25")
	}
	for param := range strings.SplitSeq(params, "&") {
		if _, err := mysql.ParseDSN("/?" + param); err != nil {
			key, _, _ := strings.Cut(param, "=")
			return fmt.Errorf("pooledmysql: DSN key %q: %w", key, err)
		}
	}
	return fmt.Errorf("pooledmysql: %w", err)
}
