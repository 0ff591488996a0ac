package policy

import "time"

const (
	// MaxConsecutiveFailures is how many mismatches in a row lock the rhythm.
	MaxConsecutiveFailures = 5
	// MaxOutstandingFailures is how many may be outstanding. A match does not clear
	// these, or an impostor would get four attempts between each two genuine logins.
	MaxOutstandingFailures = 20
	// FailureDrainInterval is how long one mismatch stays outstanding after those before it.
	FailureDrainInterval = 3 * time.Hour
)

// A LockoutState counts an enforced account's mismatches. The zero value has
// none, and is what a second factor restores.
type LockoutState struct {
	ConsecutiveFailures int       `json:"streak"`
	DrainedAt           time.Time `json:"drained_at,omitzero"` // when none will be outstanding
	// Locked means that a second factor is required. Time does not clear it.
	Locked bool `json:"locked"`

	// Debt is the sum of the mismatches' shortfalls below the threshold, less what
	// matches have repaid. Time does not reduce it.
	Debt             float64   `json:"debt,omitzero"`
	LastMismatchTime time.Time `json:"last_miss,omitzero"`
}

// recordMismatch counts one wrong rhythm with the right password, which scored
// shortfall below the threshold.
func (l *LockoutState) recordMismatch(shortfall float64, strictness Strictness, now time.Time) {
	if !(shortfall <= maxShortfall) { // also NaN
		shortfall = maxShortfall
	}
	// A clock that has gone back must not lock the owner out, so it adds nothing.
	remaining := max(min(l.DrainedAt.Sub(now), l.DrainedAt.Sub(l.LastMismatchTime)), 0)
	if remaining > MaxOutstandingFailures*FailureDrainInterval { // a version 1 record has no LastMismatchTime
		remaining = 0
	}
	l.Debt, l.LastMismatchTime = l.Debt+max(shortfall, 0), now
	l.ConsecutiveFailures++
	remaining += FailureDrainInterval
	l.DrainedAt = now.Add(remaining)
	l.Locked = l.Locked || l.Debt > levels[strictness].debtLimit ||
		l.ConsecutiveFailures >= MaxConsecutiveFailures || remaining > (MaxOutstandingFailures-1)*FailureDrainInterval
}

func (l *LockoutState) recordMatch(now time.Time) {
	repayment := slowRepayment
	if l.ConsecutiveFailures > 0 && now.Sub(l.LastMismatchTime).Abs() <= RetryWindow {
		repayment = retryRepayment
	}
	l.ConsecutiveFailures, l.Debt = 0, max(l.Debt-repayment, 0)
}
