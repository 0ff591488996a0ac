//go:build vm

package vm

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keytempo/cmd/keytempo/doctor"
	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

// alice's password is the phrase of the CMU corpus. bob is never enforced.
const (
	password    = ".tie5Roanl"
	bobPassword = "quiet-Lantern9"
)

// A scenario is one machine and its typists. Each step starts in the state that the previous step left.
type scenario struct {
	machine
	*typists
}

// The typists are chosen by index in the corpus, never by result. The first is
// the genuine typist, whose typings are used in order. Each of the others is an impostor
// once, with their first typing, as in Killourhy and Maxion's benchmark.
type typists struct {
	genuineName string
	genuine     []eval.KeyTimes
	impostors   []impostor

	// alice's credentials. currentPassword is password until a step changes it.
	currentPassword   string
	codes, spentCodes []string
	totpSecret        string
	lastTOTPStep      int64

	// impostorCount and refusedCount are totals over all calls of alternateTypists.
	impostorCount, refusedCount int

	reference *reference
}

// An impostor has all of one person's typings, in order.
type impostor struct {
	name    string
	typings []eval.KeyTimes
}

func readTypists(t *testing.T) *typists {
	records, err := eval.ReadCorpus(harness.RequireDataset(t, "../..", "cmu.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	p := &typists{genuineName: records[0].Typist, currentPassword: password}
	for _, r := range records {
		switch index := slices.IndexFunc(p.impostors, func(i impostor) bool { return i.name == r.Typist }); {
		case r.Typist == p.genuineName:
			p.genuine = append(p.genuine, r.KeyTimes)
		case index < 0:
			p.impostors = append(p.impostors, impostor{r.Typist, []eval.KeyTimes{r.KeyTimes}})
		default:
			p.impostors[index].typings = append(p.impostors[index].typings, r.KeyTimes)
		}
	}
	p.reference = newReference(t, p.impostors)
	return p
}

func (p *typists) nextGenuineScript(text string) typist.Script {
	next := p.genuine[0]
	p.genuine = p.genuine[1:]
	return typist.BuildScript(text, next)
}

var (
	escalation  = flag.Bool("escalation", false, "test sudo-rs, run0 and pkexec even with -short")
	stepPattern = flag.String("steps", "", "after the login scenario, run only the steps whose names match this `regexp`")
)

// TestSmoke is the shortest run from the deb to judged logins, for each release and bus.
func TestSmoke(t *testing.T) {
	newScenario(t, machineOptions{}).runSteps([]step{
		{"install", scenario.installUnattended},
		{"seed a profile", scenario.seedProfile},
		{"enforce", scenario.enforceAlice},
		{"a recovery code works once", scenario.testRecoveryCode},
		{"logins after a restart of the system bus", scenario.testBusRestart},
	})
}

// TestSecondFactors follows an account with an authenticator.
func TestSecondFactors(t *testing.T) {
	s := newScenario(t, machineOptions{})
	s.runSteps([]step{
		{"install", scenario.installUnattended},
		{"seed a profile", scenario.seedProfile},
		{"add an authenticator", scenario.testAddAuthenticator},
		{"enforce", scenario.testEnforce},
	})
	s.runIndependentSteps([]step{
		// This is first, because the reference does not follow the later steps.
		{"ten impostors", scenario.testTenImpostors},
		{"mismatches add up to a second factor", scenario.testAccumulatedMismatches},
		{"a password change with an authenticator", scenario.testPasswordChange},
	})
}

// TestLogins runs the login scenario, and then the other steps that need an
// enforced account. With -short, only the restart of the bus follows.
func TestLogins(t *testing.T) {
	var options machineOptions
	if !testing.Short() {
		options.packages = []string{"vlock", "tmux"}
	}
	s := newScenario(t, options)
	s.startBusMonitor()
	s.runLoginScenario()
	if *release != "bookworm" && (*escalation || !testing.Short()) {
		s.runIndependentSteps([]step{
			{"sudo-rs", scenario.testSudoRS},
			{"run0", scenario.testRun0},
			{"pkexec", scenario.testPkexec},
		})
	}
	if testing.Short() {
		s.runSteps([]step{{"a restart of the system bus", scenario.testBusRestart}})
		return
	}
	s.runIndependentSteps([]step{
		{"the password without the keyboard", scenario.testUntypedPassword},
		{"keyboards are open only at a prompt", scenario.testKeyboardDescriptors},
		{"keyboards of other kinds", scenario.testKeyboardKinds},
		{"an unprivileged caller", scenario.testUnprivilegedCaller},
		{"software keyboards that the admin allows", scenario.testSoftwareKeyboards},
		{"callers outside a session", scenario.testCallersOutsideSessions},
		{"tmux", scenario.testTmux},
		{"a read-only disk", scenario.testReadOnlyDisk},
		{"lockers", scenario.testLockers},
		{"a session with LockedHint", scenario.testLockedSession},
		{"a greeter's session", scenario.testGreeterSession},
		{"a restart under a prompt", scenario.testDaemonRestart},
		{"a learning account notices nothing", scenario.testLearningIsInvisible},
		{"ssh", scenario.testSSH},
		{"nothing leaks", scenario.testNoLeaks},
		{"a restart of the system bus", scenario.testBusRestart},
		{"reboot", scenario.testReboot},
		{"pause and new codes", scenario.testUserCommands},
		{"daemon masked", scenario.testDaemonMasked},
	})
}

// runLoginScenario follows the README from the deb to an enforced account, with
// recorded typing. It leaves alice enforced and logged in on tty1, with no outstanding mismatch.
func (s scenario) runLoginScenario() {
	s.runSteps([]step{
		{"install", scenario.installDeb},
		{"setup", scenario.runSetup},
		{"a wrong password neither logs in nor updates the profile", scenario.testWrongPassword},
		{"learn from login and sudo", scenario.testLearning},
		{"enforce", scenario.testEnforce},
		{"genuine typist and impostors", scenario.testGenuineAndImpostors},
		{"a recovery code works once", scenario.testRecoveryCode},
	})
}

// newScenario boots a machine with the accounts alice and bob, and reads the recorded typists.
func newScenario(t *testing.T, options machineOptions) scenario {
	recorded := readTypists(t)
	s := scenario{bootMachine(t, options), recorded}
	s.addAccounts()
	return s
}

type step struct {
	name string
	test func(scenario)
}

// runStep runs one step as a subtest, and logs the journal's end if it fails.
func (s scenario) runStep(step step) bool {
	passed := s.Run(step.name, func(t *testing.T) { step.test(scenario{machine{t, s.qmp, s.agent}, s.typists}) })
	if !passed {
		s.Logf("the last journal entries:\n%s", s.runScript("journalctl -o short-monotonic --no-hostname -n 40"))
	}
	return passed
}

// runSteps runs steps in order, and ends the test at the first failure.
func (s scenario) runSteps(steps []step) {
	for _, step := range steps {
		if !s.runStep(step) {
			s.FailNow()
		}
	}
}

// runIndependentSteps runs every step that -steps selects. After a failure it restores the default
// settings, clears the mismatches and logs alice in again, so that one run reports all failures.
func (s scenario) runIndependentSteps(steps []step) {
	selected, err := regexp.Compile(*stepPattern)
	s.requireNoError(err)
	for i, step := range steps {
		if selected.MatchString(step.name) && !s.runStep(step) && i < len(steps)-1 {
			s.runScript(": >/etc/security/keytempo.toml; systemctl restart keytempod")
			if s.getStatus("alice").State == policy.Enforcing {
				s.issueCodes()
				s.clearMismatches()
			}
			s.assertGenuineAdmitted(s.logInAsAlice)
		}
	}
}

func (s scenario) getStatus(user string) (status api.Status) {
	s.Helper()
	s.requireNoError(json.Unmarshal([]byte(s.runScript("keytempo status --json "+user)), &status))
	return status
}

// A decision is the fields of the daemon's journal entry.
type decision struct {
	Event   string `json:"KEYTEMPO_EVENT"`
	User    string `json:"KEYTEMPO_USER"`
	Service string `json:"KEYTEMPO_SERVICE"`
	outcome
}

// An outcome is the rule that settled a decision, and the reason that it applied.
type outcome struct {
	Basis policy.Basis `json:"KEYTEMPO_BASIS"`
	Cause policy.Cause `json:"KEYTEMPO_CAUSE"`
}

var (
	outcomeMismatch        = outcome{policy.BasisMismatch, policy.CauseMismatch}
	outcomeUnknownPassword = outcome{policy.BasisUnknownPassword, policy.CauseUnknownPassword}
	outcomeMatch           = outcome{policy.BasisMatch, policy.CauseMatch}
	outcomeLocked          = outcome{policy.BasisLocked, policy.CauseLocked}
	outcomeTOTP            = outcome{policy.BasisSecondFactor, policy.CauseTOTP}
	outcomeWrongTOTP       = outcome{policy.BasisWrongTOTP, policy.CauseWrongTOTP}
	outcomeRecoveryCode    = outcome{policy.BasisSecondFactor, policy.CauseRecoveryCode}
)

func newNoEvidenceOutcome(cause policy.Cause) outcome { return outcome{policy.BasisNoEvidence, cause} }

func (s scenario) getLastDecision() (d decision) {
	s.Helper()
	s.requireNoError(json.Unmarshal([]byte(s.runScript("journalctl -o json -n 1 KEYTEMPO_EVENT=proceed KEYTEMPO_EVENT=refuse")), &d))
	return d
}

// assertRefused checks that a login failed, with the expected outcome.
func (s scenario) assertRefused(admitted bool, expected outcome) {
	s.Helper()
	if d := s.getLastDecision(); admitted || d.Event != "refuse" || d.outcome != expected {
		s.Fatalf("admitted: %t, with %+v; expected a refusal with %+v", admitted, d, expected)
	}
}

// assertAdmitted checks that a login succeeded, with the expected outcome.
func (s scenario) assertAdmitted(admitted bool, expected outcome) {
	s.Helper()
	if d := s.getLastDecision(); !admitted || d.Event != "proceed" || d.outcome != expected {
		s.Fatalf("admitted: %t, with %+v; expected an admission with %+v", admitted, d, expected)
	}
}

// assertMismatchAndClear checks that a login failed on its rhythm, and then clears
// the mismatch, which would otherwise raise the threshold for later steps.
func (s scenario) assertMismatchAndClear(admitted bool) {
	s.Helper()
	s.assertRefused(admitted, outcomeMismatch)
	s.clearMismatches()
}

// assertGenuineAdmitted requires a login without a second factor, within the most
// attempts that the policy allows. It returns the number of attempts.
func (s scenario) assertGenuineAdmitted(authenticate func(typist.Script) bool) int {
	s.Helper()
	for attemptCount := 1; attemptCount <= policy.MaxConsecutiveFailures; attemptCount++ {
		if authenticate(s.nextGenuineScript(s.currentPassword)) {
			return attemptCount
		}
		s.Logf("attempt %d of the genuine typist was refused", attemptCount)
		s.assertMismatchAndClear(false)
	}
	s.Fatalf("the genuine typist was refused %d times in a row", policy.MaxConsecutiveFailures)
	return 0
}

func (s scenario) logInAsAlice(keys typist.Script) bool { return s.logIn("alice", keys) }

func (s scenario) addAccounts() {
	s.runScript(fmt.Sprintf(`
		mkdir /etc/systemd/system/getty@.service.d
		printf '[Unit]\nStartLimitIntervalSec=0\n' >/etc/systemd/system/getty@.service.d/often.conf
		mkdir /etc/systemd/logind.conf.d # a user manager takes seconds to start
		printf '[Login]\nUserStopDelaySec=infinity\n' >/etc/systemd/logind.conf.d/keep.conf
		systemctl kill --signal=HUP systemd-logind
		for user in alice bob; do
			useradd -m -s /bin/bash -G sudo $user
			echo "PS1='ready> '" >/home/$user/.profile
			touch /home/$user/.hushlogin
		done
		echo 'Defaults passwd_tries=%d' >/etc/sudoers.d/tries
		# yescrypt takes most of a second under emulation.
		printf 'alice:%s\nbob:%s\n' | chpasswd --crypt-method SHA512`, policy.MaxConsecutiveFailures, password, bobPassword))
}

func (s scenario) installFromSource() {
	// From source, as docs/packaging.md has it.
	s.runScript(`cp -r /opt/root/. /
		systemctl daemon-reload
		systemctl reload dbus
		systemctl enable --now keytempod
		pam-auth-update --enable keytempo`)
	if stack := s.runScript("cat /etc/pam.d/common-auth"); !strings.Contains(stack, harness.ModuleControl+"\tpam_keytempo.so") {
		s.Fatalf("the line is not in the stack:\n%s", stack)
	}
}

func (s scenario) testWrongPassword() {
	const wrong = ".tie5Roanx"
	if s.logInAsAlice(s.nextGenuineScript(wrong)) {
		s.Fatal("a wrong password logged in")
	}
	if files := s.runScript("find /var/lib/keytempo /var/lib/keytempo-enforced -type f"); files != "" || s.getStatus("alice").Samples != 0 {
		s.Fatalf("a wrong password updated the store: %s", files)
	}
}

func (s scenario) testLearning() {
	const maxRounds = 30
	for round := 1; round <= maxRounds; round++ {
		s.reference.recordUnenforcedLogins(s.T, s.genuine[:2]...)
		if !s.logInAsAlice(s.nextGenuineScript(password)) || !s.runSudo(s.nextGenuineScript(password)) {
			s.Fatal("a learning account was refused")
		}
		status := s.getStatus("alice")
		if status.Settled {
			s.Logf("%s settled after %d console logins and %[2]d sudo prompts, and is %s", s.genuineName, round, status.State)
			return
		}
		if int(status.Samples) != 2*round {
			s.Fatalf("%d prompts added %d samples", 2*round, status.Samples)
		}
	}
	s.Fatalf("not settled after %d prompts", 2*maxRounds)
}

// testEnforce also gives the reference the typing at sudo's prompt.
func (s scenario) testEnforce() {
	s.reference.recordUnenforcedLogins(s.T, s.genuine[0])
	s.runEnforce()
	s.runScript("test -e /var/lib/keytempo-enforced/$(id -u alice)-alice")
	if findings := s.getFindings("accounts"); len(findings) != 0 {
		s.Errorf("doctor found %+v", findings)
	}
}

// getFindings returns the findings of one of doctor's checks that are not ok.
func (s scenario) getFindings(check string) (findings []doctor.Finding) {
	s.Helper()
	s.requireNoError(json.Unmarshal([]byte(s.runScript("keytempo doctor --json 2>/dev/null || test $? = 5")), &findings))
	if !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Check == check }) {
		s.Fatalf("doctor has no check %s: %+v", check, findings)
	}
	return slices.DeleteFunc(findings, func(f doctor.Finding) bool { return f.Check != check || f.Level == doctor.OK })
}

