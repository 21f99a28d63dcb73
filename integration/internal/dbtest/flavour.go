package dbtest

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// A Flavour is a kind and version of server.
type Flavour string

// The flavours. Their values name subtests and are what DBTEST_FLAVOURS lists.
const (
	MySQL8  Flavour = "mysql8" // MySQL 8.4
	MySQL9  Flavour = "mysql9"
	MariaDB Flavour = "mariadb"
)

// All lists every flavour.
var All = []Flavour{MySQL8, MySQL9, MariaDB}

var officialImages = map[Flavour]string{MySQL8: "mysql:8.4", MySQL9: "mysql:9", MariaDB: "mariadb:11"}

func (f Flavour) image() string {
	if image := os.Getenv("DBTEST_IMAGE_" + strings.ToUpper(string(f))); image != "" {
		return image
	}
	return officialImages[f]
}

func (f Flavour) program() string {
	if f == MariaDB {
		return "mariadbd"
	}
	return "mysqld"
}

func (f Flavour) validate() error {
	if !slices.Contains(All, f) {
		return fmt.Errorf("unknown flavour %q: choose from %v", f, All)
	}
	return nil
}

// narrow keeps the flavours that a comma-separated list names. An empty list keeps all.
func narrow(flavours []Flavour, list string) ([]Flavour, error) {
	if list == "" {
		return flavours, nil
	}
	var kept []Flavour
	for name := range strings.SplitSeq(list, ",") {
		f := Flavour(strings.TrimSpace(name))
		if err := f.validate(); err != nil {
			return nil, fmt.Errorf("DBTEST_FLAVOURS: %w", err)
		}
		if slices.Contains(flavours, f) {
			kept = append(kept, f)
		}
	}
	return kept, nil
}
