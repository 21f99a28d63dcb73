package dbtest

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"sync"
)

//go:embed supervise.sh
var superviseScript string

// A supervisor is a running supervise.sh.
type supervisor struct {
	mu     sync.Mutex // held from a command to its answer
	input  io.Writer
	output *bufio.Scanner

	// close ends the input and waits until the server and its files are gone.
	close func() error
}

// shellArgs are the arguments that make sh supervise a server with these flags.
func shellArgs(flags []string) []string {
	return append([]string{"-c", superviseScript, "supervise"}, flags...)
}

func (s *supervisor) do(command string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := fmt.Fprintln(s.input, command); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	var output strings.Builder
	for s.output.Scan() && s.output.Text() != "failed" {
		if s.output.Text() == "ok" {
			return nil
		}
		output.WriteString("\n\t" + s.output.Text())
	}
	return fmt.Errorf("%q failed:%s", command, output.String())
}
