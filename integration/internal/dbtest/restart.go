package dbtest

import (
	"context"
	"errors"
)

var errShared = errors.New("a shared server cannot be stopped: use Dedicated")

// Stop shuts a dedicated server down cleanly and waits for it to exit.
//
// While a container's server is down, the engine's port forwarder may accept a dial
// and then close it, where a process refuses it.
func (s *Server) Stop() error { return s.halt("stop") }

// Kill ends a dedicated server with SIGKILL and waits for it to exit.
func (s *Server) Kill() error { return s.halt("kill") }

// Start starts a stopped or killed server, on the same address and data, and waits
// until it answers.
func (s *Server) Start() error {
	if s.supervisor.do("alive") == nil {
		return errors.New("the server is already running")
	}
	return s.start(context.Background())
}

// Restart is Stop and then Start.
func (s *Server) Restart() error {
	if err := s.Stop(); err != nil {
		return err
	}
	return s.Start()
}

func (s *Server) halt(command string) error {
	if s.shared {
		return errShared
	}
	return s.supervisor.do(command)
}
