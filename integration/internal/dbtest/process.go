package dbtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

func (in *instance) superviseProcess(ctx context.Context, parent string, env map[string]string, flags []string) error {
	program, err := findProgram(ctx, in.Flavour)
	if err != nil {
		return err
	}
	port, err := FreePort()
	if err != nil {
		return err
	}
	if parent == "" {
		parent = fastDir()
	}
	if parent, err = filepath.Abs(parent); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "dbtest-")
	if err != nil {
		return err
	}
	if in.Socket, err = newSocketPath(); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	in.Addr = fmt.Sprint("127.0.0.1:", port)
	in.peerAddr = in.Addr
	in.DataDir = filepath.Join(dir, "data")

	flags = append([]string{"--bind-address=127.0.0.1", fmt.Sprint("--port=", port)}, flags...)
	// The supervisor outlives ctx, and has its own process group so that it can clean up
	// after a signal to ours.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", shellArgs(flags)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "PROGRAM="+program, "DIR="+dir, "SOCKET="+in.Socket,
		"TEMPLATES="+filepath.Join(checkout(), ".cache", "templates"))
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	in.supervisor = &supervisor{
		input:  input,
		output: bufio.NewScanner(output),
		close:  sync.OnceValue(func() error { return errors.Join(input.Close(), cmd.Wait()) }),
	}
	return cmd.Start()
}

// findProgram returns the path of a server program, which it may have to install.
func findProgram(ctx context.Context, f Flavour) (string, error) {
	script, err := os.Open(filepath.Join(checkout(), "scripts", "find-server.sh"))
	if err != nil {
		return "", err
	}
	defer script.Close()
	// Test binaries run side by side, and only one of them should install.
	if err := syscall.Flock(int(script.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	var advice strings.Builder
	cmd := exec.CommandContext(ctx, "sh", script.Name(), string(f))
	cmd.Stderr = &advice
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s (%w)", strings.TrimSpace(advice.String()), err)
	}
	return strings.TrimSpace(string(path)), nil
}

// checkout returns the root of the repository.
func checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// fastDir returns a tmpfs with room for several servers, or else the temporary folder.
func fastDir() string {
	const tmpfs, room = "/dev/shm", 2 << 30
	var fs syscall.Statfs_t
	if syscall.Statfs(tmpfs, &fs) == nil && fs.Bavail*uint64(fs.Bsize) >= room {
		return tmpfs
	}
	return os.TempDir()
}

// newSocketPath returns a path in a new folder. It is under /tmp because a socket's path
// has room for only about 100 bytes.
func newSocketPath() (string, error) {
	dir, err := os.MkdirTemp("/tmp", "dbtest-")
	return filepath.Join(dir, "socket"), err
}

// FreePort returns a loopback port that nothing listens on. It lies below the range from
// which the system picks ports, so it stays free while its server is down.
func FreePort() (int, error) {
	var err error
	for range 100 {
		port := 12000 + rand.IntN(20000)
		var l net.Listener
		if l, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, l.Close()
		}
	}
	return 0, err
}
