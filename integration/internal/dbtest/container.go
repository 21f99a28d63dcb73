package dbtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

const (
	containerPort = "3306/tcp"
	// templateVolume keeps initialised data folders between runs.
	templateVolume = "pooledmysql-dbtest"
)

// engineHealth reports why no Docker engine answers, or nil.
var engineHealth = sync.OnceValue(func() (err error) {
	// testcontainers panics when it finds no engine.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	log.SetDefault(log.NewNoopLogger())
	// Our containers remove themselves, so the reaper would be one more image for nothing.
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return err
	}
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		return err
	}
	defer provider.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return provider.Health(ctx)
})

// superviseInContainer runs the supervisor in place of the image's entrypoint. The container
// then keeps its address and data while the server restarts, and ends with our connection to it.
func (in *instance) superviseInContainer(ctx context.Context, env map[string]string, flags []string) (err error) {
	env["PROGRAM"], env["DIR"] = in.Flavour.program(), "/dbtest/server"
	env["TEMPLATES"], env["SOCKET"] = "/templates", "/socket/socket"
	in.DataDir = env["DIR"] + "/data"
	binds := []string{templateVolume + ":/templates"}
	tmpfs := map[string]string{"/dbtest": ""}
	if runtime.GOOS == "linux" {
		if in.Socket, err = newSocketPath(); err != nil {
			return err
		}
		binds = append(binds, filepath.Dir(in.Socket)+":/socket:z")
	} else {
		tmpfs["/socket"] = "" // a socket cannot cross from the engine's virtual machine
	}

	c, err := testcontainers.Run(ctx, in.Flavour.image(),
		testcontainers.WithNoStart(),
		testcontainers.WithEntrypoint("sh"),
		testcontainers.WithCmd(shellArgs(flags)...),
		testcontainers.WithEnv(env),
		testcontainers.WithExposedPorts(containerPort),
		testcontainers.WithConfigModifier(func(c *container.Config) {
			c.AttachStdin, c.OpenStdin, c.StdinOnce = true, true, true
		}),
		testcontainers.WithHostConfigModifier(func(h *container.HostConfig) {
			h.AutoRemove, h.Binds, h.Tmpfs = true, binds, tmpfs
			h.PortBindings = network.PortMap{
				network.MustParsePort(containerPort): {{HostIP: netip.MustParseAddr("127.0.0.1")}},
			}
		}),
	)
	if err == nil {
		err = in.attach(ctx, c)
	}
	if err != nil {
		return errors.Join(err, testcontainers.TerminateContainer(c), in.removeSocketDir())
	}
	return nil
}

// attach starts c with its input and output connected to in.supervisor.
func (in *instance) attach(ctx context.Context, c *testcontainers.DockerContainer) error {
	engine, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err != nil {
		return err
	}
	stream, err := engine.ContainerAttach(context.WithoutCancel(ctx), c.ID,
		client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true})
	if err != nil {
		return errors.Join(err, engine.Close())
	}
	output, demuxed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demuxed, demuxed, stream.Reader)
		demuxed.CloseWithError(err)
	}()
	in.supervisor = &supervisor{
		input:  stream.Conn,
		output: bufio.NewScanner(output),
		close: sync.OnceValue(func() error {
			removed := engine.ContainerWait(context.WithoutCancel(ctx), c.ID,
				client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
			stream.Close()
			var err error
			select {
			case <-removed.Result:
			case err = <-removed.Error:
			}
			return errors.Join(err, output.Close(), engine.Close(), in.removeSocketDir())
		}),
	}

	if err := c.Start(ctx); err != nil {
		return err
	}
	port, err := c.MappedPort(ctx, containerPort)
	if err != nil {
		return err
	}
	ip, err := c.ContainerIP(ctx)
	in.Addr, in.peerAddr = net.JoinHostPort("127.0.0.1", port.Port()), net.JoinHostPort(ip, "3306")
	return err
}

func (in *instance) removeSocketDir() error {
	if in.Socket == "" {
		return nil
	}
	return os.RemoveAll(filepath.Dir(in.Socket))
}
