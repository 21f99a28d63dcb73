package libraries

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryGoBlockOfTheDocsIsCodeThatRuns(t *testing.T) {
	for page, sources := range map[string]string{
		"libraries.md": "*_test.go",
		"metrics.md":   "../../metrics/*/example_test.go",
	} {
		files, err := filepath.Glob(sources)
		check(t, err)
		var code string
		for _, file := range files {
			code += unindented(t, file)
		}
		blocks := regexp.MustCompile("(?s)```go(\n.*?\n)```").FindAllStringSubmatch(unindented(t, "../../docs/"+page), -1)
		if blocks == nil {
			t.Errorf("%s has no Go", page)
		}
		for _, block := range blocks {
			if !strings.Contains(code, block[1]) {
				t.Errorf("this block of %s is not in %s:%s", page, sources, block[1])
			}
		}
	}
}

func unindented(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	check(t, err)
	return regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(string(text), "")
}