// enforceAlice enforces from a root script, without the console.
func (s scenario) enforceAlice() {
	s.codes = strings.Fields(s.runScript(`keytempo enforce alice >/run/codes 2>/dev/null </dev/null || true
		keytempo enforce alice --confirm </run/codes 2>/dev/null
		cat /run/codes`))
	s.assertEnforced()
}

func (s scenario) assertEnforced() {
	s.Helper()
	if status := s.getStatus("alice"); status.State != "enforcing" || len(s.codes) != 10 {
		s.Fatalf("got %+v and %d codes", status, len(s.codes))
	}
}

func (s scenario) testGenuineAndImpostors() {
	s.alternateTypists(2)
	if s.refusedCount < 2 {
		s.Errorf("%d of %d impostors were refused, expected at least 2", s.refusedCount, s.impostorCount)
	}
}

// testTenImpostors cannot measure an error rate; "keytempo eval" does.
func (s scenario) testTenImpostors() {
	s.alternateTypists(5)
	if s.refusedCount < 7 {
		s.Errorf("%d of %d impostors were refused, expected at least 7", s.refusedCount, s.impostorCount)
	}
}

func (p *typists) nextImpostor() impostor {
	next := p.impostors[0]
	p.impostors = p.impostors[1:]
	return next
}

// alternateTypists has an impostor and then the genuine typist at a login and at
// sudo, in each round. Every attempt starts with no outstanding mismatch.
func (s scenario) alternateTypists(rounds int) {
	var typings int
	tryImpostor := func(authenticate func(typist.Script) bool) {
		who := s.nextImpostor()
		s.impostorCount++
		if s.reference.checkVerdict(s.T, who.typings[0], authenticate(typist.BuildScript(password, who.typings[0]))) {
			s.Logf("%s was admitted", who.name)
			return
		}
		s.assertMismatchAndClear(false)
		s.refusedCount++
	}
	for _, authenticate := range slices.Repeat([]func(typist.Script) bool{s.logInAsAlice, s.runSudo}, rounds) {
		tryImpostor(authenticate)
		pending := s.genuine
		typings += s.assertGenuineAdmitted(func(keys typist.Script) bool {
			typing := pending[0]
			pending = pending[1:]
			return s.reference.checkVerdict(s.T, typing, authenticate(keys))
		})
	}
	s.Logf("genuine typist %s: %d of %d typings admitted, at %d logins and %[4]d sudo prompts", s.genuineName, 2*rounds, typings, rounds)
	s.Logf("impostors with the right password so far: %d of %d refused", s.refusedCount, s.impostorCount)
}

