package policy

import "keytempo/model"

// A Verdict classifies a sample's score.
type Verdict uint8

// The verdicts. The zero value accepts no login.
const (
	NoEvidence Verdict = iota
	Mismatch
	Match
)

func (v Verdict) String() string {
	return [...]string{"no evidence", "mismatch", "match"}[v]
}

// These are log odds, chosen on the development corpora.
const (
	// MatchThreshold is for measurements of single samples, outside any account's policy.
	MatchThreshold = 1.25
	// updateMargin is how far above the threshold a clear match scores.
	updateMargin   = 1
	alertThreshold = -3.5
)

// Classify returns the verdict for result at MatchThreshold.
func Classify(result model.ScoreResult) Verdict { return classifyAt(result, MatchThreshold) }

// classifyAt never matches a replayed sample, or a score of NaN.
func classifyAt(result model.ScoreResult, threshold float64) Verdict {
	switch {
	case !result.Valid:
		return NoEvidence
	case result.Score >= threshold && !result.Replayed:
		return Match
	}
	return Mismatch
}

// isRejectedReplay reports whether result is a mismatch only because its sample
// copies an earlier one. A copy that scores below threshold is an ordinary mismatch.
func isRejectedReplay(result model.ScoreResult, threshold float64) bool {
	return result.Valid && result.Replayed && result.Score >= threshold
}

// isClearMatch reports a match with updateMargin to spare. A settled profile learns
// only from these, so that one false match does not make the next likelier.
func isClearMatch(result model.ScoreResult, threshold float64) bool {
	return classifyAt(result, threshold+updateMargin) == Match
}

// IsFarMismatch reports a mismatch that genuine samples seldom produce: a
// rejected replay, or a score below alertThreshold.
func IsFarMismatch(result model.ScoreResult) bool {
	return isRejectedReplay(result, MatchThreshold) || result.Valid && result.Score < alertThreshold
}
