//go:build vm

package vm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/test/typist"
)

const impostorCount = 40

// A replayRequest is one line of input to "keytempo replay".
type replayRequest struct {
	Op      string `json:"op"`
	Account string `json:"account"`
	*eval.KeyTimes
	Samples []eval.KeyTimes `json:"samples,omitempty"`
	Update  bool            `json:"update,omitempty"`
}

// TestImpostors gives each impostor the password and every attempt that the policy
// allows, and compares the daemon's results with those of "keytempo replay".
func TestImpostors(t *testing.T) {
	s := newScenario(t, machineOptions{})
	s.installFromSource()
	authenticate := s.startPromptLoop()
	requests := s.enrolGenuineTypist(authenticate)
	s.enforceAlice()
	t.Logf("%s settled after %d typings; the threshold is %.2f and the tolerance %.2f",
		s.genuineName, len(requests), s.reference.account.GetThreshold(), s.reference.computeTolerance(t))

	// The last typings are the most practised, and take half as long as the first.
	impostors := slices.Clone(s.impostors[:impostorCount])
	for index, impostor := range impostors {
		impostors[index].typings = impostor.typings[len(impostor.typings)-policy.MaxConsecutiveFailures:]
	}
	var results, expected []loginResult
	var admittedCount, attemptCount int
	for index, impostor := range impostors {
		expected = append(expected, s.reference.simulateLogin(t, impostor.typings, 0))
		result := s.runImpostorLogin(impostor, authenticate)
		if !s.reference.isWithinTolerance(t, impostor.typings, result) {
			t.Errorf("%s: the daemon's result is %+v, expected %+v or another within the tolerance",
				impostor.name, result, expected[index])
		}
		if result.Accepted {
			admittedCount++
			s.reference.recordLogin(t, impostor.typings...)
		}
		attemptCount += result.AttemptCount
		results = append(results, result)
		requests = append(requests, replayRequest{Op: "authenticate", Account: "alice", Samples: impostor.typings, Update: result.Accepted})
		t.Logf("%s: %+v", impostor.name, result)
	}
	if count := s.runScript("journalctl -o cat KEYTEMPO_EVENT=refuse KEYTEMPO_CAUSE=mismatch | wc -l"); count != strconv.Itoa(attemptCount-admittedCount) {
		t.Errorf("the journal has %s mismatches, expected one for each of %d refusals", count, attemptCount-admittedCount)
	}

	var verdictDifferenceCount, attemptDifferenceCount int
	for index, replayed := range s.runReplay(requests)[len(requests)-impostorCount:] {
		if replayed != results[index] {
			t.Logf("%s: the daemon's result is %+v, and replay's is %+v", impostors[index].name, results[index], replayed)
		}
		if replayed != expected[index] {
			t.Errorf("%s: replay's result is %+v, expected the reference's %+v", impostors[index].name, replayed, expected[index])
		}
		if replayed.Accepted != results[index].Accepted {
			verdictDifferenceCount++
		} else if replayed.AttemptCount != results[index].AttemptCount {
			attemptDifferenceCount++
		}
	}
	t.Logf("%d of %d impostors were admitted, in %d attempts; %d verdicts differ from replay's, and %d more logins differ in their attempt count",
		admittedCount, impostorCount, attemptCount, verdictDifferenceCount, attemptDifferenceCount)
	s.assertGenuineAdmitted(authenticate)
}

// startPromptLoop has root's shell on tty1 authenticate alice repeatedly, with no
// fail delay. The returned function answers one prompt.
func (s scenario) startPromptLoop() func(typist.Script) bool {
	s.runScript("echo root:" + bobPassword + ` | chpasswd; echo "PS1='ready> '" >/root/.profile`)
	s.writeFile("/root/loop", `for ((index = 1; ; index++)); do echo "prompt $index"; /opt/pamclient -user alice; done`)
	if !s.logIn("root", buildFastScript(bobPassword)) {
		s.Fatal("root's console login was refused")
	}
	s.typeCommand(". loop")
	promptIndex := 0
	waitForPrompt := func() string {
		promptIndex++
		return s.waitForScreen(fmt.Sprintf(`prompt %d\n.*Password: "}$`, promptIndex))
	}
	waitForPrompt()
	statusPattern := regexp.MustCompile(`"Status":(\d+)`)
	return func(keys typist.Script) bool {
		s.typeKeys(keys)
		statuses := statusPattern.FindAllStringSubmatch(waitForPrompt(), -1)
		return statuses[len(statuses)-1][1] == "0"
	}
}

// enrolGenuineTypist logs in until the profile settles, and returns the same enrolment as requests.
func (s scenario) enrolGenuineTypist(authenticate func(typist.Script) bool) (requests []replayRequest) {
	const maxTypings = 60
	for len(requests) < policy.MinSamplesToSettle || !s.getStatus("alice").Settled {
		if len(requests) == maxTypings {
			s.Fatalf("not settled after %d typings", maxTypings)
		}
		requests = append(requests, replayRequest{Op: "learn", Account: "alice", KeyTimes: &s.genuine[0]})
		s.reference.learnTyping(s.T, s.genuine[0])
		if !authenticate(s.nextGenuineScript(password)) {
			s.Fatal("a learning account was refused")
		}
	}
	if count := int(s.getStatus("alice").Samples); count != len(requests) {
		s.Fatalf("%d prompts added %d samples", len(requests), count)
	}
	return requests
}

// runImpostorLogin makes attempts until one is admitted or a second factor is
// required. It leaves no mismatch outstanding.
func (s scenario) runImpostorLogin(impostor impostor, authenticate func(typist.Script) bool) loginResult {
	for index, typing := range impostor.typings {
		if admitted := authenticate(typist.BuildScript(password, typing)); admitted || s.getStatus("alice").Locked {
			s.clearMismatches()
			return loginResult{admitted, index + 1}
		}
	}
	s.Fatalf("%s needs no second factor after %d mismatches", impostor.name, len(impostor.typings))
	return loginResult{}
}

// runReplay returns the installed command's reply to each request.
func (s scenario) runReplay(requests []replayRequest) []loginResult {
	var input bytes.Buffer
	for _, request := range requests {
		s.requireNoError(json.NewEncoder(&input).Encode(request))
	}
	s.writeFile("/run/requests", input.String())
	replies := json.NewDecoder(strings.NewReader(s.runScript("keytempo replay </run/requests")))
	results := make([]loginResult, len(requests))
	for index := range results {
		var reply struct {
			loginResult
			Error string `json:"error"`
		}
		if s.requireNoError(replies.Decode(&reply)); reply.Error != "" {
			s.Fatalf("replay: %s", reply.Error)
		}
		results[index] = reply.loginResult
	}
	return results
}
