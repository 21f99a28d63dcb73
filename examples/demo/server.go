package main

import (
	"crypto/rand"
	"errors"
	"io"
	"net"

	sqle "github.com/dolthub/go-mysql-server"
	"github.com/dolthub/go-mysql-server/memory"
	"github.com/dolthub/go-mysql-server/server"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/analyzer"
	"github.com/dolthub/go-mysql-server/sql/variables"
	"github.com/sirupsen/logrus"
)

// embedded is a server in this process that speaks MySQL's protocol, on loopback.
type embedded struct {
	*server.Server
	dsn string
}

func startServer() (embedded, error) {
	logrus.SetOutput(io.Discard) // it logs every connection
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return embedded{}, err
	}
	databases := memory.NewDBProvider()
	vars := variables.NewEngineVariables()
	engine := sqle.New(analyzer.NewDefault(databases), &sqle.Config{EngineVariables: vars})
	// Its default would let anybody on this machine read and write our files through SQL.
	password := rand.Text()
	accounts := engine.Analyzer.Catalog.MySQLDb
	editor := accounts.Editor()
	accounts.AddSuperUser(editor, "demo", "127.0.0.1", password)
	editor.Close()

	contexts, sessions := sql.ContextFactoryWithVariables(vars), memory.NewSessionBuilderWithVariables(databases, vars)
	s, err := server.NewServer(server.Config{Listener: listener}, engine, contexts, sessions, nil)
	if err != nil {
		return embedded{}, errors.Join(err, listener.Close())
	}
	go s.Listener.Accept()
	return embedded{s, "demo:" + password + "@tcp(" + listener.Addr().String() + ")/"}, nil
}
