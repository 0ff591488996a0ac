package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keytempo/cmd/keytempo/stack"
	"keytempo/test/harness"
)

// pamFiles are the lines of each file in a pam.d directory, by name.
type pamFiles map[string][]string

var (
	generatedServices = []string{"first", "second"}
	// standIns pairs each module that is not installed with a real one that behaves alike.
	standIns = []string{
		"pam_acme.so", "pam_unix.so", "pam_krb5.so", "pam_unix.so", "pam_kwallet5.so", "pam_unix.so", "pam_fprintd.so", "pam_debug.so auth=auth_err",
	}
	passwordModules = rapid.SampledFrom([]string{"pam_unix.so", "pam_unix.so try_first_pass", "pam_acme.so", "pam_krb5.so"})
	conditions      = rapid.SampledFrom([]string{"pam_succeed_if.so quiet uid > 0", "pam_succeed_if.so quiet uid < 1", "pam_fprintd.so"})
	stackProblem    = regexp.MustCompile(`(?m)^problem +stacks`)
	printedEdit     = regexp.MustCompile(`(?m)/([\w-]+):(\d+): (before|after|replace|delete) this line(?:.*(?:put|with)\n +(.*))?`)
)

// drawPrefix draws lines that may precede a password check.
func drawPrefix(t *rapid.T) (lines []string) {
	for range rapid.IntRange(0, 2).Draw(t, "prefix length") {
		lines = append(lines, "auth "+rapid.SampledFrom([]string{
			"required pam_env.so", "requisite FAILLOCK preauth", "optional pam_kwallet5.so", "sufficient pam_fprintd.so",
			"[success=1 default=ignore] CONDITION", "[default=1 success=ok] CONDITION", "[default=2 success=ok] CONDITION",
			"[default=reset] pam_env.so", "sufficient pam_acme.so",
		}).Draw(t, "prefix line"))
		lines[len(lines)-1] = strings.Replace(lines[len(lines)-1], "CONDITION", conditions.Draw(t, "condition"), 1)
	}
	return lines
}

// generatedFiles yields two services that share a file in Debian's or Fedora's style.
var generatedFiles = rapid.Custom(func(t *rapid.T) pamFiles {
	shared, modules := drawPrefix(t), rapid.SliceOfN(passwordModules, 1, 3).Draw(t, "password modules")
	if rapid.Bool().Draw(t, "fingerprint first") {
		modules = slices.Insert(modules, 0, "pam_fprintd.so")
	}
	isDebian := rapid.Bool().Draw(t, "Debian's style")
	for index, module := range modules {
		control := "sufficient"
		if isDebian {
			control = fmt.Sprintf("[success=%d default=ignore]", len(modules)-index)
		}
		shared = append(shared, "auth "+control+" "+module)
	}
	if shared = append(shared, "auth requisite pam_deny.so"); isDebian {
		shared = append(shared, "auth required pam_permit.so")
	}
	files := pamFiles{"shared-auth": shared}
	for _, service := range generatedServices {
		files[service] = append(drawPrefix(t), rapid.SampledFrom([]string{"auth include shared-auth", "auth substack shared-auth"}).Draw(t, "include"))
	}
	// An admin may have pasted the line anywhere, without correcting a jump.
	for range rapid.IntRange(0, 2).Draw(t, "pasted lines") {
		name := rapid.SampledFrom([]string{"shared-auth", "first"}).Draw(t, "file")
		files[name] = slices.Insert(files[name], rapid.IntRange(0, len(files[name])).Draw(t, "index"), stack.ModuleLine)
	}
	return files
})

// applyEdits follows the instructions in output. doctor repeats them for each finding that they fix.
func (files pamFiles) applyEdits(output string) (edited pamFiles, editCount int) {
	edits := printedEdit.FindAllStringSubmatch(output, -1)
	edited = pamFiles{}
	for name, lines := range files {
		for index, line := range lines {
			byVerb := map[string][]string{}
			for _, edit := range edits {
				if edit[1] == name && edit[2] == strconv.Itoa(index+1) && !slices.Contains(byVerb[edit[3]], edit[4]) {
					byVerb[edit[3]] = append(byVerb[edit[3]], edit[4])
				}
			}
			if byVerb["replace"] == nil && byVerb["delete"] == nil {
				byVerb["replace"] = []string{line}
			}
			edited[name] = slices.Concat(edited[name], byVerb["before"], byVerb["replace"], byVerb["after"])
		}
	}
	return edited, len(edits)
}

