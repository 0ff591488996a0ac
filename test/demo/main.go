// Demo takes an account from learning to enforcing, with no keyboard and no
// change to the host's PAM. Run it with "make demo".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"keytempo/daemon/api"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

const (
	user = "alice"
	// maxLogins ends the demo for a typist whose rhythm never settles.
	maxLogins    = 150
	attemptCount = 3
)

func main() {
	sourceDir := flag.String("source", ".", "the project's root")
	buildDir := flag.String("build", "build", "directory of the built programs")
	corpus := flag.String("corpus", "", "JSON Lines `file` of recorded typing")
	flag.Parse()
	if err := run(*sourceDir, *buildDir, *corpus); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	typists
	harness     *harness.Harness
	server      *harness.SoundServer // nil with recorded typists
	interrupted func() error
	codes       []string
}

type step struct {
	title string
	run   func() error
}

func run(sourceDir, buildDir, corpus string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	d := demo{typists: newSyntheticTypists(), interrupted: ctx.Err}
	if corpus != "" {
		if d.typists, err = loadRecordedTypists(corpus); err != nil {
			return err
		}
	}
	if d.harness, err = harness.Start(sourceDir, buildDir); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, d.harness.Close())
		if d.server != nil {
			err = errors.Join(err, d.server.Close())
		}
	}()
	if err := d.harness.SetUser(user, 4001, d.password); err != nil {
		return err
	}
	if !d.isRecorded {
		if err := d.enableSound(); err != nil {
			return err
		}
	}

	fmt.Println("keytempo demo: real libpam, module and daemon, on a private bus, with a pipe")
	fmt.Println("for a keyboard. This machine's own logins are not touched.")
	fmt.Println(d.introduction)
	steps := []step{
		{"alice logs in as usual, and keytempo learns her rhythm", d.runEnrolment},
		{"The admin turns enforcement on", d.enforceAccount},
		{"alice logs in", d.runGenuineLogins},
		{"An impostor has her password", d.runImpostorLogins},
		{"alice has hurt her hand, and types a recovery code after the password", d.redeemRecoveryCode},
	}
	if d.server != nil {
		steps = slices.Insert(steps, 1, step{"It has also learned how hard she strikes each key, which decides borderline scores", d.runBorderlineLogins})
	}
	for i, step := range steps {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if err := step.run(); err != nil {
			return err
		}
	}
	fmt.Println()
	return d.showStatus()
}

func (d *demo) runEnrolment() error {
	fmt.Print("   ")
	for logins := 1; logins <= maxLogins; logins++ {
		accepted, err := d.runLogin(d.genuine)
		if err != nil {
			return err
		}
		if !accepted {
			return errors.New("a learning account was rejected")
		}
		fmt.Print(".")
		status, err := d.harness.GetStatus(user)
		if err != nil {
			return err
		}
		if d.server != nil && status.Sound != api.SoundInUse {
			d.server.ExtendRealTimeTail()
		}
		if status.Settled {
			fmt.Printf(" settled after %d logins\n", logins)
			return d.showStatus()
		}
	}
	return fmt.Errorf("the rhythm did not settle in %d logins", maxLogins)
}

func (d *demo) enforceAccount() (err error) {
	if d.codes, err = d.harness.EnforceAccount(user); err != nil {
		return err
	}
	fmt.Printf("   $ keytempo enforce %s\n   %d recovery codes, such as %s\n", user, len(d.codes), d.codes[0])
	return nil
}

func (d *demo) runGenuineLogins() error {
	accepted, err := d.runAttempts("alice, right password", d.genuine)
	if err == nil && accepted == 0 {
		return d.reportDetectorError("The detector rejected every genuine attempt.")
	}
	return err
}

func (d *demo) runImpostorLogins() error {
	accepted, err := d.runAttempts("impostor, right password", d.impostor)
	if err == nil && accepted > 0 {
		err = d.reportDetectorError("The detector accepted the impostor.")
	}
	if err != nil {
		return err
	}
	return d.expectResult(false, "impostor, pasting it", d.password, nil)
}

func (d *demo) redeemRecoveryCode() error {
	text := d.password + d.codes[0]
	slowScript := typist.BuildSteadyScript(text, 700*time.Millisecond)
	if err := d.expectResult(true, "alice, password and code", text, slowScript); err != nil {
		return err
	}
	return d.expectResult(false, "the same code again", text, slowScript)
}

// reportDetectorError prints a false match or non-match, which is a valid result with recorded
// typists. With synthetic typists it returns an error.
func (d *demo) reportDetectorError(description string) error {
	if !d.isRecorded {
		return errors.New(description)
	}
	fmt.Printf("   %s docs/accuracy.md says how often that happens.\n", description)
	return nil
}

func (d *demo) runLogin(subject demoTypist) (accepted bool, err error) {
	sample, err := subject.nextSample()
	if err = errors.Join(err, d.interrupted()); err != nil {
		return false, err
	}
	result, err := d.enterPassword(d.password, typist.BuildScript(d.password, sample), subject.loudness)
	return result.Status == harness.Success, err
}

func (d *demo) runAttempts(label string, subject demoTypist) (count int, err error) {
	for try := range attemptCount {
		accepted, err := d.runLogin(subject)
		if errors.Is(err, errNoMoreSamples) && try > 0 {
			break
		}
		if err != nil {
			return 0, err
		}
		d.printResult(label, accepted)
		if accepted {
			count++
		}
	}
	return count, nil
}

func (d *demo) expectResult(accepted bool, label, text string, keys typist.Script) error {
	result, err := d.enterPassword(text, keys, d.genuine.loudness)
	if err != nil {
		return err
	}
	d.printResult(label, result.Status == harness.Success)
	if accepted != (result.Status == harness.Success) {
		return fmt.Errorf("%s: PAM status is %d, expected accepted = %t", label, result.Status, accepted)
	}
	return nil
}

func (d *demo) printResult(label string, accepted bool) {
	outcome := "REFUSED"
	if accepted {
		outcome = "logged in"
	}
	fmt.Printf("   %-25s %-10s %s\n", label, outcome, d.harness.ReadLastCause())
}

func (d *demo) showStatus() error {
	stdout, stderr, err := d.harness.RunCLI("", "status", user)
	if err != nil {
		return fmt.Errorf("%w: %s", err, stderr)
	}
	for line := range strings.Lines("$ keytempo status " + user + "\n" + stdout) {
		fmt.Print("   ", line)
	}
	return nil
}
