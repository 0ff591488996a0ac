//go:build vm

package vm

import (
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/typist"
)

const (
	systemPAMDirectory = "/etc/pam.d"
	// newPassword has the length of password and Shift at the same index, so the recorded times fit it.
	newPassword = "/wuq7Kymbd"
)

// issueCodes has root replace alice's recovery codes.
func (s scenario) issueCodes() {
	s.Helper()
	s.codes = strings.Fields(s.runScript("keytempo codes alice 2>/dev/null"))
}

// takeCode returns a recovery code, which the caller must spend. It issues new
// codes before the daemon would warn that few are left.
func (s scenario) takeCode() string {
	s.Helper()
	if len(s.codes) <= policy.LowCodeCount+1 {
		s.issueCodes()
	}
	code := s.codes[0]
	s.codes, s.spentCodes = s.codes[1:], append(s.spentCodes, code)
	return code
}

// assertCodeCount checks that exactly the codes from takeCode have been spent.
func (s scenario) assertCodeCount() {
	s.Helper()
	if count := int(s.getStatus("alice").CodesLeft); count != len(s.codes) {
		s.Fatalf("%d recovery codes are left, expected %d", count, len(s.codes))
	}
}

// authenticateUntyped gives text to the login service in pamDirectory, as a remote login, which has no sample.
func (s scenario) authenticateUntyped(pamDirectory, user, text string) bool {
	s.Helper()
	output := s.runScript(fmt.Sprintf("/opt/pamclient -confdir %s -rhost client.example -user '%s' <<<%s", pamDirectory, user, text))
	return strings.Contains(output, `"Status":0`)
}

// clearMismatches logs in with a recovery code and no sample, so that no mismatch
// is outstanding and the profile stays as it is. It returns the spent code.
func (s scenario) clearMismatches() string {
	s.Helper()
	code := s.takeCode()
	if !s.authenticateUntyped(systemPAMDirectory, "alice", s.currentPassword+code) {
		s.Fatalf("a recovery code was refused, with %+v", s.getLastDecision())
	}
	return code
}

func (m machine) runOnHost(program string, arguments ...string) string {
	m.Helper()
	var errorOutput strings.Builder
	command := exec.Command(program, arguments...)
	command.Stderr = &errorOutput
	output, err := command.Output()
	if err != nil {
		m.Fatalf("%s: %v\n%s", command, err, &errorOutput)
	}
	return strings.TrimSpace(string(output))
}

// generateTOTPCode returns oathtool's code for a time step of the guest's clock that
// is not yet used: the current one or the next. It waits if both are used.
func (s scenario) generateTOTPCode() string {
	s.Helper()
	const periodSeconds = 30
	now, err := strconv.ParseInt(s.runScript("echo $EPOCHSECONDS"), 10, 64)
	s.requireNoError(err)
	s.lastTOTPStep = max(s.lastTOTPStep+1, now/periodSeconds)
	time.Sleep(time.Duration((s.lastTOTPStep-1)*periodSeconds-now) * time.Second)
	return s.runOnHost("oathtool", "--totp", "--base32", fmt.Sprint("--now=@", s.lastTOTPStep*periodSeconds), s.totpSecret)
}

// scanQRCode decodes the QR code in a screenshot.
func (m machine) scanQRCode() string {
	m.Helper()
	path := filepath.Join(m.TempDir(), "screen.ppm")
	m.runMonitorCommand(fmt.Sprintf(`{"execute":"screendump","arguments":{"filename":%q}}`, path))
	return m.runOnHost("zbarimg", "--quiet", "--raw", "--nodbus", "-Sdisable", "-Sqrcode.enable", path)
}

// testAddAuthenticator has alice add one before enforcement, without root, after a matching login.
func (s scenario) testAddAuthenticator() {
	s.reference.recordUnenforcedLogins(s.T, s.genuine[0])
	s.assertGenuineAdmitted(s.logInAsAlice)
	for attemptCount := 1; ; attemptCount++ {
		s.reference.recordUnenforcedLogins(s.T, s.genuine[0])
		if s.runSudo(s.nextGenuineScript(password)) && s.getLastDecision().Cause == policy.CauseMatch {
			break
		}
		if attemptCount == policy.MaxConsecutiveFailures {
			s.Fatalf("none of %d genuine typings matched", attemptCount)
		}
	}
	s.typeCommand("keytempo totp add; echo status=$?")
	screen := s.waitForScreen(`app shows:$|` + commandFinished)
	secret := regexp.MustCompile(`enter the secret: ([A-Z2-7]+)\n`).FindStringSubmatch(screen)
	if secret == nil {
		s.Fatalf("the screen has no secret:\n%s", screen)
	}
	s.totpSecret = secret[1]
	uri, err := url.Parse(s.scanQRCode())
	s.requireNoError(err)
	if uri.Scheme != "otpauth" || uri.Host != "totp" || !strings.Contains(uri.Path, "alice") || uri.Query().Get("secret") != s.totpSecret {
		s.Fatalf("the QR code holds %s, expected an otpauth://totp URI for alice with the secret %s", uri, s.totpSecret)
	}
	s.typeKeys(buildFastScript(s.generateTOTPCode()))
	s.assertCommandSucceeded()
}

// testPasswordChange takes alice from a password change over ssh back to rhythm
// alone, without root and without a recovery code.
func (s scenario) testPasswordChange() {
	codeCount, code := s.getStatus("alice").CodesLeft, s.generateTOTPCode()
	output, admitted := s.runOverSSH("alice", password+code, "password", "whoami")
	if s.assertAdmitted(admitted, outcomeTOTP); !strings.HasSuffix(output, "alice") {
		s.Fatalf("whoami printed %q over ssh, expected alice", output)
	}
	_, admitted = s.runOverSSH("alice", password+code, "password", "true")
	s.assertRefused(admitted, outcomeWrongTOTP)

	output, changed := s.runOverSSH("alice", password+s.generateTOTPCode(), "password",
		fmt.Sprintf(`passwd <<<$'%s\n%s\n%[2]s'`, password, newPassword))
	if !changed {
		s.Fatalf("passwd failed: %s", output)
	}
	s.currentPassword = newPassword
	if !strings.Contains(output, `run "keytempo enroll"`) {
		s.Errorf("passwd did not name the next step: %s", output)
	}

	s.assertRefused(s.logInAsAlice(s.nextGenuineScript(newPassword)), outcomeUnknownPassword)
	s.waitForScreen(`try again, or type your authenticator's code`)
	code = s.generateTOTPCode()
	s.assertAdmitted(s.logInAsAlice(s.nextGenuineScript(newPassword).Concat(buildFastScript(code))), outcomeTOTP)
	s.typeCommand("keytempo enroll; echo status=$?")
	s.Logf("enroll took %d recorded typings", s.answerEnrollPrompts())

	status := s.getStatus("alice")
	if status.State != policy.Enforcing || !status.Settled || status.Changing || status.RelearnUntil != 0 || status.CodesLeft != codeCount {
		s.Fatalf("got %+v, expected an enforced and settled profile with %d recovery codes", status, codeCount)
	}
	s.assertGenuineAdmitted(func(keys typist.Script) bool {
		admitted := s.logInAsAlice(keys)
		if admitted {
			s.assertAdmitted(admitted, outcomeMatch)
		}
		return admitted
	})
	s.assertRefused(s.runSudo(s.nextGenuineScript(password)), outcomeUnknownPassword)
	s.assertMismatchAndClear(s.runSudo(buildFastScript(newPassword)))
}
