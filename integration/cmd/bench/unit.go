package main

import (
	"math"
	"strconv"
)

// A unit says how a figure is written.
type unit int

const (
	count unit = iota
	seconds
	share
	bytes
	times
)

const blank = "–"

func (u unit) format(v float64) string {
	switch {
	case u == seconds && v == never:
		return "never"
	case math.IsNaN(v) || math.IsInf(v, 0):
		return blank
	case u == share:
		return digits(100*v) + "%"
	case u == bytes:
		return digits(v) + " B"
	case u == times:
		return strconv.FormatFloat(v, 'f', 2, 64) + "x"
	case u == count:
		return digits(v)
	}
	for _, name := range []string{"s", "ms", "µs"} {
		if v == 0 || math.Abs(v) >= 1 {
			return digits(v) + " " + name
		}
		v *= 1000
	}
	return digits(v) + " ns"
}

// digits writes v whole from 100 up, with commas, and otherwise to three digits.
func digits(v float64) string {
	if v < 0 {
		return "-" + digits(-v)
	}
	if v < 100 {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	s := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// quantity writes "1 caller" or "1,000 callers".
func quantity(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return digits(float64(n)) + " " + noun
}
