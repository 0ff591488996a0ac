package policy

import (
	"math/bits"

	"keytempo/model"
)

const (
	// A profile settles when settleMatchCount of the last settleWindow scored
	// samples matched before they were learned.
	settleWindow     = 15
	settleMatchCount = 13

	// MinSamplesToSettle is the fewest samples with which a profile can settle.
	MinSamplesToSettle = model.MinSamplesToScore + settleWindow
)

// An Enrolment tracks whether a profile has come to match its genuine samples.
// The zero value belongs to an empty profile.
type Enrolment struct {
	SampleCount int `json:"samples"`
	// MatchHistory has one bit per scored sample, newest lowest. A set bit is a match.
	MatchHistory uint32 `json:"match_history"`
	// Settled never reverts, so that an impostor's logins cannot return the profile
	// to learning every sample.
	Settled bool `json:"settled"`
}

// Record returns the enrolment after one more learned sample. verdict is that
// sample's verdict before the profile learned it.
func (e Enrolment) Record(verdict Verdict) Enrolment {
	switch verdict {
	case Match:
		e.MatchHistory = e.MatchHistory<<1 | 1
	case Mismatch:
		e.MatchHistory <<= 1
	case NoEvidence:
	}
	e.SampleCount++
	e.Settled = e.Settled || e.meetsSettleRule()
	return e
}

// CountSamplesToSettle returns how many more samples settle the profile, if all
// of them match.
func (e Enrolment) CountSamplesToSettle() int {
	count := 0
	for ; !e.Settled && !e.meetsSettleRule(); count++ {
		e = e.Record(Match)
	}
	return count
}

func (e Enrolment) meetsSettleRule() bool {
	return e.SampleCount >= MinSamplesToSettle && bits.OnesCount32(e.MatchHistory&(1<<settleWindow-1)) >= settleMatchCount
}
