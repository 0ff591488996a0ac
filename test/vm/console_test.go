//go:build vm

package vm

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"keytempo/evdev"
	"keytempo/test/typist"
	"keytempo/test/vm/guest"
)

// typeKeys types a script on the emulated keyboard, in real time. QEMU numbers the
// main keys as evdev does.
func (m machine) typeKeys(script typist.Script) {
	m.Helper()
	start := time.Now()
	for _, event := range script {
		time.Sleep(time.Until(start.Add(event.Offset)))
		m.sendKey(event.Key, event.Down)
	}
}

func (m machine) sendKey(key evdev.Key, down bool) {
	m.Helper()
	m.runMonitorCommand(fmt.Sprintf(`{"execute":"input-send-event","arguments":{"events":`+
		`[{"type":"key","data":{"down":%t,"key":{"type":"number","data":%d}}}]}}`, down, key))
}

// typeChord presses a key while a modifier is held.
func (m machine) typeChord(modifier, key evdev.Key) {
	m.Helper()
	const step = 30 * time.Millisecond
	m.typeKeys(typist.Script{{Key: modifier, Down: true}, {Offset: step, Key: key, Down: true}, {Offset: 2 * step, Key: key}, {Offset: 3 * step, Key: modifier}})
}

// typeControl presses Ctrl and a letter.
func (m machine) typeControl(letter string) {
	m.Helper()
	m.typeChord(evdev.KeyLeftCtrl, typist.LookupKeys(letter)[0])
}

// buildFastScript returns text and Enter with 40 ms between keys.
func buildFastScript(text string) typist.Script {
	return typist.BuildSteadyScript(text, 40*time.Millisecond)
}

// screenTimeout bounds a wait for the screen. A test with slow commands raises it.
var screenTimeout = vmTimeout / 3

// waitForScreen returns tty1's screen once it matches.
func (m machine) waitForScreen(pattern string) string {
	m.Helper()
	return m.waitForScreenChange("", pattern)
}

// waitForScreenChange is waitForScreen for a pattern that the old screen matches too.
func (m machine) waitForScreenChange(old, pattern string) string {
	m.Helper()
	expected := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(screenTimeout); ; time.Sleep(50 * time.Millisecond) {
		screen := string(m.sendRequest(guest.Request{}).Output)
		if screen != old && expected.MatchString(screen) {
			return screen
		}
		if time.Now().After(deadline) {
			m.Fatalf("the screen never matched %q:\n%s", pattern, screen)
		}
	}
}

const (
	// The accounts' .profile sets this prompt.
	shellPrompt  = `ready>$`
	sudoPrompt   = `password for \w+:$`
	loginRefused = "Login incorrect"
	sudoRefused  = "Sorry, try again"
)

// logOut ends whatever is on tty1.
func (m machine) logOut() {
	m.Helper()
	// Stopped processes cannot write to the cleared screen. systemd then starts a new getty.
	m.runScript(`until pids=$(pgrep -t tty1); do sleep 0.1; done
		kill -STOP $pids || true
		printf '\033c' >/dev/tty1
		kill -KILL $pids || true`)
	m.waitForScreen(`login:$`)
}

// openLoginPrompt gets as far as the password prompt.
func (m machine) openLoginPrompt(user string) {
	m.Helper()
	m.logOut()
	m.typeKeys(buildFastScript(user))
	m.waitForScreen(`Password:$`)
}

// waitForLoginResult waits for the outcome of a login.
func (m machine) waitForLoginResult() bool {
	m.Helper()
	return !strings.Contains(m.waitForScreen(shellPrompt+"|"+loginRefused), loginRefused)
}

func (m machine) logIn(user string, keys typist.Script) bool {
	m.Helper()
	m.openLoginPrompt(user)
	m.typeKeys(keys)
	return m.waitForLoginResult()
}

// typeCommand types a command at the shell, on a cleared screen.
func (m machine) typeCommand(text string) {
	m.Helper()
	m.typeControl("l")
	m.waitForScreen(`^` + shellPrompt)
	m.typeKeys(buildFastScript(text))
}

func (m machine) openSudoPrompt() {
	m.Helper()
	m.typeCommand("sudo -k whoami")
	m.waitForScreen(sudoPrompt)
}

// waitForSudoResult waits for the outcome of sudo, and leaves the shell ready.
func (m machine) waitForSudoResult() bool {
	m.Helper()
	if !strings.Contains(m.waitForScreen(`\nroot\n`+shellPrompt+`|`+sudoRefused+`(?s:.*)`+sudoPrompt), sudoRefused) {
		return true
	}
	m.typeControl("c")
	m.waitForScreen(shellPrompt)
	return false
}

func (m machine) runSudo(keys typist.Script) bool {
	m.Helper()
	m.openSudoPrompt()
	m.typeKeys(keys)
	return m.waitForSudoResult()
}
