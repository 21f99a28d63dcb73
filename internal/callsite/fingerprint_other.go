//go:build !((amd64 || arm64) && gc) || purego

package callsite

import (
	"hash/maphash"
	"runtime"
)

var seed = maphash.MakeSeed()

// fingerprint hashes the return addresses of the nearest frames.
func fingerprint(frames int) uint64 {
	var pcs [2 * maxFrames]uintptr
	runtime.Callers(2, pcs[:frames])
	return maphash.Comparable(seed, pcs)
}
