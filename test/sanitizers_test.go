//go:build soak

package test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"keytempo/test/harness"
)

func runProgram(t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, text)
	}
	return strings.TrimSpace(string(text))
}

// The host program is C, since the sanitizer runtime must be loaded first and Go cannot fork.
func TestModuleUnderSanitizersAfterForksAndReloads(t *testing.T) {
	f := newEnforcedFixture(t)
	const sanitize = "-g -fsanitize=address,undefined -fno-sanitize-recover=all"
	dir := t.TempDir()
	runProgram(t, "make", "-s", "-C", sourceDir, "BUILD="+dir, "CFLAGS="+sanitize, dir+"/pam_keytempo.so")
	runProgram(t, "sh", "-c", `cc -Wall -Wextra -Werror `+sanitize+` -o "$0/host" testdata/host.c -lpam`, dir)
	f.requireNoError(os.Remove(f.Path("pam_keytempo.so")))
	f.requireNoError(os.Symlink(dir+"/pam_keytempo.so", f.Path("pam_keytempo.so")))
	f.requireNoError(f.WriteStack("guest", "auth KEYTEMPO\nauth required pam_permit.so"))
	f.requireNoError(f.SetUser("bob", 4002, "x"))

	runtime := runProgram(t, "cc", "-print-file-name=libasan.so")
	for _, c := range []struct{ user, entered, cycles, expected string }{
		{"bob", "x", "1000", "0 0"},
		{"alice", "a guess", "3", "6 6"},
		{"alice", password, "3", "7 7"},
		{"alice", strings.Repeat("x", 2000), "1", "7 7"},
		{"alice", password + f.recoveryCodes[0], "1", "0 6"},
	} {
		host := exec.Command(dir+"/host", f.Path("pam.d"), c.user, c.entered, c.cycles)
		host.Env = append(f.Environment(), "LD_PRELOAD="+runtime+" libnss_wrapper.so", "NSS_WRAPPER_DISABLE_DEEPBIND=1",
			"ASAN_OPTIONS=detect_leaks=1")
		if actual, err := host.CombinedOutput(); err != nil || strings.TrimSpace(string(actual)) != c.expected {
			t.Errorf("%s, %.10s: %v\n%s", c.user, c.entered, err, actual)
		}
	}
	f.requireNoError(harness.WaitUntil("the keyboard to close", func() bool { return !f.IsKeyboardOpen() }))
}
