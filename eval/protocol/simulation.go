package protocol

import (
	"slices"

	"keytempo/daemon/policy"
	"keytempo/daemon/simulation"
	"keytempo/model"
)

// EnrolmentSampleCount is how many samples are learned before enforcement begins.
const EnrolmentSampleCount = 20

// A Counter counts the trials in which an event occurred.
type Counter struct{ EventCount, TrialCount int }

// Record adds one trial.
func (t *Counter) Record(occurred bool) {
	if t.TrialCount++; occurred {
		t.EventCount++
	}
}

// Add adds other's trials.
func (t *Counter) Add(other Counter) {
	t.EventCount, t.TrialCount = t.EventCount+other.EventCount, t.TrialCount+other.TrialCount
}

// Rate is NaN if there were no trials.
func (t Counter) Rate() float64 { return float64(t.EventCount) / float64(t.TrialCount) }

// UsageStats are the results of simulating enforced accounts.
type UsageStats struct {
	NonMatches      Counter // of genuine samples
	FarMismatches   Counter // of genuine samples
	Over3Attempts   Counter // of genuine logins
	RecoveryCodes   Counter // genuine logins that needed a recovery code
	ImpostorMatches Counter // matches among one persistent impostor's samples
}

// Add adds another account's results.
func (l *UsageStats) Add(other UsageStats) {
	l.NonMatches.Add(other.NonMatches)
	l.FarMismatches.Add(other.FarMismatches)
	l.Over3Attempts.Add(other.Over3Attempts)
	l.RecoveryCodes.Add(other.RecoveryCodes)
	l.ImpostorMatches.Add(other.ImpostorMatches)
}

// FilterForSimulation returns the accounts that have a day's samples left after
// enrolment.
func FilterForSimulation(accounts []*Account) []*Account {
	return slices.DeleteFunc(slices.Clone(accounts), func(a *Account) bool {
		return len(slices.Concat(a.Days...)) < EnrolmentSampleCount+SamplesPerDay
	})
}

// SimulateUsage enforces the account after enrolment, and then applies the daemon's
// policy to each sample. A lock-out consumes a recovery
// code, which makes the profile learn that sample. An impostor tries before every second
// genuine sample; if withPoisoning is true, the update rule applies to those attempts
// too. onDay, if not nil, receives the account before every SamplesPerDay samples.
func (a *Account) SimulateUsage(withPoisoning bool, onDay func(round int, enforced *simulation.Account)) (UsageStats, error) {
	var stats UsageStats
	genuineSamples := slices.Concat(a.Days...)
	genuine, err := enrol(model.GetDefaultNetwork(), policy.Standard, genuineSamples[:EnrolmentSampleCount])
	if err != nil {
		return stats, err
	}
	profile := genuine.Profile
	impostorSamples := a.getImpostorSamples(a.KeyCount() * len(genuineSamples)) // arbitrary, but deterministic
	for i, sample := range genuineSamples[EnrolmentSampleCount:] {
		if i%SamplesPerDay == 0 && onDay != nil {
			onDay(i/SamplesPerDay, genuine)
		}
		if i%2 == 1 {
			attempt := impostorSamples[i/2%len(impostorSamples)]
			result := profile.ScoreSample(attempt)
			// An impostor's recorded samples repeat, where a real impostor would type
			// new ones.
			result.Replayed = false
			// The impostor's mismatches are kept apart from the owner's.
			impostor := simulation.Account{Profile: profile, ProfileState: genuine.ProfileState}
			accepted := impostor.Decide(result).Answer == policy.Proceed
			stats.ImpostorMatches.Record(accepted)
			if accepted && withPoisoning {
				if _, err := impostor.RunAttempt(attempt, result); err != nil {
					return stats, err
				}
				genuine.ProfileState = impostor.ProfileState
			}
		}
		failureCount, result := genuine.State.Lockout.ConsecutiveFailures, profile.ScoreSample(sample)
		if failureCount == 0 { // a retry follows at once, and a new login hours later
			genuine.Now = genuine.Now.Add(policy.FailureDrainInterval)
		}
		decision, err := genuine.RunAttempt(sample, result)
		accepted, locked := decision.Answer == policy.Proceed, genuine.State.Lockout.Locked
		stats.NonMatches.Record(!accepted)
		stats.FarMismatches.Record(policy.IsFarMismatch(result))
		if accepted || locked {
			stats.Over3Attempts.Record(failureCount >= 3)
			stats.RecoveryCodes.Record(locked)
		}
		if locked {
			err = genuine.EnrolSample(sample)
		}
		if err != nil {
			return stats, err
		}
	}
	return stats, nil
}
