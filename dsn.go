package pooledmysql

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// maxDSN leaves room for a token as password. The stock parser's time grows
// with the square of the number of keys.
const maxDSN = 32 << 10

var (
	urlForm = regexp.MustCompile(`(?i)^\s*(jdbc:)?(mysql|mariadb|pooledmysql)(\+\w+)?://`)
	keyForm = regexp.MustCompile(`^[\w .-]*$`)
)

// dsnError never quotes the DSN: when it is malformed, any part of it may be a
// part of the password.
func dsnError(cause string) error {
	return fmt.Errorf("pooledmysql: invalid DSN: %s; the form is user:password@tcp(host:port)/database?key=value", cause)
}

// parseDSN is mysql.ParseDSN, with errors that name the cause and hold no
// password, and without its panic.
func parseDSN(dsn string) (*mysql.Config, error) {
	if len(dsn) > maxDSN {
		return nil, dsnError(fmt.Sprintf("it is longer than %d bytes", maxDSN))
	}
	if urlForm.MatchString(dsn) {
		return nil, dsnError("it is a URL")
	}
	if dsn == "" {
		return mysql.ParseDSN(dsn)
	}
	// The stock parser splits at the last slash, and before it at the last @.
	slash := strings.LastIndexByte(dsn, '/')
	if slash < 0 {
		return nil, dsnError("the slash before the database name is missing")
	}
	head, tail := dsn[:slash+1], dsn[slash+1:]
	database, params, _ := strings.Cut(tail, "?")
	if err := checkHead(head, tail); err != nil {
		return nil, err
	}
	if strings.Contains(strings.ToLower(database), "&pool") {
		return nil, dsnError("the first key must follow a ?, not an &")
	}
	// With an @ past the slash, the "keys" may be the rest of a password.
	secret := strings.Contains(tail, "@")
	for param := range strings.SplitSeq(params, "&") {
		if err := checkParam(param, secret); err != nil {
			return nil, err
		}
	}
	cfg, err := mysql.ParseDSN(dsn)
	if err == nil {
		return cfg, nil
	}
	if _, err := mysql.ParseDSN("/" + database); err != nil {
		return nil, dsnError("a % in the database name must be written %25")
	}
	if secret {
		return nil, dsnError("its keys do not go together")
	}
	return nil, fmt.Errorf("pooledmysql: invalid DSN: %w", err)
}

func checkHead(head, tail string) error {
	address := head[strings.LastIndexByte(head, '@')+1:]
	network, _, bracketed := strings.Cut(address, "(")
	_, err := mysql.ParseDSN(head)
	switch {
	case err == nil && !strings.Contains(network, ":"):
		return nil
	case strings.Contains(address, "?") && strings.Contains(address, "="):
		return dsnError("a / in a value must be written %2F, as in loc=Europe%2FBerlin")
	case strings.Contains(tail, "@"):
		return dsnError("the slash before the database name is missing")
	case !bracketed:
		return dsnError("the address must be inside tcp(...) or unix(...), after an @")
	case err == nil:
		return dsnError("the @ after the password is missing")
	}
	return dsnError("the address must be closed by a ) just before the slash")
}

func checkParam(param string, secret bool) error {
	key, _, hasValue := strings.Cut(param, "=")
	var err error
	switch lower := strings.ToLower(key); {
	case !hasValue && isPoolKey(key):
		err = errors.New("it has no =value")
	case !hasValue:
	case key == "strict":
		err = errors.New("the stock driver has removed it; set sql_mode instead")
	case lower == "password" || lower == "passwd" || lower == "pwd":
		return dsnError("the password belongs before the @")
	case isPoolKey(key) && secret && (&settings{}).takeParams(map[string]string{key: "0"}) != nil:
		err = errors.New("unknown key")
	default:
		_, err = mysql.ParseDSN("/?" + param)
	}
	switch {
	case err == nil:
		return nil
	case secret || !keyForm.MatchString(key):
		return dsnError("a key or a value is invalid, or the slash before the database name is missing")
	}
	return fmt.Errorf("pooledmysql: invalid DSN key %s: %w", key, err)
}
