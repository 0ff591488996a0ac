package test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"keytempo/test/typist"
)

// A cliSession is a running interactive CLI command.
type cliSession struct {
	*fixture
	command    *exec.Cmd
	input      io.WriteCloser
	output     *bufio.Reader
	transcript []byte
}

func (f *fixture) startCLISession(args ...string) *cliSession {
	f.t.Helper()
	d := &cliSession{fixture: f, command: f.NewCommand("keytempo", args...)}
	var err error
	d.input, err = d.command.StdinPipe()
	f.requireNoError(err)
	output, err := d.command.StdoutPipe()
	f.requireNoError(err)
	d.output, d.command.Stderr = bufio.NewReader(output), d.command.Stdout
	f.requireNoError(d.command.Start())
	return d
}

// waitForPrompt reads the output up to the next prompt, and reports whether one appeared.
func (d *cliSession) waitForPrompt(prompt string) bool {
	for from := len(d.transcript); !bytes.HasSuffix(d.transcript[from:], []byte(prompt)); {
		b, err := d.output.ReadByte()
		if err != nil {
			return false
		}
		d.transcript = append(d.transcript, b)
	}
	return true
}

// answerPrompt sends keys and text at the next prompt, and reports whether one appeared.
func (d *cliSession) answerPrompt(prompt, text string, keys typist.Script) bool {
	d.t.Helper()
	if !d.waitForPrompt(prompt) {
		return false
	}
	d.requireNoError(d.SendKeys(keys))
	_, err := fmt.Fprintln(d.input, text)
	d.requireNoError(err)
	return true
}

// expectExit closes stdin, and checks the exit status and that the output contains expectedTexts.
func (d *cliSession) expectExit(status int, expectedTexts ...string) {
	d.t.Helper()
	d.requireNoError(d.input.Close())
	rest, err := io.ReadAll(d.output)
	d.requireNoError(err)
	_ = d.command.Wait()
	transcript := string(d.transcript) + string(rest)
	d.t.Log(transcript)
	if actual := d.command.ProcessState.ExitCode(); actual != status {
		d.t.Errorf("exit status %d, expected %d", actual, status)
	}
	for _, expected := range expectedTexts {
		if !strings.Contains(transcript, expected) {
			d.t.Errorf("output does not contain %q", expected)
		}
	}
}

const passwordPrompt = "Password: "

func (f *fixture) startEnroll() *cliSession {
	return f.startCLISession("enroll", "alice", "--pam-dir", f.Path("pam.d"))
}

func TestEnrollPromptsUntilProfileSettles(t *testing.T) {
	f := newFixture(t)
	d := f.startEnroll()
	for typed := 0; typed < loginsToSettle && d.answerPrompt(passwordPrompt, password, f.nextGenuineScript()); {
		typed++
	}
	d.expectExit(0, "[#...................] 1 learned, at least 19 to go", "alice: watching")
	f.enforceAccount()
	f.expectGenuineAccepted()
}

func TestEnrollDoesNotBypassEnforcement(t *testing.T) {
	f := newEnforcedFixture(t)
	before := f.getStatus()
	d := f.startEnroll()
	d.answerPrompt(passwordPrompt, password, f.nextImpostorScript())
	d.answerPrompt(passwordPrompt, password, f.nextImpostorScript())
	d.expectExit(1, "refused twice in a row")
	if after := f.getStatus(); after.Samples != before.Samples || after.RecentMisses != before.RecentMisses+2 {
		t.Errorf("unexpected transition from %+v to %+v", before, after)
	}
}

func TestEnrollContinuesAfterPasswordChange(t *testing.T) {
	f := newSettledFixture(t)
	f.setPassword("quince-Jetty42")
	d := f.startEnroll()
	for range 4 {
		d.answerPrompt(passwordPrompt, f.password, f.nextGenuineScript())
	}
	d.expectExit(1, "4 learned, at least 16 to go", "what was learned is kept")
}

func TestEnrollStopsOnDifferentKeySequence(t *testing.T) {
	f := newSettledFixture(t)
	f.setTypedKeys("rpgm-Jaoblgo7")
	d := f.startEnroll()
	for range 3 {
		d.answerPrompt(passwordPrompt, password, f.nextGenuineScript())
	}
	d.expectExit(1, `run "keytempo reset"`)
}

func TestEnrollReportsFailureCause(t *testing.T) {
	f := newFixture(t)
	f.startCLISession("enroll", "alice", "--pam-dir", f.Path("pam.d"), "--service", "without-module").expectExit(1, `run "keytempo setup"`)
	d := f.startEnroll()
	for range 3 {
		d.answerPrompt(passwordPrompt, password, nil)
	}
	d.expectExit(1, "nothing is being learned")
}
