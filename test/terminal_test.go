package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// openTerminal returns both ends of a pseudo-terminal.
func (f *fixture) openTerminal() (master, slave *os.File) {
	f.t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	f.requireNoError(err)
	f.requireNoError(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	f.requireNoError(err)
	slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	f.requireNoError(err)
	master = os.NewFile(uintptr(fd), "terminal")
	f.requireNoError(master.SetDeadline(time.Now().Add(2 * time.Minute)))
	f.t.Cleanup(func() { _, _ = master.Close(), slave.Close() })
	return master, slave
}

func TestEnrollDisablesEchoAndRestoresItOnInterrupt(t *testing.T) {
	f := newFixture(t)
	master, slave := f.openTerminal()
	c := f.NewCommand("keytempo", "enroll", "alice", "--pam-dir", f.Path("pam.d"))
	c.Stdin, c.Stdout, c.Stderr, c.SysProcAttr.Setctty = slave, slave, slave, true
	c.Env = append(c.Env, "TERM=linux", "NO_COLOR=")
	f.requireNoError(c.Start())
	d := &cliSession{fixture: f, input: master, output: bufio.NewReader(master)}
	d.answerPrompt(passwordPrompt, password, f.nextGenuineScript())
	d.answerPrompt(passwordPrompt, password, nil)
	if !d.waitForPrompt(passwordPrompt) {
		t.Fatalf("unexpected output %q", d.transcript)
	}
	_, err := io.WriteString(master, "\x03")
	f.requireNoError(err)
	_ = c.Wait()

	if transcript := string(d.transcript); strings.Contains(transcript, password) || !strings.Contains(transcript, "1 learned") || !strings.Contains(transcript, "\x1b[33mnot learned") {
		t.Errorf("unexpected output %q", transcript)
	}
	modes, err := unix.IoctlGetTermios(int(slave.Fd()), unix.TCGETS)
	f.requireNoError(err)
	if status := c.ProcessState.ExitCode(); status != 130 || modes.Lflag&unix.ECHO == 0 {
		t.Errorf("exit status is %d and local modes are %#x, expected 130 and ECHO", status, modes.Lflag)
	}
}

func TestUnprivilegedUserCanReadOnlyOwnStatus(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can run a program as someone else")
	}
	const nobodyUID = 65534 // exists on the host, so the bus can authenticate it
	f := newFixture(t)
	f.requireNoError(f.SetUser("bob", nobodyUID, "x"))
	f.requireNoError(os.Link(filepath.Join(buildDir, "keytempo"), f.Path("keytempo")))
	for _, path := range []string{f.Dir, f.Path("keytempo"), f.Path("passwd"), f.Path("group")} {
		f.requireNoError(os.Chmod(path, 0o755))
	}
	for args, expected := range map[string]int{"status bob": 0, "status alice": 4, "status --all": 4, "report bob": 4, "enroll bob": 4, "forget bob --yes": 4} {
		c := f.NewCommand("keytempo", strings.Fields(args)...)
		c.Path, c.Dir, c.SysProcAttr.Credential = f.Path("keytempo"), f.Dir, &syscall.Credential{Uid: nobodyUID, Gid: nobodyUID}
		if output, err := c.CombinedOutput(); c.ProcessState.ExitCode() != expected {
			t.Errorf("%s: %v\n%s", args, err, output)
		}
	}
}