func (s scenario) testUntypedPassword() {
	before := s.getStatus("alice")
	s.assertRefused(s.runSudo(s.nextGenuineScript(".tie5Roanx")), outcomeUnknownPassword)

	s.runScript("echo " + password + " >/home/alice/p")
	s.typeCommand("sudo -Sk whoami <p")
	screen := s.waitForScreen(`incorrect password attempt\n` + shellPrompt + `|root\n`)
	s.assertRefused(strings.Contains(screen, "root\n"), newNoEvidenceOutcome(policy.CauseNothingTyped))

	// Typed ahead, it is discarded and the prompt waits.
	s.typeCommand("sleep 4; sudo -k whoami")
	s.typeKeys(buildFastScript(password))
	s.waitForScreen(sudoPrompt)
	s.typeKeys(buildFastScript(""))
	s.assertRefused(s.waitForSudoResult(), outcomeUnknownPassword)

	if after := s.getStatus("alice"); after != before {
		s.Fatalf("refusals without a sample changed %+v to %+v", before, after)
	}
}

func (s scenario) testRecoveryCode() {
	code := s.takeCode()
	buildScript := func() typist.Script { return s.nextGenuineScript(password).Concat(buildFastScript(code)) }
	s.reference.learnTyping(s.T, s.genuine[0])
	s.assertAdmitted(s.logInAsAlice(buildScript()), outcomeRecoveryCode)
	s.assertRefused(s.runSudo(buildScript()), outcomeUnknownPassword)
	s.assertCodeCount()
}

