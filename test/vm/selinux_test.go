//go:build vm

package vm

import (
	"flag"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"keytempo/cmd/keytempo/doctor"
	"keytempo/daemon/policy"
	"keytempo/test/typist"
)

var permissive = flag.Bool("permissive", false, "run TestSELinux permissive, to list all denials in one run; it then fails")

const (
	moduleScript = "/usr/libexec/keytempo/selinux-module"
	listDenials  = `grep -h 'avc: *denied' /var/log/audit/audit.log || true`
)

// TestSELinux runs the login scenario under Debian's reference policy, enforcing,
// then other confined callers, and then the same machine with rules taken away.
func TestSELinux(t *testing.T) {
	options := machineOptions{
		packages:        []string{"vlock", "auditd", "selinux-policy-default"},
		kernelArguments: []string{"security=selinux", "enforcing=1"},
	}
	if *permissive {
		options.kernelArguments[1] = "enforcing=0"
	}
	if output, err := exec.Command("./label-image", buildImage(t, options.packages)).CombinedOutput(); err != nil {
		t.Fatalf("label-image: %v\n%s", err, output)
	}
	// The deb's scripts compile the policy.
	defaultTimeout := screenTimeout
	screenTimeout = vmTimeout
	defer func() { screenTimeout = defaultTimeout }()

	s := newScenario(t, options)
	defer func() {
		if t.Failed() {
			t.Logf("all denials:\n%s", s.runScript(listDenials))
		}
	}()
	s.runScript("restorecon -RF /home /etc/systemd/system /etc/passwd /etc/shadow /etc/group")
	s.runStep(step{"SELinux is enforcing", scenario.assertSELinuxEnforcing})
	s.runLoginScenario()
	screenTimeout = defaultTimeout
	s.runScript("systemctl start polkit") // under this policy, activation by dbus-broker fails
	s.runIndependentSteps([]step{
		{"login and the daemon are confined", scenario.testDomains},
		{"sshd", scenario.testConfinedSSH},
		{"polkit", scenario.testPkexec},
		{"a confined user's locker and su", scenario.testConfinedUser},
		{"the sound recorder", scenario.testConfinedRecorder},
		{"no denial concerns keytempo", scenario.testNoDenials},
	})
	if testing.Short() || *permissive {
		return
	}
	s.runIndependentSteps([]step{
		{"wrong labels", scenario.testWrongLabels},
		{"the memfd is denied to login", func(s scenario) { s.testMemfdDenied("local_login_t") }},
		{"the memfd is denied to the bus", func(s scenario) { s.testMemfdDenied("system_dbusd_t") }},
		{"the module is absent", scenario.testModuleAbsent},
		{"an upgrade from a release without the module", scenario.testUpgradeLoadsModule},
		{"removal", scenario.testRemovalUnloadsModule},
	})
}

func (s scenario) assertSELinuxEnforcing() {
	if mode := s.runScript("getenforce"); mode != "Enforcing" {
		s.Errorf("getenforce printed %q, expected Enforcing", mode)
	}
}

// assertDomain checks the domain of the newest process with the given name.
func (s scenario) assertDomain(processName, expected string) {
	s.Helper()
	if context := s.runScript("cat /proc/$(pgrep -nx " + processName + ")/attr/current"); !strings.Contains(context, ":"+expected+":") {
		s.Errorf("%s runs as %q, expected the domain %s", processName, context, expected)
	}
}

// requireProblem returns doctor's problem whose text matches pattern.
func (s scenario) requireProblem(pattern string) doctor.Finding {
	s.Helper()
	findings := s.getFindings("selinux")
	for _, f := range findings {
		if f.Level == doctor.Problem && regexp.MustCompile(pattern).MatchString(f.Text) {
			s.Logf("doctor: %s; fix: %s", f.Text, f.Fix)
			return f
		}
	}
	s.Fatalf("no problem matches %q: %+v", pattern, findings)
	return doctor.Finding{}
}

func (s scenario) assertNoFindings() {
	s.Helper()
	if findings := s.getFindings("selinux"); len(findings) != 0 {
		s.Errorf("doctor found %+v", findings)
	}
}

