package test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

// TestCLI runs the scripts on one fixture, in which alice's profile is settled and bob and root
// have never logged in.
func TestCLI(t *testing.T) {
	f := newSettledFixture(t)
	f.requireNoError(f.SetUser("bob", 4002, "x"))
	f.requireNoError(f.SetUser("root", 0, "x"))
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, f.Environment()...)
			env.Setenv("PATH", buildDir+":"+env.Getenv("PATH"))
			project, err := filepath.Abs(sourceDir)
			env.Setenv("SOURCE", project)
			return err
		},
	})
}

func TestEnforceRequiresCodeConfirmation(t *testing.T) {
	f := newSettledFixture(t)
	c := f.NewCommand("keytempo", "enforce", "alice")
	input, err := c.StdinPipe()
	f.requireNoError(err)
	output, err := c.StdoutPipe()
	f.requireNoError(err)
	f.requireNoError(c.Start())
	code, err := bufio.NewReader(output).ReadString('\n')
	f.requireNoError(err)
	if state := f.getStatus().State; state != policy.Watching {
		t.Fatalf("state is %s before a code was confirmed, expected watching", state)
	}
	_, err = fmt.Fprint(input, "a typo\n", strings.ToUpper(code))
	f.requireNoError(errors.Join(err, c.Wait()))
	f.recoveryCodes = []string{strings.TrimSpace(code)}
	f.expectImpostorRejected()
	f.redeemRecoveryCode(nil)
}

func TestEnforceWarnsIfRootHasNoPassword(t *testing.T) {
	f := newSettledFixture(t)
	f.requireNoError(f.SetUser("root", 0, ""))
	f.requireNoError(os.WriteFile(f.Path("group"), []byte("wheel:x:10:root,alice\n"), 0o600))
	if _, stderr, _ := f.RunCLI("", "enforce", "alice", "--pam-dir", f.Path("pam.d")); !strings.Contains(stderr, "a rescue system") {
		t.Errorf("no warning in:\n%s", stderr)
	}
}

func TestDemo(t *testing.T) {
	for name, corpus := range map[string]func(*testing.T) string{
		"synthetic": func(*testing.T) string { return "" },
		"recorded":  func(t *testing.T) string { return harness.RequireDataset(t, sourceDir, "greyc-login.jsonl") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := exec.Command(filepath.Join(buildDir, "demo"), "-build", buildDir, "-source", sourceDir, "-corpus", corpus(t))
			output, err := c.CombinedOutput()
			if err != nil || !strings.Contains(string(output), "typists are "+name) || !strings.Contains(string(output), "9 left") {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestInstallHonoursDESTDIRAndPREFIX(t *testing.T) {
	t.Parallel()
	root := filepath.Join(t.TempDir(), "with space")
	files := func(target string) []string {
		c := exec.Command("make", "-s", target, "BUILD="+buildDir, "DESTDIR="+root, "PREFIX=/opt/kt")
		c.Dir = sourceDir
		if output, err := c.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		list, err := exec.Command("find", root, "-type", "f", "-printf", `/%P\n`).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(string(list))
	}
	installed := files("install")
	for _, path := range installed {
		if !strings.HasPrefix(path, "/opt/kt/") {
			t.Errorf("%s is outside PREFIX", path)
		}
	}
	for _, expected := range []string{
		"/bin/keytempo", "/bin/keytempo-eval", "/man1/keytempo-eval.1", "/sbin/keytempod", "/security/pam_keytempo.so", "/system.d/org.keytempo.Daemon1.conf",
		"/man8/keytempod.8", "/man8/pam_keytempo.8", "/examples/keytempo.toml",
	} {
		if !slices.ContainsFunc(installed, func(path string) bool { return strings.HasSuffix(path, expected) }) {
			t.Errorf("no %s among %v", expected, installed)
		}
	}
	for path, expected := range map[string]string{
		"lib/systemd/system/keytempod.service":          "ExecStart=/opt/kt/sbin/keytempod\n",
		"share/man/man1/keytempo.1":                     ".SS unenforce\n",
		"share/man/man5/keytempo.toml.5":                "relearn_days",
		"share/bash-completion/completions/keytempo":    "bash completion",
		"share/zsh/site-functions/_keytempo":            "#compdef keytempo",
		"share/fish/vendor_completions.d/keytempo.fish": "complete -c keytempo",
	} {
		if text, err := os.ReadFile(root + "/opt/kt/" + path); !strings.Contains(string(text), expected) {
			t.Errorf("%s lacks %q: %v\n%s", path, expected, err, text)
		}
	}
	if left := files("uninstall"); len(left) > 0 {
		t.Errorf("uninstall left %v", left)
	}
}
