package adapters_test

import (
	"bytes"
	"flag"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

var (
	recordTo   = flag.String("record", "", "write the Go API into this `folder` under testdata/released")
	recordFrom = flag.String("source", "..", "the `checkout` whose Go API is compared, or recorded")
)

// TestGoAPIStaysCompatible runs apidiff on each public package, against the types that each release exported.
func TestGoAPIStaysCompatible(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const released = "../testdata/released"
	for _, dir := range []string{"health", "lua", "adapters/argocd", "adapters/flux", "adapters/kstatus", "adapters/gitopsengine"} {
		loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: filepath.Join(*recordFrom, dir)}, ".")
		must(err)
		if len(loaded[0].Errors) > 0 {
			t.Fatal(loaded[0].Errors)
		}
		present, file := loaded[0].Types, filepath.Join("api", filepath.Base(dir)+".export")
		if *recordTo != "" {
			var data bytes.Buffer
			must(gcexportdata.Write(&data, token.NewFileSet(), present)) // an empty set keeps file names out
			must(os.MkdirAll(filepath.Join(released, *recordTo, "api"), 0o755))
			must(os.WriteFile(filepath.Join(released, *recordTo, file), data.Bytes(), 0o644))
		}

		exports, err := filepath.Glob(filepath.Join(released, "*", file))
		if err != nil || len(exports) == 0 {
			t.Fatalf("no release has %s: %v", file, err)
		}
		for _, export := range exports {
			data, err := os.ReadFile(export)
			must(err)
			old, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, present.Path())
			must(err)
			var broken strings.Builder
			must(apidiff.Changes(old, present).TextIncompatible(&broken, false))
			if broken.Len() > 0 {
				t.Errorf("%s breaks programs written against %s:\n%s", dir, export, &broken)
			}
		}
	}
}
