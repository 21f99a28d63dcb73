#!/bin/sh
# Runs every fuzz target of the given modules in turn, since go test takes one at a time.
#
# Usage: fuzz.sh TIME MODULE...
set -eu

time=$1
shift
for module; do
	for dir in $(cd "$module" && go list -e -f '{{.Dir}}' ./...); do
		cat "$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[[:alnum:]_]*\)(.*/\1/p' |
			while read -r target; do
				echo "$target"
				(cd "$dir" && go test -run '^$' -fuzz "^$target\$" -fuzztime "$time")
			done
	done
done