// testAccumulatedMismatches checks that the owner's logins in between do not give
// an impostor unlimited attempts.
func (s scenario) testAccumulatedMismatches() {
	mismatchCount := 0
	for !s.getStatus("alice").Locked {
		if mismatchCount++; mismatchCount > policy.MaxOutstandingFailures {
			s.Fatalf("no second factor is required after %d mismatches", policy.MaxOutstandingFailures)
		}
		s.assertRefused(s.runSudo(buildFastScript(password)), outcomeMismatch)
		s.Logf("after mismatch %d, the genuine typist is admitted: %t", mismatchCount, s.runSudo(s.nextGenuineScript(password)))
	}
	s.runScript("systemctl restart keytempod")
	s.assertRefused(s.runSudo(s.nextGenuineScript(password)), outcomeLocked)
	s.assertAdmitted(s.runSudo(s.nextGenuineScript(password).Concat(buildFastScript(s.takeCode()))), outcomeRecoveryCode)
	s.assertGenuineAdmitted(s.runSudo)
}

func (s scenario) testLearningIsInvisible() {
	// What bob sees of a failed login, a good one and sudo with type-ahead.
	transcript := func() string {
		if s.logIn("bob", buildFastScript("not-it")) {
			s.Fatal("a wrong password logged in")
		}
		s.waitForScreen(`login:$`)
		s.typeKeys(buildFastScript("bob"))
		s.waitForScreen(`login: bob\nPassword:$`)
		s.typeKeys(buildFastScript(bobPassword))
		seen := s.waitForScreen(shellPrompt)
		s.typeCommand("sleep 3; sudo -k whoami")
		s.typeKeys(buildFastScript(bobPassword))
		return seen + s.waitForScreen(`root\n`+shellPrompt)
	}
	with := transcript()
	if status := s.getStatus("bob"); status.State != "learning" || status.Samples != 1 {
		s.Fatalf("bob: %+v", status)
	}
	s.runScript("cp /etc/pam.d/common-auth /run/common-auth; sed -i /pam_keytempo/d /etc/pam.d/common-auth")
	without := transcript()
	s.runScript("cp /run/common-auth /etc/pam.d/common-auth")
	if with != without {
		s.Fatalf("with keytempo bob saw:\n%s\nand without it:\n%s", with, without)
	}
}

