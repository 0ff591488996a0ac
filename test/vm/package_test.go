//go:build vm

package vm

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"keytempo/test/typist"
)

// TestPackageLifeCycle has alice follow the README at the console, from the deb
// to its purge. Her typing is synthetic.
func TestPackageLifeCycle(t *testing.T) {
	alice, synthetic := typist.NewSynthetic(1, len(password)), &typists{currentPassword: password}
	for range 200 {
		synthetic.genuine = append(synthetic.genuine, alice.NextSample())
	}
	s := scenario{bootMachine(t, machineOptions{}), synthetic}
	s.addAccounts()

	// Each step ends with a new login, and the next begins with sudo's prompt.
	for _, current := range []step{
		{"install", scenario.installDeb},
		{"setup", scenario.runSetup},
		{"enroll", scenario.runEnroll},
		{"enforce", func(s scenario) {
			s.runEnforce()
			s.assertMismatchAndClear(s.runSudo(buildFastScript(password)))
		}},
		{"upgrade", scenario.upgradeDeb},
		{"remove", scenario.removeDeb},
		{"purge", scenario.purgeDeb},
	} {
		s.runSteps([]step{{current.name, func(s scenario) {
			current.test(s)
			s.assertGenuineAdmitted(s.logInAsAlice)
		}}})
	}
	s.assertGenuineAdmitted(s.runSudo)
}

const (
	commandFinished = `status=\d+\n` + shellPrompt
	aptInstall      = "sudo apt install ./dist/libpam-keytempo_*_amd64.deb"
	stockPAM        = "diff -r /root/pam.d /etc/pam.d"
	daemonPID       = "systemctl show -P MainPID keytempod"
)

// startReadmeCommand types one of the README's commands, and the password that sudo asks for.
func (s scenario) startReadmeCommand(command string) {
	s.Helper()
	readme, err := os.ReadFile("../../README.md")
	s.requireNoError(err)
	if !strings.Contains(string(readme), "    "+command) {
		s.Fatalf("the README does not say %q", command)
	}
	s.typeCommand("sudo -k; " + command + "; echo status=$?")
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		prompt := s.waitForScreen(sudoPrompt)
		s.typeKeys(keys)
		return strings.Count(s.waitForScreenChange(prompt, "."), sudoRefused) <= strings.Count(prompt, sudoRefused)
	})
}

func (s scenario) answerPrompt(question, reply string) {
	s.Helper()
	s.waitForScreen(question)
	s.typeKeys(buildFastScript(reply))
}

func (s scenario) assertCommandSucceeded() {
	s.Helper()
	if screen := s.waitForScreen(commandFinished); !strings.Contains(screen, "status=0\n") {
		s.Fatalf("the command failed:\n%s", screen)
	}
}

func (s scenario) installDeb() {
	s.runScript("cp -r /etc/pam.d /root/pam.d; mkdir /home/alice/dist; cp /opt/1/*.deb /home/alice/dist")
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.startReadmeCommand(aptInstall)
	s.assertCommandSucceeded()
	s.runScript(stockPAM + "; systemctl is-enabled keytempod; systemctl is-active keytempod")
}

func (s scenario) runSetup() {
	s.startReadmeCommand("sudo keytempo setup")
	s.answerPrompt(`change\? \[y/N\]$`, "y")
	s.answerPrompt(`microphone\? \[y/N\]$`, "n")
	s.assertCommandSucceeded()
	s.runScript("grep pam_keytempo.so /etc/pam.d/common-auth")
}

func (s scenario) runEnroll() {
	s.startReadmeCommand("sudo keytempo enroll")
	s.Logf("enroll took %d synthetic typings", s.answerEnrollPrompts())
}

// answerEnrollPrompts types at each prompt until enroll succeeds, and returns the number of typings.
func (s scenario) answerEnrollPrompts() int {
	s.Helper()
	const maxTypings = 60
	screen := s.waitForScreen(`Password:$|` + commandFinished)
	typingCount := 0
	for ; strings.HasSuffix(screen, "Password:"); typingCount++ {
		if typingCount == maxTypings {
			s.Fatalf("not settled after %d typings:\n%s", maxTypings, screen)
		}
		s.typeKeys(s.nextGenuineScript(s.currentPassword))
		screen = s.waitForScreenChange(screen, `Password:$|`+commandFinished)
	}
	s.assertCommandSucceeded()
	return typingCount
}

// runEnforce expects no question if alice has an authenticator, and otherwise declines one.
func (s scenario) runEnforce() {
	s.startReadmeCommand("sudo keytempo enforce alice")
	afterCodes := commandFinished
	if s.totpSecret == "" {
		s.answerPrompt(`Set one up now\? \[y/N\]$`, "n")
		afterCodes = `not spent\):$`
	}
	screen := s.waitForScreen(afterCodes)
	if s.codes = regexp.MustCompile(`(?m)^\w{4}(-\w{4}){3}$`).FindAllString(screen, -1); len(s.codes) != 10 {
		s.Fatalf("the screen has %d recovery codes, expected 10:\n%s", len(s.codes), screen)
	}
	if s.totpSecret == "" {
		s.typeKeys(buildFastScript(s.codes[0]))
	}
	s.assertCommandSucceeded()
	s.assertEnforced()
}

func (s scenario) upgradeDeb() {
	s.runScript("rm /home/alice/dist/*; cp /opt/2/*.deb /home/alice/dist; echo 'relearn_days = 7' >>/etc/security/keytempo.toml")
	const kept = "cat /etc/security/keytempo.toml /etc/pam.d/common-*"
	files, pid, before := s.runScript(kept), s.runScript(daemonPID), s.getStatus("alice")
	s.startReadmeCommand(aptInstall)
	s.assertCommandSucceeded()
	s.runScript("dpkg-query -W libpam-keytempo | grep -- '-2$'; systemctl is-active keytempod")
	if s.runScript(daemonPID) == pid {
		s.Error("the daemon was not restarted")
	}
	if got := s.runScript(kept); got != files {
		s.Errorf("the settings or the stacks became:\n%s", got)
	}
	if after := s.getStatus("alice"); after.State != "enforcing" || after.Samples < before.Samples {
		s.Errorf("the upgrade changed %+v to %+v", before, after)
	}
	s.assertCodeCount()
	s.assertMismatchAndClear(s.runSudo(buildFastScript(password)))
}

// removeDeb is done with alice still enforced, when a line left behind would matter.
func (s scenario) removeDeb() {
	s.startReadmeCommand("sudo apt remove libpam-keytempo")
	s.answerPrompt(`\[Y/n\]$`, "y")
	s.assertCommandSucceeded()
	s.runScript(stockPAM + `
		test -z "$(pgrep -x keytempod)"
		test -s /var/lib/keytempo/accounts/*-alice/profile
		test -e /var/lib/keytempo-enforced/*-alice
		grep '^relearn_days' /etc/security/keytempo.toml`)
}

func (s scenario) purgeDeb() {
	s.startReadmeCommand("sudo apt purge libpam-keytempo")
	s.answerPrompt(`\[Y/n\]$`, "y")
	s.assertCommandSucceeded()
	s.runScript(stockPAM)
	if left := s.runScript("find /etc /var/lib /usr/bin /usr/sbin /usr/lib/*/security -name '*keytempo*'"); left != "" {
		s.Errorf("the purge left:\n%s", left)
	}
}
