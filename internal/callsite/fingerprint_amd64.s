//go:build gc && !purego

#include "textflag.h"

// func fingerprint(frames int) uint64
TEXT ·fingerprint(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ	frames+0(FP), CX
	MOVQ	(TLS), DX	// the goroutine, which starts with its stack's bounds
	MOVQ	$0x9e3779b97f4a7c15, R8
	MOVQ	BP, SI
	XORQ	AX, AX
next:
	CMPQ	SI, 0(DX)
	JLO	done
	CMPQ	SI, 8(DX)
	JHS	done
	XORQ	8(SI), AX	// this frame's return address
	IMULQ	R8, AX
	RORQ	$29, AX
	MOVQ	0(SI), SI	// its caller's frame
	DECQ	CX
	JNE	next
done:
	MOVQ	AX, ret+8(FP)
	RET
