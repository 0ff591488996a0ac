package test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"keytempo/cmd/keytempo/report"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

// requireCLI runs a CLI command that must succeed, and returns its stdout.
func (f *fixture) requireCLI(args ...string) string {
	f.t.Helper()
	stdout, stderr, err := f.RunCLI("", args...)
	if err != nil {
		f.t.Fatalf("%v: %v\n%s", args, err, stderr)
	}
	return stdout
}

func (f *fixture) expectCLIOutput(pattern string, args ...string) {
	f.t.Helper()
	if output := f.requireCLI(args...); !regexp.MustCompile(pattern).MatchString(output) {
		f.t.Errorf("output of %v does not match %q:\n%s", args, pattern, output)
	}
}

func (f *fixture) getReport() (r report.Report) {
	f.t.Helper()
	f.requireNoError(json.Unmarshal([]byte(f.requireCLI("report", "alice", "--json")), &r))
	return r
}

func TestReportSimulatesEnforcement(t *testing.T) {
	f := newSettledFixture(t)
	for range 5 {
		f.runLogin(password, f.nextImpostorScript(), "-service", "locker")
	}
	f.runLogin(password, f.nextGenuineScript(), "-service", "locker")
	f.runLogin(password, nil, "-service", "locker")
	f.runLogin("wrong", buildSteadyScript("wrong"), "-service", "locker")

	r := f.getReport()
	if expected := (report.AttemptCounts{Service: "locker", Accepted: 1, Rejected: 5, NoEvidence: 1}); r.Services[0] != expected || r.Lockouts != 1 {
		t.Errorf("report is %+v, expected %+v and 1 lockout", r, expected)
	}
	for _, s := range r.Scores {
		if (s.Score >= r.Threshold) != (s.Verdict == "match") {
			t.Errorf("verdict of %+v contradicts the threshold %v", s, r.Threshold)
		}
	}
	f.expectCLIOutput(`(?s)would have refused 6 of .*locked the account once.*\nlocker +1 +5 +1\n.*exempt_services: locker`, "report", "alice")
	f.expectCLIOutput(`matched: locker 1/6, login \d+/14\n`, "status", "alice")
	if status := f.requireCLI("status", "alice", "--json"); strings.Contains(status+f.ReadLog(), "score") {
		t.Errorf("a score is in the status or the log:\n%s", status)
	}

	page := f.Path("page.html")
	f.requireNoError(os.WriteFile(page, nil, 0o644)) //nolint:gosec // the mode must not be kept
	f.requireCLI("report", "alice", "--html", page)
	if info, err := os.Stat(page); err != nil || info.Mode() != 0o600 {
		t.Errorf("HTML file is %v, %v; expected mode 0600", info, err)
	}
	if text, _ := os.ReadFile(page); strings.Count(string(text), `<path class="mismatch"`) != 5 {
		t.Errorf("expected 5 mismatch markers in:\n%s", text)
	}
}

func TestNoScoreIsRecordedDuringLockout(t *testing.T) {
	f := newEnforcedFixture(t)
	f.lockAccount(func() {})
	before := f.getReport()
	f.expectResult(f.runLogin(password, f.nextGenuineScript()), harness.AuthErr, policy.CauseLocked)
	if after := f.getReport(); !reflect.DeepEqual(before, after) {
		t.Errorf("unexpected transition from %+v to %+v", before.Total, after.Total)
	}
}

func TestForgetRemovesAllStateOfDeletedUser(t *testing.T) {
	f := newEnforcedFixture(t)
	// The name goes to a new user, and the uid to another.
	f.requireNoError(f.SetUser("bob", aliceUID, "his own"))
	f.requireNoError(f.SetUser("alice", 4003, "her own"))
	f.runLogin("her own", nil)
	f.requireNoError(harness.WaitUntil("the new account", func() bool { return f.getStatus().State == policy.Learning }))
	f.runLogin("her own", buildSteadyScript("her own"))
	f.runLoginAs("bob", "his own", nil)
	f.requireNoError(harness.WaitUntil("the new account", func() bool { return f.getAccountStatus("bob").State == policy.Learning }))
	f.runLoginAs("bob", "his own", buildSteadyScript("his own"))
	f.requireNoError(f.SetUser("carol", 4003, "x"))
	f.expectCLIOutput(`\nalice +4001 +stale .*\nalice +4003 +learning +1 of 20 .*\nbob +4001 +learning`, "status", "--all")

	if _, _, err := f.RunCLI("n\n", "forget", "alice"); err == nil {
		t.Error("forget succeeded after the answer n, expected an error")
	}
	f.expectCLIOutput(`alice`, "status", "--all")
	f.requireCLI("forget", "alice", "--yes")
	f.requireNoError(filepath.WalkDir(f.Path("state"), func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, "-alice") {
			t.Errorf("%s still exists after forget", path)
		}
		return err
	}))
	f.expectCLIOutput(`\nbob +4001 +learning +1 of 20`, "status", "--all")
	f.requireCLI("forget", "alice", "--yes") // a script may repeat it
}

func TestStatusListsOtherAccountsIfOneIsCorrupt(t *testing.T) {
	f := newSettledFixture(t)
	corruptDir := f.Path("state", "accounts", "7-\x1b[2J\xff")
	f.requireNoError(os.Mkdir(corruptDir, 0o700))
	f.requireNoError(os.WriteFile(corruptDir+"/record.json", []byte("{"), 0o600))
	f.expectCLIOutput(`\A[^\x1b]*record.json": [^\x1b\n]+\nalice +4001 +watching +\d+ +login \d+/20 +- +enforce\n\z`, "status", "--all")
	var statuses []api.Status
	f.requireNoError(json.Unmarshal([]byte(f.requireCLI("status", "--all", "--json")), &statuses))
	if len(statuses) != 2 || statuses[1] != f.getStatus() {
		t.Errorf("statuses are %+v, expected the corrupt account's and then alice's", statuses)
	}
}

func TestTryDetectsImpostorAndStoresNothing(t *testing.T) {
	const phrase, prompt = "quiet harbour", "\n> "
	f := newFixture(t)
	f.requireNoError(f.StopDaemon())
	f.setTypedKeys(phrase)
	d := f.startCLISession("try", "--phrase", phrase, "--config", f.Path("keytempo.toml"))
	d.answerPrompt(prompt, "quiet harbor", typist.BuildScript("quiet harbor", typist.NewSynthetic(1, len(phrase)-1).NextSample()))
	for range 13 {
		d.answerPrompt(prompt, phrase, f.nextGenuineScript())
	}
	d.answerPrompt(prompt, phrase, f.nextImpostorScript())
	d.expectExit(0, "not counted: the phrase is", "12 of 12", "more matches.\n> match ", "\n> mismatch ", "Nothing was stored")
	if files, err := os.ReadDir(f.Path("state", "accounts")); err != nil || len(files) > 0 {
		t.Errorf("the store holds %v, %v; expected no accounts", files, err)
	}

	d = f.startCLISession("try", "--config", f.Path("keytempo.toml"))
	d.answerPrompt(prompt, phrase, nil)
	d.expectExit(1, "not typed on this machine's own keyboard")
}
