package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestEvalProgramLookupOrder(t *testing.T) {
	ownDirectory, pathDirectory := t.TempDir(), t.TempDir()
	executable := filepath.Join(ownDirectory, "keytempo")
	t.Setenv("PATH", pathDirectory)
	if path, err := findEvalProgram(executable); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("not installed: got %q and %v", path, err)
	}
	for _, directory := range []string{pathDirectory, ownDirectory} {
		expected := filepath.Join(directory, evalProgram)
		if err := os.WriteFile(expected, nil, 0o700); err != nil { //nolint:gosec // it must be executable
			t.Fatal(err)
		}
		if path, err := findEvalProgram(executable); path != expected || err != nil {
			t.Errorf("got %q and %v, expected %q", path, err, expected)
		}
	}
}

// keytempo runs under sudo, so it links only what its own commands need.
func TestForbiddenDependencies(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(output), "keytempo/daemon/api\n") {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	for dependency := range strings.FieldsSeq(string(output)) {
		for _, forbidden := range []string{
			"gonum.org/v1/plot", "image", "golang.org/x/image", "keytempo/eval/report", "github.com/spf13/cobra/doc",
			"github.com/jfreymuth/pulse", "keytempo/audio", "keytempo/daemon/bus",
		} {
			if strings.HasPrefix(dependency+"/", forbidden+"/") {
				t.Errorf("keytempo links %s", dependency)
			}
		}
	}
}
