//go:build (amd64 || arm64) && gc && !purego

package callsite

// fingerprint hashes the return addresses of the nearest frames.
//
// runtime.Callers looks each frame up in the binary's tables, which took 8% of
// the client's time in a point read. Following the frame pointers, as the
// runtime's own tracer does, takes a few nanoseconds. It is assembly so that the
// stack cannot move meanwhile, and it reads nothing outside that stack.
func fingerprint(frames int) uint64
