package test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

// An accountModel is what the test knows of an enforced account, without asking the daemon.
type accountModel struct {
	*fixture
	random *rand.Rand
	steps  []string

	user string
	uid  int
	// passwordSeen is false from a password change, or the corruption of a sealed file,
	// until the next second factor. Meanwhile status cannot know of it.
	passwordSeen bool
	usedFactors  []string
	usedSteps    map[int64]bool
}

func (m *accountModel) fail(format string, args ...any) {
	m.t.Helper()
	m.t.Fatalf("after %s: %s", strings.Join(m.steps, ", "), fmt.Sprintf(format, args...))
}

func (m *accountModel) expectRefused(text string, keys typist.Script, flags ...string) {
	m.t.Helper()
	if m.runLoginAs(m.user, text, keys, flags...).Status == harness.Success {
		m.fail("%q logged in, with cause %q", text, string(m.ReadLastCause()))
	}
}

// takeFactor returns an unused second factor of either kind.
func (m *accountModel) takeFactor() string {
	if m.random.IntN(2) == 0 && m.getAccountStatus(m.user).TOTPBlockedUntil == 0 {
		code := m.nextTOTP()
		for m.usedSteps[m.Now().Unix()/30] {
			code = m.nextTOTP()
		}
		m.usedSteps[m.Now().Unix()/30] = true
		return code
	}
	if len(m.recoveryCodes) == 0 {
		m.recoveryCodes = strings.Fields(m.requireCLI("codes", m.user))
	}
	code := m.recoveryCodes[0]
	m.recoveryCodes = m.recoveryCodes[1:]
	return code
}

func (m *accountModel) logInWithFactor(factor string) {
	keys, flags := m.nextGenuineScript().Concat(buildSteadyScript(factor)), [][]string{nil, {"-setcred=false"}, {"-rhost", remoteHost}}[m.random.IntN(3)]
	if actual := m.runLoginAs(m.user, m.password+factor, keys, flags...); actual.Status != harness.Success {
		m.fail("the owner was refused with %q and %v, with cause %q", factor, flags, string(m.ReadLastCause()))
	}
	m.passwordSeen, m.usedFactors = true, append(m.usedFactors, factor)
}

func (m *accountModel) logInWithRhythm() {
	status := m.getAccountStatus(m.user)
	admitted, cause := m.runLoginAs(m.user, m.password, m.nextGenuineScript()).Status == harness.Success, m.ReadLastCause()
	scored := cause == policy.CauseMatch || cause == policy.CauseMismatch
	if status.State != policy.Enforcing || admitted != (cause == policy.CauseMatch) || m.passwordSeen && scored == status.NeedsSecondFactor {
		m.fail("status was %+v, and the login's cause is %q", status, string(cause))
	}
}

// changeIdentity needs a password that the daemon has seen: with a new password and
// a new name at once, the user cannot be told from a new person.
func (m *accountModel) changeIdentity() {
	if !m.passwordSeen {
		return
	}
	m.requireNoError(m.RemoveUser(m.user))
	if m.random.IntN(2) == 0 {
		m.user += "a"
	} else {
		m.uid++
	}
	m.requireNoError(m.SetUser(m.user, m.uid, m.password))
	m.expectRefused(m.password, nil, "-rhost", remoteHost)
}

func (m *accountModel) corruptFile() {
	m.getAccountStatus(m.user) // waits for writes, and restores the record from its copy
	name := []string{"record.json", "profile", "candidate", "scores.jsonl", "pending"}[m.random.IntN(5)]
	path := m.Path("state", "accounts", fmt.Sprint(m.uid, "-", m.user), name)
	if _, err := os.Stat(path); err == nil {
		m.requireNoError(os.Truncate(path, m.random.Int64N(40)))
		m.passwordSeen = m.passwordSeen && name != "profile" && name != "candidate"
	}
}

// The password without the rhythm or a second factor never gets in, the owner with a
// second factor always does, no factor works twice, and status says what happens.
func TestRandomSequencesKeepInvariants(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &accountModel{fixture: newTOTPFixture(t), random: rand.New(rand.NewPCG(seed, 1)), user: "alice", uid: aliceUID,
				passwordSeen: true, usedSteps: map[int64]bool{}}
			operations := []struct {
				name string
				run  func()
			}{
				{"rhythm", m.logInWithRhythm},
				{"rhythm", m.logInWithRhythm},
				{"factor", func() { m.logInWithFactor(m.takeFactor()) }},
				{"factor", func() { m.logInWithFactor(m.takeFactor()) }},
				{"impostor", func() { m.expectRefused(m.password, m.nextImpostorScript()) }},
				{"remote", func() { m.expectRefused(m.password, nil, "-rhost", remoteHost) }},
				{"typo", func() {
					factor := m.takeFactor()
					m.expectRefused(m.password+"x"+factor, buildSteadyScript(m.password+"x"+factor))
					m.logInWithFactor(factor)
				}},
				{"used factor", func() {
					if len(m.usedFactors) > 0 {
						m.expectRefused(m.password+m.usedFactors[len(m.usedFactors)-1-m.random.IntN(min(len(m.usedFactors), 2))], nil)
					}
				}},
				{"password", func() {
					m.password, m.passwordSeen = fmt.Sprintf("quince-%04dx", m.random.IntN(10000)), false
					m.setTypedKeys(m.password)
					m.requireNoError(m.SetUser(m.user, m.uid, m.password))
				}},
				{"identity", m.changeIdentity},
				{"clock", func() {
					m.requireNoError(m.AdvanceClock(time.Duration(m.random.NormFloat64() * float64(1000*time.Hour))))
				}},
				{"kill", func() { m.requireNoError(errors.Join(m.KillDaemon(), m.StartDaemon(""))) }},
				{"corruption", m.corruptFile},
			}
			for range 60 {
				operation := operations[m.random.IntN(len(operations))]
				m.steps = append(m.steps, operation.name)
				operation.run()
			}
		})
	}
}
