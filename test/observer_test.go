package test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"keytempo/test/harness"
)

// writePromptingStack makes the service "directory" end in a module that shows
// its own prompts unless a token is on the stack. test/vm runs the real pam_sss.
func (f *fixture) writePromptingStack(moduleName, prompts string) {
	f.t.Helper()
	if _, err := os.Stat(f.Path(moduleName)); err != nil {
		output, err := exec.Command("cc", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", f.Path(moduleName),
			"testdata/prompting_module.c", "-lpam").CombinedOutput()
		if err != nil {
			f.t.Fatalf("cc: %v\n%s", err, output)
		}
	}
	f.requireNoError(f.WriteStack("directory", fmt.Sprintf("auth KEYTEMPO\nauth required %s %s %s", f.Path(moduleName), password, prompts)))
}

// removeLocalHash gives alice the passwd entry of a directory's account.
func (f *fixture) removeLocalHash() {
	f.requireNoError(os.WriteFile(f.Path("passwd"), fmt.Appendf(nil, "alice:*:%d:100::/:/bin/sh\n", aliceUID), 0o600))
}

func TestUnenforcedAccountKeepsOtherModulesPrompts(t *testing.T) {
	for _, moduleName := range []string{"pam_sss.so", "pam_unknown_directory.so"} {
		t.Run(moduleName, func(t *testing.T) {
			f := newFixture(t)
			if moduleName != "pam_sss.so" {
				f.removeLocalHash()
			}
			for _, c := range []struct {
				arguments   string
				prompts     []string
				sampleCount uint32
			}{
				{"[PIN for card: ]", []string{"PIN for card: "}, 0},
				{"[First Factor: ] [Second Factor: ]", []string{"First Factor: ", "Second Factor: "}, 0},
				{"", nil, 0},
				{"[Password: ]", []string{"Password: "}, 1},
				{"[Password for alice@EXAMPLE: ] [Code: ]", []string{"Password for alice@EXAMPLE: ", "Code: "}, 2},
			} {
				f.writePromptingStack(moduleName, c.arguments)
				actual := f.runLogin(password, f.nextGenuineScript(), "-service", "directory")
				if samples := f.getStatus().Samples; actual.Status != harness.Success || !slices.Equal(actual.Prompts, c.prompts) || samples != c.sampleCount {
					t.Errorf("%q: result is %+v with %d samples; expected Success, prompts %q and %d samples", c.arguments, actual, samples, c.prompts, c.sampleCount)
				}
			}
		})
	}
}

func TestKeyboardsCloseBeforePINIsTyped(t *testing.T) {
	f := newFixture(t)
	f.writePromptingStack("pam_sss.so", "[PIN: ]")
	login := f.beginLogin("-service", "directory")
	f.requireNoError(harness.WaitUntil("the keyboard to close", func() bool { return !f.IsKeyboardOpen() }))
	f.finishLogin(login, password)
}

func TestObservedLoginLearnsOnlyTheRetryThatSucceeds(t *testing.T) {
	f := newFixture(t)
	f.removeLocalHash()
	f.writePromptingStack("pam_sss.so", "[Password: ]")
	login := f.beginLogin("-service", "directory", "-tries", "3")
	f.requireNoError(f.SendKeys(buildSteadyScript("mistyped")))
	f.requireNoError(login.AnswerPrompt("mistyped"))
	f.requireNoError(login.AnswerPrompt(harness.CancelAnswer))
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	if actual, samples := f.finishLogin(login, password), f.getStatus().Samples; actual.Status != harness.Success || samples != 1 {
		t.Errorf("result is %+v with %d samples, expected Success and 1", actual, samples)
	}
}

func TestEnforcementDuringObservedPromptApplies(t *testing.T) {
	f := newSettledFixture(t)
	f.writePromptingStack("pam_sss.so", "[Password: ]")
	login := f.beginLogin("-service", "directory")
	f.enforceAccount()
	f.requireNoError(f.SendKeys(f.nextImpostorScript()))
	if actual := f.finishLogin(login, password); actual.Status == harness.Success {
		t.Error("an impostor logged in at a prompt that was open before enforce")
	}
	if actual := f.runLogin(password, f.nextGenuineScript(), "-service", "directory"); actual.Status != harness.Success {
		t.Errorf("genuine login: result is %+v, expected Success", actual)
	}
}
