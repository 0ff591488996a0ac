package policy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"keytempo/model"
)

const (
	maxRecentOutcomes = 20

	maxUnscoredServices    = 32
	unscoredServiceTTL     = 30 * day
	unscoredServiceRefresh = day // so that a busy service costs one write a day

	day = 24 * time.Hour
)

// An AccountState is what the rules keep about an account outside its sealed
// files. Its JSON tags, and those of its parts, belong to the store's format.
type AccountState struct {
	Lockout LockoutState `json:"misses"`
	Recent  []Outcome    `json:"recent,omitempty"` // oldest first

	Notice      Notice    `json:"notice,omitzero"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	// LateAttemptCount counts the attempts made implausibly long after PausedUntil.
	LateAttemptCount int       `json:"attempts_after_pause,omitzero"`
	TOTP             TOTPState `json:"totp,omitzero"`
	Grant            Grant     `json:"grant,omitzero"`
	// UnscoredServices has the time at which each service last had no keystrokes.
	UnscoredServices map[string]time.Time `json:"unjudged,omitempty"`

	// What the sealed files held when they were last written.
	Profile   Progress  `json:"profile"`
	Candidate *Progress `json:"candidate,omitempty"`
}

// An Outcome is the verdict on one scored sample.
type Outcome struct {
	Time    time.Time `json:"time"`
	Service string    `json:"service"`
	Match   bool      `json:"match"`
}

// CountRecent returns how many of the recent outcomes were matches and mismatches.
func (s AccountState) CountRecent() (matchCount, mismatchCount int) {
	for _, outcome := range s.Recent {
		if outcome.Match {
			matchCount++
		}
	}
	return matchCount, len(s.Recent) - matchCount
}

func (s *AccountState) appendOutcome(outcome Outcome) {
	s.Recent = slices.Concat(s.Recent[max(len(s.Recent)+1-maxRecentOutcomes, 0):], []Outcome{outcome})
}

// IsPaused reports whether a pause is in effect. An end that is further ahead
// than any pause lasts means that the clock has gone back.
func (s AccountState) IsPaused(now time.Time) bool {
	return now.Before(s.PausedUntil) && s.PausedUntil.Before(now.AddDate(0, 0, MaxPauseDays+1))
}

// expirePause erases a pause that has ended, or a clock that is set back would revive
// it. A clock far past the end may itself be wrong, so it takes several such attempts.
func (s *AccountState) expirePause(now time.Time) (changed bool) {
	const plausibleDelay, maxLateAttempts = 30 * day, 3
	if s.PausedUntil.IsZero() || now.Before(s.PausedUntil) {
		return false
	}
	if s.LateAttemptCount++; s.LateAttemptCount >= maxLateAttempts || now.Sub(s.PausedUntil) <= plausibleDelay {
		s.PausedUntil, s.LateAttemptCount = time.Time{}, 0
	}
	return true
}

// hasNewPassword reports a candidate for a new password, which a second factor has vouched for.
func (s AccountState) hasNewPassword() bool {
	return s.Candidate != nil && !s.Candidate.RelearnUntil.IsZero()
}

// IsLocked reports whether mismatches have locked the current password. Those with
// a password that has since been changed do not count.
func (s AccountState) IsLocked() bool { return s.Lockout.Locked && !s.hasNewPassword() }

// NeedsSecondFactor reports whether rhythm alone cannot log an enforced account in.
func (s AccountState) NeedsSecondFactor(now time.Time) bool {
	return !s.IsPaused(now) && (s.Lockout.Locked || s.hasNewPassword() || s.Profile.SampleCount < model.MinSamplesToScore)
}

// IsChanging reports whether a candidate is collecting logins to replace a profile.
func (s AccountState) IsChanging() bool { return s.Candidate != nil && s.Profile.SampleCount > 0 }

// CountSamples returns how many samples the profile has learned, or before there is one, the candidate.
func (s AccountState) CountSamples() int {
	return cmp.Or(s.Profile.SampleCount, s.GetNewestProgress().SampleCount)
}

// GetNewestProgress returns the candidate's progress, or else the profile's.
func (s AccountState) GetNewestProgress() Progress {
	if s.Candidate != nil {
		return *s.Candidate
	}
	return s.Profile
}

// RecordUnscoredService notes a service that enforcement would have refused for
// lack of keystrokes, so that "keytempo enforce" can warn of it.
func (s AccountState) RecordUnscoredService(service string, now time.Time) (next AccountState, changed bool) {
	current := s.ListUnscoredServices(now)
	last, known := s.UnscoredServices[service]
	if known && now.Sub(last) < unscoredServiceRefresh || !known && len(current) >= maxUnscoredServices {
		return s, false
	}
	services := map[string]time.Time{}
	for _, name := range current {
		services[name] = s.UnscoredServices[name]
	}
	services[service] = now.UTC().Truncate(time.Second)
	s.UnscoredServices = services
	return s, true
}

// ListUnscoredServices returns those of the last month, sorted.
func (s AccountState) ListUnscoredServices(now time.Time) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.UnscoredServices)), func(service string) bool {
		return now.Sub(s.UnscoredServices[service]) > unscoredServiceTTL
	})
}

// A ProfileState is what the rules keep about a profile inside its sealed file.
// Its JSON tags belong to the store's format.
type ProfileState struct {
	Enrolment    Enrolment `json:"enrolment"`
	RelearnUntil time.Time `json:"relearn_until,omitzero"`
	UpdateDay    uint32    `json:"update_day"`   // days since 1970
	UpdateCount  uint32    `json:"update_count"` // samples learned on that day while settled
	// RecentScores are those of the last accepted samples, oldest first.
	RecentScores []float64 `json:"recent_scores,omitempty"`
}

// GetProgress returns the part of the state that may be kept unsealed.
func (p ProfileState) GetProgress() Progress {
	progress := Progress{SampleCount: p.Enrolment.SampleCount, Settled: p.Enrolment.Settled, RelearnUntil: p.RelearnUntil,
		ScoreCount: len(p.RecentScores), MedianScore: p.computeMedianScore()}
	if progress.SampleCount > 0 {
		progress.SamplesToSettle = p.Enrolment.CountSamplesToSettle()
	}
	return progress
}

// Progress is how far a profile's enrolment has come.
type Progress struct {
	SampleCount     int       `json:"samples"`
	Settled         bool      `json:"settled"`
	SamplesToSettle int       `json:"to_settle,omitzero"` // if all of them match
	RelearnUntil    time.Time `json:"relearn_until,omitzero"`
	// These describe ProfileState.RecentScores.
	ScoreCount  int     `json:"score_count,omitzero"`
	MedianScore float64 `json:"median_score,omitzero"`
}

// IsRelearning reports whether the profile still learns from every accepted login.
// A deadline that is further ahead than any setting allows means that the clock has gone back.
func (p Progress) IsRelearning(now time.Time) bool {
	const maxRelearnPeriod = 91 * day
	return !p.Settled && now.Before(p.RelearnUntil) && p.RelearnUntil.Sub(now) <= maxRelearnPeriod
}
