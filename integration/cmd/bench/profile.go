package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/pprof"
)

// A profile covers only some rounds. The runtime cannot pause one, so each of
// them is profiled by itself and the parts are merged at the end.
type profile struct {
	path   string // empty for no profile
	wanted bool   // the current round belongs in it
	parts  []string
}

func (p *profile) start() (stop func()) {
	if p.path == "" || !p.wanted {
		return func() {}
	}
	part := must(os.CreateTemp("", "bench-*.pprof"))
	p.parts = append(p.parts, part.Name())
	check(pprof.StartCPUProfile(part))
	return func() {
		pprof.StopCPUProfile()
		check(part.Close())
	}
}

func (p *profile) merge() {
	if len(p.parts) == 0 {
		return
	}
	args := append([]string{"tool", "pprof", "-proto", "-output", p.path}, p.parts...)
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		check(fmt.Errorf("merging the profiles: %w: %s", err, out))
	}
	for _, part := range p.parts {
		check(os.Remove(part))
	}
}
