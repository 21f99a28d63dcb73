package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
)

// A colour is the parameter of an ANSI escape sequence.
type colour string

const (
	bold   colour = "1"
	dim    colour = "2"
	green  colour = "32"
	yellow colour = "33"
)

// A screen prints lines of up to 80 columns, in colour on a terminal.
type screen struct {
	w        io.Writer
	coloured bool
}

func newScreen(f *os.File) screen {
	info, err := f.Stat()
	terminal := err == nil && info.Mode()&os.ModeCharDevice != 0
	return screen{f, terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s screen) printf(format string, args ...any) { fmt.Fprintf(s.w, format, args...) }

func (s screen) heading(format string, args ...any) {
	s.printf("\n%s\n", s.paint(bold, fmt.Sprintf(format, args...)))
}

func (s screen) note(format string, args ...any) {
	s.printf("%s\n", s.paint(dim, fmt.Sprintf(format, args...)))
}

// bar fills a share of width columns. Any share above zero shows.
func (s screen) bar(c colour, share float64, width int) string {
	eighths := int(math.Ceil(min(share, 1) * float64(8*width)))
	bar := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
	return s.paint(c, fmt.Sprintf("%-*s", width, bar))
}

func (s screen) paint(c colour, text string) string {
	if !s.coloured {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}