// runOverSSH runs a command through the guest's own sshd, by password or else by key.
func (s scenario) runOverSSH(user, text, method, command string) (string, bool) {
	return s.tryScript(fmt.Sprintf(`printf '#!/bin/sh\necho %s\n' >/run/askpass; install /run/askpass /root/askpass
		SSH_ASKPASS=/root/askpass SSH_ASKPASS_REQUIRE=force ssh -q -i /root/key -o StrictHostKeyChecking=no \
			-o NumberOfPasswordPrompts=1 -o PreferredAuthentications=%s %s@localhost %s`, text, method, user, command))
}

// configureSSH authorizes root's key for both accounts and enables keyboard-interactive
// logins. It does nothing if an earlier step has called it.
func (s scenario) configureSSH() {
	s.Helper()
	s.runScript(`if [ -e /root/key ]; then exit 0; fi
		ssh-keygen -q -t ed25519 -N '' -f /root/key
		for user in alice bob; do install -D -m 644 /root/key.pub /home/$user/.ssh/authorized_keys; done
		echo 'KbdInteractiveAuthentication yes' >/etc/ssh/sshd_config.d/test.conf
		systemctl restart ssh`)
}

func (s scenario) assertBobUsesSSH() {
	s.Helper()
	s.configureSSH()
	for _, method := range []string{"password", "keyboard-interactive", "publickey"} {
		if output, ok := s.runOverSSH("bob", bobPassword, method, "whoami"); !ok || output != "bob" {
			s.Fatalf("ssh by %s: %s", method, output)
		}
	}
}

