package policy

import (
	"fmt"
	"math"
	"time"

	"keytempo/model"
)

const (
	// LoginsToReplace is how many logins must agree on a password and its keys
	// before they become the profile. One login proves nothing: another module
	// may have admitted it.
	LoginsToReplace = 3
	// MaxUpdatesPerDay bounds how fast a settled profile can be moved.
	MaxUpdatesPerDay = 20
)

// A Slot is one of an account's two sealed files. Its value is the file's name.
type Slot string

const (
	// NoSlot is neither.
	NoSlot Slot = ""
	// ProfileSlot holds the profile that scores logins.
	ProfileSlot Slot = "profile"
	// CandidateSlot holds a new password or key sequence until enough logins agree on it.
	CandidateSlot Slot = "candidate"
)

// A Login is an attempt that proceeded.
type Login struct {
	Evidence Evidence
	Basis    Basis
	Verdict  Verdict
	// Committed is true if the PAM host reported success. polkit, run0 and hyprlock never do.
	Committed bool
	// Unreported is true if the PAM host disconnected without reporting success or failure.
	Unreported bool
}

// NeedsUpdate reports whether PlanUpdate can change anything for the login, so
// that otherwise its key and sample can be wiped at once.
func (l Login) NeedsUpdate() bool {
	if l.Basis == BasisOtherPerson { // only root can vouch that the password was right
		return l.Committed && l.Evidence.Privileged
	}
	return l.Evidence.SecondFactor || l.Evidence.HasSample && (l.Committed || l.Verdict == Match)
}

// An Action is what a profile does with a sample.
type Action uint8

// The actions.
const (
	IgnoreSample Action = iota
	// RecordFingerprint keeps only enough to reject a replay of the sample.
	RecordFingerprint
	LearnSample
)

// Apply performs the action.
func (a Action) Apply(profile *model.Profile, sample model.Sample) error {
	switch a {
	case LearnSample:
		if err := profile.Learn(sample); err != nil {
			return fmt.Errorf("update the profile: %w", err)
		}
	case RecordFingerprint:
		profile.RecordReplayFingerprint(sample)
	case IgnoreSample:
	}
	return nil
}

// An Alert is an update that the journal must warn of.
type Alert uint8

// The alerts.
const (
	NoAlert Alert = iota
	// AlertProfileReplaced means that a new password replaced a settled profile without a second factor.
	AlertProfileReplaced
	// AlertOtherKeys means that the known password keeps being typed with other keys.
	AlertOtherKeys
)

// An UpdatePlan is what a login changes: the content of Source, after Action and
// with ProfileState, is written to Destination.
type UpdatePlan struct {
	Source       Slot // NoSlot starts from an empty entry
	Action       Action
	ProfileState ProfileState
	Destination  Slot // NoSlot writes no sealed file

	DropCandidate bool
	State         AccountState // the account's next state
	ChangesState  bool
	Alert         Alert
}

// PlanUpdate returns what a login changes. The slot views in its evidence must be
// current, since another login may have changed the slots after Decide.
func PlanUpdate(rule Rule, state AccountState, login Login, now time.Time) UpdatePlan {
	profile, candidate := login.Evidence.Profile, login.Evidence.Candidate
	if login.Basis == BasisEnrolment { // the second factor that opened the grant vouches for it
		login.Evidence.SecondFactor, login.Evidence.Privileged = true, true
	}
	vouched := login.Committed && login.Evidence.Privileged
	switch {
	case profile.SameKeys:
		return planProfileUpdate(rule, state, login, profile, now)
	case !profile.Opened && login.Evidence.SecondFactor && !vouched:
		// At a locker a second factor starts relearning too, but the sample is not learned.
		login.Evidence.HasSample = false
	case !vouched, login.Basis == BasisPause, profile.Opened && !login.Evidence.HasSample:
		return UpdatePlan{State: state}
	}
	return planCandidateUpdate(rule, state, login.Evidence, candidate, !profile.Opened, now)
}