// getAdvice returns what command, setup or doctor, prints for files, and whether it found no problem in them.
func (f *fixture) getAdvice(command string, files pamFiles) (output string, isClear bool) {
	root := f.t.TempDir()
	f.requireNoError(os.MkdirAll(filepath.Join(root, "etc/pam.d"), 0o700))
	for name, lines := range files {
		f.requireNoError(os.WriteFile(filepath.Join(root, "etc/pam.d", name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	}
	stdout, _ := f.NewCommand("keytempo", command, "--root", root).Output() // exit status 5 is expected
	if output = string(stdout); command == "setup" {
		return output, strings.Contains(output, "The line is in place")
	}
	return output, strings.Contains(output, " stacks ") && !stackProblem.MatchString(output)
}

// installFiles makes files the services that libpam runs.
func (f *fixture) installFiles(files pamFiles) {
	replacements := append([]string{stack.ModuleName, "MODULE", "substack ", "substack " + f.Path("pam.d") + "/"}, standIns...)
	for name, lines := range files {
		f.requireNoError(f.WriteStack(name, strings.NewReplacer(replacements...).Replace(strings.Join(lines, "\n"))))
	}
	f.requireNoError(os.RemoveAll(f.Path("faillock", "bob")))
	f.requireNoError(os.RemoveAll(f.Path("faillock", "alice")))
}

// admitsBob logs in an account that is not enforced.
func (f *fixture) admitsBob(service, text string) bool {
	result, err := f.RunLogin("bob", text, nil, "-service", service)
	f.requireNoError(err)
	return result.Status == harness.Success
}

// listWorkingServices returns those that admit bob's password and no other.
func (f *fixture) listWorkingServices(files pamFiles) []string {
	f.installFiles(files)
	return slices.DeleteFunc(slices.Clone(generatedServices), func(service string) bool {
		return !f.admitsBob(service, password) || f.admitsBob(service, "wrong")
	})
}

// expectEnforcement checks the enforced account on service, with synthetic typing.
func (f *fixture) expectEnforcement(service, context string) {
	if f.runLogin(password, f.nextImpostorScript(), "-service", service).Status == harness.Success {
		f.t.Fatalf("%s admits an impostor\n%s", service, context)
	}
	if f.runLogin("wrong", nil, "-service", service).Status == harness.Success {
		f.t.Fatalf("%s admits a wrong password\n%s", service, context)
	}
	const maxAttempts = 3 // the detector rejects some genuine samples
	for range maxAttempts {
		if f.runLogin(password, f.nextGenuineScript(), "-service", service).Status == harness.Success {
			return
		}
	}
	f.t.Fatalf("%s refuses the genuine typist\n%s", service, context)
}

// The number of stacks is KEYTEMPO_STACK_COUNT, or 16. Each is generated from its index as the seed.
func TestAdviceIsSafeInLibpam(t *testing.T) {
	stackCount, err := strconv.Atoi(os.Getenv("KEYTEMPO_STACK_COUNT"))
	if err != nil {
		stackCount = 16
	}
	f := newEnforcedFixture(t)
	f.requireNoError(f.SetUser("bob", 4002, password))
	enforcedCount := 0
	for seed := range 4 * stackCount { // convergence needs no login, so it is checked on more
		files := generatedFiles.Example(seed)
		command := []string{"setup", "doctor"}[seed%2]
		advice, _ := f.getAdvice(command, files)
		edited, editCount := files.applyEdits(advice)
		secondAdvice, isClear := f.getAdvice(command, edited)
		context := fmt.Sprintf("seed %d\nbefore: %q\n%s\nafter: %q\n%s", seed, files, advice, edited, secondAdvice)
		// Without any line, doctor reports only that, so its warnings come in the second round.
		if strings.Contains(advice, "no PAM service has") {
			edited, _ = edited.applyEdits(secondAdvice)
			secondAdvice, isClear = f.getAdvice(command, edited)
		}
		if _, remainingCount := edited.applyEdits(secondAdvice); remainingCount > 0 {
			t.Fatalf("the advice does not converge\n%s", context)
		}
		if seed >= stackCount {
			continue
		}
		workingBefore := f.listWorkingServices(files)
		workingAfter := workingBefore
		if editCount > 0 {
			workingAfter = f.listWorkingServices(edited)
		}
		for _, service := range workingBefore {
			if !slices.Contains(workingAfter, service) {
				t.Fatalf("the advice breaks %s for an account that is not enforced\n%s", service, context)
			}
		}
		if !isClear {
			continue
		}
		// A service that a constant condition opens or closes to all is the generator's, not the advice's.
		for _, service := range workingAfter {
			f.requireNoError(f.RunWithRollback("alice", func() error { // or the impostor's attempts would add up to a lockout
				f.expectEnforcement(service, context)
				return nil
			}))
			enforcedCount++
		}
	}
	t.Logf("%d stacks; enforcement verified on %d of their %d services", stackCount, enforcedCount, 2*stackCount)
	if enforcedCount < stackCount/2 {
		t.Errorf("only %d services ended without a problem, expected at least %d", enforcedCount, stackCount/2)
	}
}
