package test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keytempo/test/harness"
	"keytempo/test/leak"
)

func TestKeyboardIsOpenOnlyDuringPrompt(t *testing.T) {
	f := newFixture(t)
	for name, end := range map[string]func(*harness.Login){
		"a login":          func(l *harness.Login) { f.finishLogin(l, password) },
		"a wrong password": func(l *harness.Login) { f.finishLogin(l, "wrong") },
		"a cancel":         func(l *harness.Login) { f.finishLogin(l, harness.CancelAnswer) },
		"a kill":           (*harness.Login).Kill,
	} {
		if f.IsKeyboardOpen() {
			t.Fatalf("the keyboard is open before %s", name)
		}
		l := f.beginLogin()
		if !f.IsKeyboardOpen() {
			t.Fatal("the keyboard is closed during the prompt")
		}
		end(l)
		f.requireNoError(harness.WaitUntil("the keyboard to close after "+name, func() bool { return !f.IsKeyboardOpen() }))
	}

	l := f.beginLogin("-rhost", remoteHost)
	defer l.Kill()
	if f.IsKeyboardOpen() {
		t.Error("the keyboard is open during a remote prompt")
	}
}

func TestPasswordDoesNotLeakToLogBusOrStore(t *testing.T) {
	f := newFixture(t)
	capture, err := os.Create(f.Path("traffic"))
	f.requireNoError(err)
	defer capture.Close()
	monitor := exec.Command("dbus-monitor", "--binary", "--address", f.BusAddress())
	monitor.Stdout = capture
	f.requireNoError(monitor.Start())
	defer func() {
		_ = monitor.Process.Kill()
		_ = monitor.Wait()
	}()
	var traffic []byte
	waitForTraffic := func(text string) {
		f.requireNoError(harness.WaitUntil(text+" on the bus", func() bool {
			traffic, _ = os.ReadFile(f.Path("traffic"))
			return bytes.Contains(traffic, []byte(text))
		}))
	}
	waitForTraffic("NameLost") // a monitor's first message

	f.settleProfile()
	f.enforceAccount()
	f.expectImpostorRejected()
	f.runLogin(password+"x", buildSteadyScript(password+"x"))
	f.redeemRecoveryCode(f.nextGenuineScript())
	_, err = f.RunLogin(password, password, nil) // typed at the name prompt
	f.requireNoError(err)
	f.runLogin(password, f.nextGenuineScript(), "-tty", "the-last-login")
	waitForTraffic("the-last-login")
	f.requireNoError(f.StopDaemon())

	contents := map[string][]byte{"the bus": traffic, "the log": []byte(f.ReadLog())}
	f.requireNoError(filepath.WalkDir(f.Path("state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			contents[path], err = os.ReadFile(path)
		}
		return err
	}))
	if len(contents[f.accountFilePath("profile")]) == 0 || !bytes.Contains(traffic, []byte("Commit")) {
		t.Fatal("the profile is empty or no Commit was captured, so the search would be vacuous")
	}
	for location, data := range contents {
		if encoding := leak.FindPassword(data, password); encoding != "" {
			t.Errorf("%s holds the password as %s", location, encoding)
		}
		if location != "the bus" && bytes.Contains(data, []byte(f.recoveryCodes[0][:9])) {
			t.Errorf("%s holds a recovery code", location)
		}
	}
}

func TestStorePermissionsAllowOnlyMarkerLookup(t *testing.T) {
	f := newEnforcedFixture(t)
	for path, expected := range map[string]fs.FileMode{
		f.Path("state"):                  0o711,
		f.Path("state", "enforced"):      0o711,
		f.Path("state", "accounts"):      0o700,
		f.accountFilePath("profile"):     0o600,
		f.accountFilePath("record.json"): 0o600,
	} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != expected {
			t.Errorf("%s is %v, %v; expected mode %v", path, info, err, expected)
		}
	}
}

func TestCallerTextIsEscapedInLog(t *testing.T) {
	f := newFixture(t)
	f.runLogin(password, nil, "-tty", "tty1\nmsg=forged \x1b[2J")
	if log := f.ReadLog(); !strings.Contains(log, "forged") || strings.Contains(log, "\nmsg=forged") || strings.Contains(log, "\x1b") {
		t.Errorf("log is %q, expected the tty name with its control characters escaped", log)
	}
}
