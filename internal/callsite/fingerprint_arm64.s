//go:build gc && !purego

#include "textflag.h"

// func fingerprint(frames int) uint64
TEXT ·fingerprint(SB), NOSPLIT|NOFRAME, $0-16
	MOVD	frames+0(FP), R1
	LDP	0(g), (R2, R3)	// the goroutine starts with its stack's bounds
	MOVD	$0x9e3779b97f4a7c15, R4
	MOVD	R29, R5
	MOVD	ZR, R0
next:
	CMP	R2, R5
	BLO	done
	CMP	R3, R5
	BHS	done
	MOVD	8(R5), R6	// this frame's return address
	EOR	R6, R0
	MUL	R4, R0
	ROR	$29, R0
	MOVD	0(R5), R5	// its caller's frame
	SUBS	$1, R1
	BNE	next
done:
	MOVD	R0, ret+8(FP)
	RET
