//go:build authselect

// Package authselect runs "keytempo setup" against the real authselect, in a
// copy of a Debian root directory. It needs root, for chroot.
package authselect

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	programPath = flag.String("program", "../../build/keytempo", "the keytempo program to test")
	suites      = flag.String("suites", "trixie", "Debian suites, or absolute paths of root directories, separated by spaces")
)

func TestAuthselect(t *testing.T) {
	for suite := range strings.FieldsSeq(*suites) {
		t.Run(filepath.Base(suite), func(t *testing.T) {
			cachedRoot := getRoot(t, suite)
			_, err := os.Stat(filepath.Join(cachedRoot, "usr/share/authselect/default/sssd/switchable-auth"))
			hasSwitchable := err == nil
			testscript.Run(t, testscript.Params{
				Dir:       "testdata",
				Setup:     func(env *testscript.Env) error { return copyRoot(cachedRoot, filepath.Join(env.WorkDir, "root")) },
				Condition: func(name string) (bool, error) { return name == "switchable" && hasSwitchable, nil },
			})
		})
	}
}

func getRoot(t *testing.T, suite string) string {
	if filepath.IsAbs(suite) {
		return suite
	}
	command := exec.Command("./build-root", suite)
	command.Stderr = os.Stderr
	path, err := command.Output()
	if err != nil {
		t.Fatalf("build-root %s: %v", suite, err)
	}
	return strings.TrimSpace(string(path))
}

// copyRoot merges cachedRoot and the program into root, which holds the script's own files.
func copyRoot(cachedRoot, root string) error {
	const script = `mkdir -p "$2" && cp -a "$1/." "$2" && cp "$3" "$2/usr/bin/keytempo" &&
		cd "$2" && mkdir -p etc/pam.d etc/authselect/custom var/lib/authselect`
	if output, err := exec.Command("sh", "-c", script, "sh", cachedRoot, root, *programPath).CombinedOutput(); err != nil {
		return fmt.Errorf("copy %s to %s: %w: %s", cachedRoot, root, err, output)
	}
	return nil
}