func (s scenario) testSSH() {
	s.assertBobUsesSSH()

	_, admitted := s.runOverSSH("alice", password, "password", "true")
	s.assertRefused(admitted, newNoEvidenceOutcome(policy.CauseNotAtSeat))
	// A key skips PAM's auth stack. sudo behind it gets no keyboard, even with
	// alice at the console.
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.runScript("echo " + password + " >/home/alice/p")
	_, admitted = s.runOverSSH("alice", "", "publickey", "'sudo -Sk true <p'")
	s.assertRefused(admitted, newNoEvidenceOutcome(policy.CauseNotAtSeat))
	if output, ok := s.runOverSSH("alice", password+s.takeCode(), "password", "whoami"); !ok || output != "alice" {
		s.Fatalf("ssh with a recovery code: %s", output)
	}
}

func (s scenario) testReboot() {
	spentCode := s.clearMismatches()
	before, boot := s.getStatus("alice"), s.runScript("cat /proc/sys/kernel/random/boot_id")
	s.reboot()
	if s.runScript("cat /proc/sys/kernel/random/boot_id") == boot {
		s.Fatal("the machine did not reboot")
	}
	if after := s.getStatus("alice"); after != before {
		s.Fatalf("the reboot changed %+v to %+v", before, after)
	}
	s.assertRefused(s.logInAsAlice(buildFastScript(password+spentCode)), outcomeUnknownPassword)
	s.assertMismatchAndClear(s.logInAsAlice(buildFastScript(password)))
	s.assertGenuineAdmitted(s.logInAsAlice)
}

func (s scenario) testDaemonMasked() {
	// Stopped, the bus starts it again.
	s.runScript("systemctl stop keytempod")
	s.assertGenuineAdmitted(s.runSudo)

	s.runScript("systemctl mask --now keytempod")
	if !s.logIn("bob", buildFastScript(bobPassword)) || !s.runSudo(buildFastScript(bobPassword)) {
		s.Fatal("a learning account was refused")
	}
	s.assertBobUsesSSH()

	s.logOut()
	s.typeKeys(buildFastScript("alice"))
	s.waitForScreen(`cannot check this login(?s:.*)Password:$`)
	s.typeKeys(s.nextGenuineScript(s.currentPassword))
	if s.waitForLoginResult() {
		s.Fatal("an enforced account logged in without the daemon")
	}

	s.runScript("keytempo unenforce alice")
	if !s.logInAsAlice(buildFastScript(s.currentPassword)) {
		s.Fatal("unenforce did not let the password in")
	}
}
