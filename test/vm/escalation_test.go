//go:build vm

package vm

import (
	"regexp"
	"strings"

	"keytempo/test/typist"
)

func (s scenario) testSudoRS() { s.testEscalation("sudo-rs -k", "sudo") }

func (s scenario) testRun0() { s.testEscalation("run0 --background=", "polkit-1") }

func (s scenario) testPkexec() { s.testEscalation("pkexec", "polkit-1") }

// testEscalation checks that a command that runs another as root refuses a
// recorded impostor and admits the genuine typist, through the PAM service.
func (s scenario) testEscalation(command, service string) {
	authenticate := func(keys typist.Script) bool {
		admitted := s.runAsRoot(command, keys)
		if decision := s.getLastDecision(); decision.Service != service || decision.User != "alice" {
			s.Fatalf("the last decision is %+v, expected one for alice and the service %s", decision, service)
		}
		return admitted
	}
	s.assertImpostorRefused(authenticate)
	s.assertGenuineAdmitted(authenticate)
}

// assertImpostorRefused tries the next impostors until one is refused, because
// the detector admits a few. It fails if three in a row are admitted.
func (s scenario) assertImpostorRefused(authenticate func(typist.Script) bool) {
	s.Helper()
	for range 3 {
		impostor := s.nextImpostor()
		if !authenticate(typist.BuildScript(password, impostor.typings[0])) {
			s.assertMismatchAndClear(false)
			return
		}
		s.Logf("%s was admitted", impostor.name)
	}
	s.Fatal("three impostors in a row were admitted")
}

// runAsRoot runs whoami through command, answers one password prompt, and leaves the shell ready.
func (s scenario) runAsRoot(command string, keys typist.Script) bool {
	s.Helper()
	const passwordPrompt, retryPrompt = `Password:$`, `try again(?s:.*)Password:$`
	s.typeCommand(command + " whoami; echo status=$?")
	// polkit offers every member of the group sudo.
	screen := s.waitForScreen(passwordPrompt + `|\(1-\d\):$`)
	if choice := regexp.MustCompile(`(\d)\. +alice`).FindStringSubmatch(screen); choice != nil {
		s.typeKeys(buildFastScript(choice[1]))
		s.waitForScreen(passwordPrompt)
	}
	s.typeKeys(keys)
	if screen = s.waitForScreen(commandFinished + "|" + retryPrompt); strings.HasSuffix(screen, "Password:") {
		s.typeControl("c")
		s.waitForScreen(shellPrompt)
		return false
	}
	return strings.Contains(screen, "\nroot\n") && strings.Contains(screen, "status=0\n")
}
