//go:build vm

package vm

import (
	"fmt"
	"strings"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

// TestDirectoryUsers has alice and carol in an LDAP server on the guest's
// loopback interface, behind sssd. carol is never enforced.
func TestDirectoryUsers(t *testing.T) {
	s := newScenario(t, machineOptions{
		packages:        []string{"slapd", "ldap-utils", "sssd-ldap", "libnss-sss", "libpam-sss"},
		kernelArguments: []string{"systemd.mask=slapd.service"},
	})
	s.runSteps([]step{{"start the directory", scenario.startDirectory}})
	s.runLoginScenario()
	s.runIndependentSteps([]step{
		{"other spellings, case_sensitive = false", func(s scenario) { s.testNameSpellings("false") }},
		{"other spellings, case_sensitive = preserving", func(s scenario) { s.testNameSpellings("preserving") }},
		{"the directory changes the name's case", scenario.testNameCaseChange},
		{"offline", scenario.testOfflineLogin},
		{"pam_sss prompts", scenario.testSSSPrompt},
		{"unenforce with sssd stopped", scenario.testUnenforceWithoutSSSD},
	})
}

const (
	slapdConfig = `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
include /etc/ldap/schema/inetorgperson.schema
loglevel 0
moduleload back_mdb
database mdb
suffix dc=test
rootdn cn=admin,dc=test
rootpw admin
directory /var/lib/test-ldap
`
	// The arguments are the name, the uid and the password.
	userEntry = `
dn: cn=%[1]s,dc=test
objectClass: inetOrgPerson
objectClass: posixAccount
cn: %[1]s
sn: %[1]s
uid: %[1]s
mail: %[1]s.smith@mail.test
uidNumber: %[2]d
gidNumber: 100
homeDirectory: /home/%[1]s
loginShell: /bin/bash
userPassword: %[3]s
`
	// The arguments are the value of case_sensitive, and further sections.
	sssdConfig = `[sssd]
services = nss, pam
domains = corp
[pam]
pam_verbosity = 2
[domain/corp]
id_provider = ldap
ldap_uri = ldap://127.0.0.1
ldap_search_base = dc=test
ldap_id_use_start_tls = false
ldap_auth_disable_tls_never_use_in_production = true
cache_credentials = true
case_sensitive = %s
%s
`
	// In this order pam_unix is skipped for a directory user, so pam_sss prompts.
	fedoraStack = `auth ` + harness.ModuleControl + ` pam_keytempo.so
auth [default=1 ignore=ignore success=ok] pam_localuser.so
auth sufficient pam_unix.so nullok
auth sufficient pam_sss.so forward_pass
auth required pam_deny.so
`
	// sssOnlyDirectory holds a login service without keytempo. In /etc/pam.d, setup would report it.
	sssOnlyDirectory = "/root/sss-only"
	ldapModify       = "ldapmodify -x -H ldap://127.0.0.1 -D cn=admin,dc=test -w admin"
	stopLDAP         = "systemctl stop test-ldap"
)

func (s scenario) startDirectory() {
	s.writeFile("/etc/ldap/test.conf", slapdConfig)
	s.writeFile("/root/users.ldif", "dn: dc=test\nobjectClass: domain\ndc: test\n"+
		fmt.Sprintf(userEntry, "alice", 20001, password)+fmt.Sprintf(userEntry, "carol", 20002, bobPassword))
	s.runScript("mkdir " + sssOnlyDirectory + "; echo 'auth required pam_sss.so' >" + sssOnlyDirectory + "/login")
	s.runScript("userdel alice; mkdir /var/lib/test-ldap; slapadd -f /etc/ldap/test.conf -l /root/users.ldif")
	s.startLDAP()
	s.configureSSSD("false", "")
	s.runScript(`cp -r /home/alice /home/carol
		for user in alice carol; do chown -R $user: /home/$user; done
		gpasswd -a alice sudo
		test -z "$(getent -s files passwd alice)"`)
}

func (s scenario) startLDAP() {
	s.Helper()
	s.runScript("systemd-run --quiet --collect --unit=test-ldap slapd -d 0 -f /etc/ldap/test.conf -h ldap://127.0.0.1")
	s.waitUntil("ldapwhoami -x -H ldap://127.0.0.1")
}

// configureSSSD restarts sssd with an empty cache.
func (s scenario) configureSSSD(caseSensitive, sections string) {
	s.Helper()
	s.writeFile("/etc/sssd/sssd.conf", fmt.Sprintf(sssdConfig, caseSensitive, sections))
	s.runScript(`chmod 600 /etc/sssd/sssd.conf
		systemctl stop sssd
		rm -f /var/lib/sss/db/* /var/lib/sss/mc/*
		systemctl reset-failed
		systemctl start sssd`)
	s.waitUntil("getent passwd alice")
}

// assertNameEnforced checks that alice's enforcement and recovery codes apply to name.
func (s scenario) assertNameEnforced(name string) {
	s.Helper()
	if !s.authenticateUntyped(sssOnlyDirectory, name, password) {
		s.Errorf("pam_sss alone refused the name %q, so it tests nothing", name)
		return
	}
	if s.authenticateUntyped(systemPAMDirectory, name, password) {
		s.Errorf("the password alone logged in as %q, which NSS resolves to %s", name, s.runScript("getent passwd '"+name+"' || true"))
		return
	}
	s.assertRefused(false, newNoEvidenceOutcome(policy.CauseNotAtSeat))
	if state := s.getStatus(name).State; state != policy.Enforcing {
		s.Errorf("the state of %q is %s, expected %s", name, state, policy.Enforcing)
	}
	s.assertAdmitted(s.authenticateUntyped(systemPAMDirectory, name, password+s.takeCode()), outcomeRecoveryCode)
}

// testNameSpellings checks that every name that sssd takes for alice is enforced.
func (s scenario) testNameSpellings(caseSensitive string) {
	s.configureSSSD(caseSensitive, "")
	for _, name := range []string{"ALICE", "aLiCe", "alice@corp", "Alice@CORP", "alice.smith@mail.test"} {
		s.assertNameEnforced(name)
	}
	logIn := func(keys typist.Script) bool { return s.logIn("Alice", keys) }
	s.assertImpostorRefused(logIn)
	s.assertGenuineAdmitted(logIn)
}

// testNameCaseChange makes NSS return "Alice" for the account that was enforced as "alice".
func (s scenario) testNameCaseChange() {
	const setName = ldapModify + " <<<$'dn: cn=alice,dc=test\\nreplace: uid\\nuid: %s'"
	s.Cleanup(func() {
		s.runScript(fmt.Sprintf(setName, "alice"))
		s.configureSSSD("false", "")
	})
	s.runScript(fmt.Sprintf(setName, "Alice"))
	s.configureSSSD("preserving", "")
	s.runScript("getent passwd alice | grep ^Alice:")
	s.assertNameEnforced("alice")
	s.assertNameEnforced("Alice")
	s.assertGenuineAdmitted(s.logInAsAlice)
}

func (s scenario) testOfflineLogin() {
	s.assertGenuineAdmitted(s.logInAsAlice) // sssd caches the password
	s.runScript(stopLDAP)
	s.Cleanup(s.startLDAP)
	s.assertImpostorRefused(s.logInAsAlice)
	s.assertGenuineAdmitted(s.logInAsAlice)
	s.waitForScreen("cached credentials")
	s.assertGenuineAdmitted(s.runSudo)
}

func (s scenario) testSSSPrompt() {
	s.runScript("cp /etc/pam.d/common-auth /run/common-auth")
	s.Cleanup(func() { s.runScript("cp /run/common-auth /etc/pam.d/common-auth") })
	s.writeFile("/etc/pam.d/common-auth", fedoraStack)

	// With pam_sss's default prompt, an account that is not enforced learns.
	s.configureSSSD("false", "")
	if !s.logIn("carol", typist.BuildSteadyScript(bobPassword, slowKeyInterval)) {
		s.Fatal("a learning account was refused")
	}
	if samples := s.getStatus("carol").Samples; samples != 1 {
		s.Errorf("carol has %d samples after one login, expected 1", samples)
	}

	s.configureSSSD("false", "[prompting/password]\npassword_prompt = Corp secret:")
	s.logOut()
	s.typeKeys(buildFastScript("carol"))
	if screen := s.waitForScreen(`(Password|secret):$`); !strings.HasSuffix(screen, "Corp secret:") {
		s.Errorf("carol did not get pam_sss's prompt:\n%s", screen)
	}
	s.typeKeys(buildFastScript(bobPassword))
	if !s.waitForLoginResult() {
		s.Error("carol was refused at pam_sss's prompt")
	}

	s.assertImpostorRefused(s.logInAsAlice)
	s.assertGenuineAdmitted(s.logInAsAlice)
}

func (s scenario) testUnenforceWithoutSSSD() {
	// Masked, because its sockets would start it again.
	s.runScript(`systemctl mask --now sssd
		rm -f /var/lib/sss/mc/*
		test -z "$(getent passwd alice)"
		test -n "$(ls /var/lib/keytempo/enforced)"
		keytempo unenforce alice
		test -z "$(ls /var/lib/keytempo/enforced)"
		systemctl unmask sssd`)
	s.configureSSSD("false", "")
	if !s.logInAsAlice(buildFastScript(password)) {
		s.Fatal("unenforce did not let the password in")
	}
}