func (s scenario) testDomains() {
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		s.openLoginPrompt("alice")
		s.assertDomain("login", "local_login_t")
		s.assertDomain("keytempod", "keytempod_t")
		s.assertDomain(*systemBus, "system_dbusd_t")
		s.typeKeys(keys)
		return s.waitForLoginResult()
	})
}

func (s scenario) testConfinedSSH() {
	s.assertDomain("sshd", "sshd_t")
	_, admitted := s.runOverSSH("alice", password, "password", "true")
	s.assertRefused(admitted, newNoEvidenceOutcome(policy.CauseNotAtSeat))
	if output, ok := s.runOverSSH("alice", password+s.takeCode(), "password", "whoami"); !ok || !strings.HasSuffix(output, "alice") {
		s.Fatalf("ssh with a recovery code: %s", output)
	}
}

// testConfinedUser maps alice to staff_u. For an unconfined user, vlock and sudo
// are unconfined too.
func (s scenario) testConfinedUser() {
	const userMap = "/etc/selinux/default/seusers"
	s.runScript("sed -i '1i alice:staff_u:s0' " + userMap + "; chcon -R -u staff_u /home/alice")
	defer s.runScript("sed -i /^alice:/d " + userMap + "; restorecon -RF /home/alice")
	// logind loses its bus connection when pam_systemd calls it from a confined su.
	defer s.runScript("systemctl restart systemd-logind")
	s.assertGenuineAdmitted(s.logInAsAlice)

	s.typeCommand("keytempo status; echo status=$?")
	s.assertCommandSucceeded()

	runVlock := func(keys typist.Script) bool {
		// The policy denies Debian's wrapper script its shell.
		s.typeCommand("VLOCK_MESSAGE='Press [ENTER] to unlock' /usr/sbin/vlock-main")
		s.waitForScreen(`(?m)^Press \[ENTER\] to unlock`)
		s.typeKeys(buildFastScript(""))
		s.waitForScreen(`Password:$`)
		s.assertDomain("vlock-main", "vlock_t")
		s.typeKeys(keys)
		if strings.HasSuffix(s.waitForScreen(shellPrompt+`|Authentication failure`), "ready>") {
			return true
		}
		s.runScript("pkill -KILL vlock")
		s.waitForScreen(shellPrompt)
		return false
	}
	s.assertMismatchAndClear(runVlock(buildFastScript(password)))
	s.assertGenuineAdmitted(runVlock)

	for _, program := range []struct{ name, arguments, domain string }{
		{"sudo", "-k true", "staff_sudo_t"},
		{"su", "alice -c true", "staff_su_t"},
	} {
		s.assertGenuineAdmitted(func(keys typist.Script) bool {
			s.typeCommand(program.name + " " + program.arguments + "; echo status=$?")
			s.waitForScreen(`Password:$|` + sudoPrompt)
			s.assertDomain(program.name, program.domain)
			s.typeKeys(keys)
			if strings.Contains(s.waitForScreen(commandFinished+"|"+sudoRefused+`(?s:.*)`+sudoPrompt), sudoRefused) {
				s.typeControl("c")
				s.waitForScreen(shellPrompt)
			}
			// What a confined user may do after authentication is the distribution's choice.
			decision := s.getLastDecision()
			return decision.Service == program.name && decision.Event == "proceed"
		})
	}
}

// testConfinedRecorder checks that the recorder changes user and connects to the
// user's sound server. The guest has no microphone.
func (s scenario) testConfinedRecorder() {
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.typeCommand("systemctl --user start pulseaudio && pactl load-module module-null-source; echo status=$?")
	s.assertCommandSucceeded()
	s.applyConfig("sound = true")
	defer s.applyConfig("")
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		s.openSudoPrompt()
		s.waitUntil("runuser -u alice -- env XDG_RUNTIME_DIR=/run/user/$(id -u alice) pactl list short source-outputs | grep .")
		s.assertDomain("keytempo-sound", "keytempod_t")
		s.typeKeys(keys)
		return s.waitForSudoResult()
	})
}