func planProfileUpdate(rule Rule, state AccountState, login Login, profile SlotView, now time.Time) UpdatePlan {
	plan := UpdatePlan{Source: ProfileSlot, ProfileState: profile.State, State: state}
	next := &plan.ProfileState
	if today := uint32(now.Unix() / int64(day/time.Second)); next.UpdateDay != today {
		next.UpdateDay, next.UpdateCount = today, 0
	}
	threshold := profile.State.GetProgress().ComputeThreshold(rule.Strictness)
	switch {
	case (login.Committed || login.Unreported && next.Enrolment.Settled) && shouldLearn(rule, login, *next, isClearMatch(profile.Score, threshold), now):
		if next.Enrolment.Settled {
			next.UpdateCount++
		}
		next.recordLearnedSample(rule, profile.Score)
		startRelearning(rule, login.Evidence, next, now)
		plan.Action = LearnSample
	case classifyAt(profile.Score, threshold) == Match:
		next.recordScore(profile.Score.Score)
		plan.Action = RecordFingerprint
	}
	if plan.Action != IgnoreSample {
		plan.Destination, plan.State.Profile, plan.ChangesState = ProfileSlot, next.GetProgress(), true
	}
	// Root's login with the profile's own password and keys shows that they have not changed.
	if login.Committed && login.Evidence.Privileged && (plan.ChangesState || state.Candidate != nil) {
		plan.DropCandidate, plan.State.Candidate, plan.ChangesState = true, nil, true
	}
	return plan
}

func shouldLearn(rule Rule, login Login, profile ProfileState, clearMatch bool, now time.Time) bool {
	enrolling := !profile.Enrolment.Settled && (!rule.IsEnforced() || login.Basis != BasisPause && profile.GetProgress().IsRelearning(now))
	if login.Evidence.Privileged && (login.Evidence.SecondFactor || enrolling) {
		return true
	}
	return clearMatch && profile.UpdateCount < MaxUpdatesPerDay
}

// recordLearnedSample takes the score that the sample had before it was learned.
func (p *ProfileState) recordLearnedSample(rule Rule, score model.ScoreResult) {
	p.Enrolment = p.Enrolment.Record(classifyAt(score, p.GetProgress().ComputeThreshold(rule.Strictness)))
	if score.Valid && !math.IsNaN(score.Score) {
		p.recordScore(score.Score)
	}
}

// planCandidateUpdate collects logins with a password or keys that the profile
// does not know. LoginsToReplace of them in a row replace it.
func planCandidateUpdate(rule Rule, state AccountState, evidence Evidence, candidate SlotView, newPassword bool, now time.Time) UpdatePlan {
	plan := UpdatePlan{Destination: CandidateSlot, State: state, ChangesState: true}
	if candidate.Opened && (candidate.SameKeys || !evidence.HasSample || candidate.State.Enrolment.SampleCount == 0) {
		plan.Source, plan.ProfileState = CandidateSlot, candidate.State
	}
	next := &plan.ProfileState
	if evidence.HasSample {
		plan.Action = LearnSample
		next.recordLearnedSample(rule, candidate.Score)
	}

	promote := evidence.HasSample && next.Enrolment.SampleCount >= LoginsToReplace
	if promote && state.Profile.Settled && !evidence.SecondFactor {
		// Anyone with the password can type it on other keys, and would then train
		// the next profile. A changed password, by contrast, is noticed by its owner.
		if promote = newPassword; promote {
			plan.Alert = AlertProfileReplaced
		} else {
			plan.Alert, plan.State.Notice = AlertOtherKeys, state.Notice.recordMismatch(now, true)
		}
	}
	if newPassword || promote {
		startRelearning(rule, evidence, next, now)
	}
	if promote {
		plan.Destination, plan.DropCandidate = ProfileSlot, true
		plan.State.Profile, plan.State.Candidate, plan.State.Recent = next.GetProgress(), nil, nil
		plan.State.Lockout = LockoutState{} // it counted attempts with the old password or keys
		plan.State.TOTP = state.TOTP.promoteCandidateScope()
	} else {
		plan.State.Candidate = new(next.GetProgress())
	}
	return plan
}

// startRelearning gives an unsettled profile time, in return for a second factor.
// One that can score gets no extension, so that relearn_days stays a deadline.
func startRelearning(rule Rule, evidence Evidence, profile *ProfileState, now time.Time) {
	canScore := profile.Enrolment.SampleCount >= model.MinSamplesToScore
	if evidence.SecondFactor && !profile.Enrolment.Settled && (profile.RelearnUntil.IsZero() || !canScore) {
		profile.RelearnUntil = now.UTC().Add(rule.RelearnPeriod).Truncate(time.Second)
	}
}
