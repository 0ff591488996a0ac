package policy

import (
	"keytempo/model"
)

// A SlotView is how a login's password and sample relate to one slot.
type SlotView struct {
	Opened   bool // the password opens it
	SameKeys bool // the sample has its key sequence
	State    ProfileState
	Score    model.ScoreResult // valid only with SameKeys
}

// Evidence is what is known at the end of a prompt.
type Evidence struct {
	Service    string
	Privileged bool // root makes the attempt; anyone else only claims its result
	// SessionID and PID are as in Grant.
	SessionID string
	PID       uint32

	EmptyEntry   bool // nothing was entered at the prompt
	SecondFactor bool // an unspent recovery code or an accepted TOTP code followed the password
	TOTP         TOTPResult
	// Enrolling means that "keytempo enroll" makes the attempt, and that MayEnrol is true.
	Enrolling          bool
	HasSample          bool
	Profile, Candidate SlotView
	// Cause is why there is no score, if the reason lies outside the model.
	Cause Cause
}

func (e Evidence) isPasswordKnown() bool { return e.Profile.Opened || e.Candidate.Opened }

// selectSlot returns the view of the slot whose keys the sample has, or the zero value.
func (e Evidence) selectSlot() SlotView {
	switch {
	case e.Profile.SameKeys:
		return e.Profile
	case e.Candidate.SameKeys:
		return e.Candidate
	}
	return SlotView{}
}

// GetScore returns the score that the verdict rests on.
func (e Evidence) GetScore() model.ScoreResult { return e.selectSlot().Score }
