//go:build vm

package vm

import (
	"slices"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/eval"
	"keytempo/model"
)

// relativeTolerance is how far the emulator's jitter may move a score, as a share of
// the distance between the median genuine score and the median impostor score.
const relativeTolerance = 0.1

// A reference is an account that gets the recorded times directly, with no kernel in
// between. Each login starts with no outstanding mismatch, as the tests arrange for the daemon.
type reference struct {
	account   simulation.Account
	impostors []impostor
}

func newReference(t *testing.T, impostors []impostor) *reference {
	t.Helper()
	profile, err := model.NewProfile(len(password))
	if err != nil {
		t.Fatal(err)
	}
	return &reference{simulation.Account{Profile: profile}, impostors}
}

func extractSample(t *testing.T, typing eval.KeyTimes) model.Sample {
	t.Helper()
	sample, err := typing.Sample()
	if err != nil {
		t.Fatal(err)
	}
	return sample
}

// learnTyping learns typing whatever its score, as during enrolment or with a second factor.
func (r *reference) learnTyping(t *testing.T, typing eval.KeyTimes) {
	t.Helper()
	if err := r.account.EnrolSample(extractSample(t, typing)); err != nil {
		t.Fatal(err)
	}
}

// recordUnenforcedLogins learns every typing until the profile settles, and then only clear matches.
func (r *reference) recordUnenforcedLogins(t *testing.T, typings ...eval.KeyTimes) {
	t.Helper()
	for _, typing := range typings {
		if r.account.ProfileState.Enrolment.Settled {
			r.recordLogin(t, typing)
		} else {
			r.learnTyping(t, typing)
		}
	}
}

// recordLogin updates the profile as an enforced login with typings would.
func (r *reference) recordLogin(t *testing.T, typings ...eval.KeyTimes) {
	t.Helper()
	var samples []model.Sample
	for _, typing := range typings {
		samples = append(samples, extractSample(t, typing))
	}
	if _, _, err := r.account.Authenticate(samples, true); err != nil {
		t.Fatal(err)
	}
}

func (r *reference) scoreTyping(t *testing.T, typing eval.KeyTimes) model.ScoreResult {
	t.Helper()
	return r.account.Profile.ScoreSample(extractSample(t, typing))
}

// computeTolerance returns relativeTolerance on the scale of the scores.
func (r *reference) computeTolerance(t *testing.T) float64 {
	t.Helper()
	var scores []float64
	for _, impostor := range r.impostors {
		scores = append(scores, r.scoreTyping(t, impostor.typings[0]).Score)
	}
	slices.Sort(scores)
	return relativeTolerance * (r.account.ProfileState.GetProgress().MedianScore - scores[len(scores)/2])
}

// A loginResult is how a login of one or more attempts ended, with the field names of "keytempo replay".
type loginResult struct {
	Accepted     bool `json:"accepted"`
	AttemptCount int  `json:"attempt_count"`
}

// isWithinTolerance reports whether a login with typings ends in result, if its
// scores all move by the same offset of at most the tolerance.
func (r *reference) isWithinTolerance(t *testing.T, typings []eval.KeyTimes, result loginResult) bool {
	t.Helper()
	const stepCount = 10
	tolerance := r.computeTolerance(t)
	for step := -stepCount; step <= stepCount; step++ {
		if r.simulateLogin(t, typings, tolerance*float64(step)/stepCount) == result {
			return true
		}
	}
	return false
}

func (r *reference) simulateLogin(t *testing.T, typings []eval.KeyTimes, scoreOffset float64) (result loginResult) {
	t.Helper()
	account := r.account
	account.State = policy.AccountState{}
	for _, typing := range typings {
		score := r.scoreTyping(t, typing)
		score.Score += scoreOffset
		result = loginResult{account.Decide(score).Answer == policy.Proceed, result.AttemptCount + 1}
		if result.Accepted || account.State.IsLocked() {
			break
		}
	}
	return result
}

// checkVerdict compares the daemon's verdict on one attempt with the reference's, and returns admitted.
func (r *reference) checkVerdict(t *testing.T, typing eval.KeyTimes, admitted bool) bool {
	t.Helper()
	if !r.isWithinTolerance(t, []eval.KeyTimes{typing}, loginResult{admitted, 1}) {
		t.Errorf("admitted: %t, though the recording scores %.1f, with a threshold of %.1f and a tolerance of %.1f",
			admitted, r.scoreTyping(t, typing).Score, r.account.GetThreshold(), r.computeTolerance(t))
	}
	if admitted {
		r.recordLogin(t, typing)
	}
	return admitted
}
