package dbtest

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
)

func TestMain(m *testing.M) { Main(m) }

func text(t *testing.T, db *sql.DB, query string) string {
	t.Helper()
	var s string
	must(t, db.QueryRow(query).Scan(&s))
	return s
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func listening(addr string) bool {
	c, err := net.Dial("tcp", addr)
	return err == nil && c.Close() == nil
}

func TestEachFlavourIsTheServerItNames(t *testing.T) {
	versions := map[Flavour]string{MySQL8: "^8[.]4[.]", MySQL9: "^9[.]", MariaDB: "MariaDB"}
	Each(t, func(t *testing.T, s *Server) {
		if s.Int(t, "SELECT VERSION() REGEXP ?", versions[s.Flavour]) != 1 {
			t.Errorf("version %s", text(t, s.Admin, "SELECT VERSION()"))
		}
		if got := text(t, s.Open(t, "mysql"), "SELECT @@character_set_database"); got != "utf8mb4" {
			t.Errorf("character set %s", got)
		}
	}, All...)
}

func TestCountsBelongToOneAccount(t *testing.T) {
	Each(t, func(t *testing.T, s *Server) {
		other := s.NewAccount(t)
		must(t, other.Open(t, "mysql").Ping())
		before := s.Status(t, "Connections")
		for range 3 {
			must(t, s.Open(t, "mysql").Ping())
		}
		if sessions, connects := s.Sessions(t), s.Connects(t); sessions != 3 || connects != 3 {
			t.Errorf("%d sessions and %d connects, want 3 of each", sessions, connects)
		}
		if grew := s.Status(t, "Connections") - before; grew < 3 {
			t.Errorf("Connections grew by %d", grew)
		}

		s.KillSessions(t)
		Eventually(t, "the sessions end", func() bool { return s.Sessions(t) == 0 })
		if connects, others := s.Connects(t), other.Sessions(t); connects != 3 || others != 1 {
			t.Errorf("%d connects and %d other sessions, want 3 and 1", connects, others)
		}
	}, All...)
}

func TestTLSSocketAndLocalFilesWork(t *testing.T) {
	Each(t, func(t *testing.T, s *Server) {
		cfg := s.Config()
		cfg.TLS = s.TLSConfig()
		connector, err := mysql.NewConnector(cfg)
		must(t, err)
		secure := sql.OpenDB(connector)
		defer secure.Close()

		s.Exec(t, "CREATE TABLE n (n INT)")
		mysql.RegisterReaderHandler(t.Name(), func() io.Reader { return strings.NewReader("1\n2\n") })
		_, err = secure.Exec("LOAD DATA LOCAL INFILE 'Reader::" + t.Name() + "' INTO TABLE n")
		must(t, err)

		local, err := sql.Open("mysql", s.SocketDSN())
		must(t, err)
		defer local.Close()
		if got := text(t, local, "SELECT SUM(n) FROM n"); got != "3" {
			t.Errorf("sum %s, want 3", got)
		}
	}, All...)
}

func TestDedicatedServerKeepsItsAddressDataAndFlags(t *testing.T) {
	EachFlavour(t, func(t *testing.T, f Flavour) {
		s := Dedicated(t, f, "--max-connections=42")
		s.Exec(t, "CREATE TABLE n SELECT 7 AS n")
		for _, halt := range []func() error{s.Kill, s.Stop} {
			must(t, halt())
			if s.Admin.Ping() == nil {
				t.Fatal("the server still answers")
			}
			must(t, s.Start())
			if got := text(t, s.Open(t, "mysql"), "SELECT CONCAT(n, ' ', @@max_connections) FROM n"); got != "7 42" {
				t.Errorf("got %q", got)
			}
		}
	})
}

func TestSharedServerCannotBeStopped(t *testing.T) {
	Each(t, func(t *testing.T, s *Server) {
		for _, err := range []error{s.Stop(), s.Kill(), s.Close()} {
			if !errors.Is(err, errShared) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestReplicaFollowsAndRefusesWrites(t *testing.T) {
	EachFlavour(t, func(t *testing.T, f Flavour) {
		primary, replica := Replicated(t, f)
		primary.Exec(t, "CREATE TABLE n SELECT 7 AS n")
		replica.CatchUp(t, primary)
		db, err := sql.Open("mysql", primary.DSNVia(replica.Addr))
		must(t, err)
		defer db.Close()
		if got := text(t, db, "SELECT n FROM n"); got != "7" {
			t.Errorf("got %s", got)
		}
		if _, err := db.Exec("DELETE FROM n"); !errors.Is(err, &mysql.MySQLError{Number: 1290}) {
			t.Errorf("a write gave %v", err)
		}
	})
}

func TestBadFlagFailsWithTheServersWords(t *testing.T) {
	EachFlavour(t, func(t *testing.T, f Flavour) {
		_, err := Start(t.Context(), f, Options{Flags: []string{"--no-such-flag"}})
		if err == nil || !strings.Contains(err.Error(), "no-such-flag") {
			t.Errorf("got %v", err)
		}
	})
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	container, err := useContainer(Options{})
	must(t, err)
	EachFlavour(t, func(t *testing.T, f Flavour) {
		var opts Options
		if !container {
			opts.Dir = t.TempDir()
		}
		s, err := Start(t.Context(), f, opts)
		must(t, err)
		if !container && (!strings.HasPrefix(s.DataDir, opts.Dir) || !exists(s.DataDir)) {
			t.Errorf("the data is in %s, not under %s", s.DataDir, opts.Dir)
		}
		must(t, s.Close())
		if listening(s.Addr) || exists(s.DataDir) || exists(s.Socket) {
			t.Error("the server or its files are still there")
		}
	})
}

func TestServerEndsWithAKilledTestBinary(t *testing.T) {
	const childFlavour = "DBTEST_CHILD"
	if f := os.Getenv(childFlavour); f != "" {
		s := Dedicated(t, Flavour(f))
		fmt.Println(s.Addr, s.DataDir, filepath.Dir(s.Socket))
		_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed
		return
	}
	test := t.Name()
	EachFlavour(t, func(t *testing.T, f Flavour) {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+test+"$")
		child.Env = append(os.Environ(), childFlavour+"="+string(f))
		_, err := child.StdinPipe()
		must(t, err)
		output, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		var addr, dataDir, socketDir string
		_, err = fmt.Fscanln(bufio.NewReader(output), &addr, &dataDir, &socketDir)
		must(t, err)
		defer os.Remove(socketDir) // a container cannot remove its own mount

		if !listening(addr) {
			t.Fatal("no server at", addr)
		}
		must(t, child.Process.Kill())
		_ = child.Wait() // reports the kill
		Eventually(t, "the server and its data go", func() bool { return !exists(dataDir) && !listening(addr) })
	})
}

func TestFlavourListNarrowsAndRejectsTypos(t *testing.T) {
	got, err := narrow([]Flavour{MySQL8, MariaDB}, "mariadb, mysql9")
	if err != nil || !slices.Equal(got, []Flavour{MariaDB}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := narrow(All, "maria"); err == nil {
		t.Error("a mistyped flavour was accepted")
	}
}
