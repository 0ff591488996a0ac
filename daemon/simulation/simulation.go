// Package simulation executes the daemon's policy on a profile in memory, for
// replay, eval, report and try. It adds no rule of its own.
package simulation

import (
	"time"

	"keytempo/daemon/policy"
	"keytempo/model"
)

// An Account is enforced, and root makes its attempts. Each attempt finds the
// daily cap on updates unused. A copy shares only Profile with its original.
type Account struct {
	Profile      *model.Profile // may be nil if only Decide is called
	ProfileState policy.ProfileState
	State        policy.AccountState
	Strictness   policy.Strictness
	Now          time.Time
}

// GetThreshold returns the score at which a sample matches, with no debt.
func (a *Account) GetThreshold() float64 {
	return a.ProfileState.GetProgress().ComputeThreshold(a.Strictness)
}

func (a *Account) newEvidence(score model.ScoreResult) policy.Evidence {
	view := policy.SlotView{Opened: true, SameKeys: true, State: a.ProfileState, Score: score}
	view.State.UpdateCount = 0
	return policy.Evidence{Privileged: true, HasSample: true, Profile: view}
}

// Decide answers an attempt with the right password and score, and advances
// State. The profile does not change.
func (a *Account) Decide(score model.ScoreResult) policy.Decision {
	return a.decide(a.newEvidence(score))
}

// RedeemCode advances State by an attempt with a recovery code and no sample.
func (a *Account) RedeemCode() {
	evidence := a.newEvidence(model.ScoreResult{})
	evidence.SecondFactor, evidence.HasSample = true, false
	a.decide(evidence)
}

// RunAttempt is Decide, and then the update of a login that succeeds.
func (a *Account) RunAttempt(sample model.Sample, score model.ScoreResult) (policy.Decision, error) {
	return a.runAttempt(sample, a.newEvidence(score))
}

// EnrolSample runs a login that has a second factor beside sample.
func (a *Account) EnrolSample(sample model.Sample) error {
	evidence := a.newEvidence(a.Profile.ScoreSample(sample))
	evidence.SecondFactor = true
	_, err := a.runAttempt(sample, evidence)
	return err
}

// Authenticate runs one login, from a state with no outstanding mismatch. samples
// are its consecutive attempts. It stops when one is accepted, when a second factor
// is required, or when they run out. The account changes only if update is true.
func (a *Account) Authenticate(samples []model.Sample, update bool) (accepted bool, attemptCount int, err error) {
	login := *a
	login.State = policy.AccountState{}
	for _, sample := range samples {
		attemptCount++
		var decision policy.Decision
		if score := a.Profile.ScoreSample(sample); update {
			decision, err = login.RunAttempt(sample, score)
			a.ProfileState = login.ProfileState
		} else {
			decision = login.Decide(score)
		}
		if accepted = decision.Answer == policy.Proceed; accepted || login.State.Lockout.Locked {
			break
		}
	}
	return accepted, attemptCount, err
}

func (a *Account) decide(evidence policy.Evidence) policy.Decision {
	decision := policy.Decide(policy.Rule{Strictness: a.Strictness}, a.State, evidence, a.Now)
	a.State = decision.State
	return decision
}

func (a *Account) runAttempt(sample model.Sample, evidence policy.Evidence) (policy.Decision, error) {
	decision := a.decide(evidence)
	if decision.Answer != policy.Proceed {
		return decision, nil
	}
	login := policy.Login{Evidence: evidence, Basis: decision.Basis, Verdict: decision.Verdict, Committed: true}
	plan := policy.PlanUpdate(policy.Rule{Strictness: a.Strictness}, a.State, login, a.Now)
	a.State, a.ProfileState = plan.State, plan.ProfileState
	return decision, plan.Action.Apply(a.Profile, sample)
}