func (s scenario) testNoDenials() {
	s.assertSELinuxEnforcing()
	for denial := range strings.Lines(s.runScript(listDenials)) {
		if strings.Contains(denial, "keytempo") {
			s.Error(denial)
		}
	}
	s.assertNoFindings()
}

func (s scenario) testWrongLabels() {
	s.runScript("chcon -t var_lib_t /var/lib/keytempo/accounts")
	s.runScript(s.requireProblem(`accounts has the SELinux type var_lib_t, expected keytempo_var_lib_t`).Fix)
	s.assertNoFindings()
}

// testMemfdDenied checks that the rhythm and a recovery code still work when
// domain may not use the memfd.
func (s scenario) testMemfdDenied(domain string) {
	// Each call replaces the module of the last.
	const moduleFile = "/usr/share/selinux/packages/no_memfd.cil"
	s.writeFile(moduleFile, "(deny "+domain+" keytempo_tmpfs_t (file (map read write)))")
	s.runScript("semodule -i " + moduleFile)
	s.assertMismatchAndClear(s.logInAsAlice(buildFastScript(password)))
	s.assertGenuineAdmitted(s.logInAsAlice)
	if !s.logInAsAlice(buildFastScript(password + s.takeCode())) {
		s.Error("a recovery code was refused")
	}
	if !s.logIn("bob", buildFastScript(bobPassword)) {
		s.Error("an account that is not enforced was refused")
	}
	s.requireProblem(`denied ` + domain + ` \{ .*(read|write|map).* \} on keytempo_tmpfs_t \(class file\)`)
}

// testModuleAbsent leaves the machine as release 0.1.1 did, with alice not enforced.
func (s scenario) testModuleAbsent() {
	// Without auditd, doctor must find the denial in the journal.
	s.runScript("rm -rf /var/lib/selinux/default/active/modules/400/no_memfd; systemctl stop keytempod; " +
		moduleScript + " unload; systemctl start keytempod; systemctl kill auditd")
	s.assertDomain("keytempod", "initrc_t")
	if !s.logIn("bob", buildFastScript(bobPassword)) {
		s.Error("an account that is not enforced was refused")
	}

	s.logOut()
	s.typeKeys(buildFastScript("alice"))
	s.Logf("alice sees:\n%s", s.waitForScreen(`keytempo(?s:.*)Password:$`))
	s.typeKeys(s.nextGenuineScript(password))
	if s.waitForLoginResult() {
		s.Error("an enforced account logged in without the daemon")
	}
	s.requireProblem(`policy module is not loaded`)
	s.requireProblem(`denied local_login_t \{ send_msg \} on initrc_t \(class dbus\)`)

	s.runScript("keytempo unenforce alice")
	if !s.logInAsAlice(buildFastScript(password)) {
		s.Error("unenforce did not let the password in")
	}
	if output, ok := s.tryScript("keytempo enforce alice </dev/null"); ok || !strings.Contains(output, moduleScript+" load") {
		s.Errorf("enforce did not decline with the fix: %s", output)
	}
}

func (s scenario) testUpgradeLoadsModule() {
	// Release 0.1.1 enforced accounts without the module.
	s.runScript("touch /var/lib/keytempo/enforced/$(id -u alice)-alice")
	s.runScript("dpkg -i /opt/2/*.deb")
	s.assertDomain("keytempod", "keytempod_t")
	s.issueCodes()
	s.assertMismatchAndClear(s.logInAsAlice(buildFastScript(password)))
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.assertNoFindings()
}

func (s scenario) testRemovalUnloadsModule() {
	s.runScript("dpkg -r libpam-keytempo")
	if left := s.runScript("{ semodule -l; find /var/lib/keytempo /var/lib/keytempo-enforced -printf '%Z\n'; } | grep -E 'keytempo|unlabeled' || true"); left != "" {
		s.Errorf("the removal left:\n%s", left)
	}
	if !s.logInAsAlice(buildFastScript(password)) {
		s.Error("the password was refused after the removal")
	}
	s.assertSELinuxEnforcing()
}
