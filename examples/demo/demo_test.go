package main

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

func TestDemoPlaysEverySceneOnItsEmbeddedServer(t *testing.T) {
	var out strings.Builder
	if err := run(screen{w: &out}, ""); err != nil {
		t.Fatalf("%v, after:\n%s", err, &out)
	}
	for what, pattern := range map[string]string{
		"a histogram":       `(?m)^ +\d+-\d+ ms .*% █`,
		"both tails":        `p99 +[1-9]\d* ms +[1-9]\d* ms`,
		"a raised maximum":  ` 40 +\d+ +\d+ +40 █`,
		"a lowered maximum": ` 20 +\d+ +\d+ +20 █`,
		"the minimum":       ` 20 +0 +0 +3 █`,
	} {
		if !regexp.MustCompile(pattern).MatchString(out.String()) {
			t.Errorf("the output lacks %s:\n%s", what, &out)
		}
	}
}

func TestEmbeddedServerRefusesStrangers(t *testing.T) {
	server, err := startServer()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	_, address, _ := strings.Cut(server.dsn, "@")
	for _, user := range []string{"root", "demo"} {
		if _, err := reach(user + "@" + address); !errors.Is(err, &mysql.MySQLError{Number: 1045}) {
			t.Errorf("%s with no password: %v", user, err)
		}
	}
}

func TestBadDSNFailsWithoutItsPassword(t *testing.T) {
	err := run(screen{w: io.Discard}, "app:secret/shop")
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
