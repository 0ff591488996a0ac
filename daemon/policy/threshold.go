package policy

import (
	"fmt"
	"math"
	"slices"
)

// A Strictness trades the owner's retries against an impostor's odds.
type Strictness uint8

// The levels.
const (
	Standard Strictness = iota
	Strict
)

var strictnessNames = []string{Standard: "standard", Strict: "strict"}

func (s Strictness) String() string { return strictnessNames[s] }

// ParseStrictness reverses String.
func ParseStrictness(name string) (Strictness, error) {
	index := slices.Index(strictnessNames, name)
	if index < 0 {
		return Standard, fmt.Errorf(`strictness is %q, expected "standard" or "strict"`, name)
	}
	return Strictness(index), nil
}

// A level holds one Strictness's constants. Scores, thresholds and debts are log odds.
type level struct {
	// The threshold is base for an account whose median score is pivotScore, moves
	// by slope times the difference, and is never below floor.
	base, slope, floor float64
	// debtWeight is the share of the debt that is added to the threshold.
	debtWeight float64
	// Past debtLimit, a second factor is required.
	debtLimit float64
	// The log odds of an impostor's login are oddsIntercept + oddsSlope × the median score.
	oddsIntercept, oddsSlope float64
}

// The constants were chosen on the development corpora.
var levels = []level{
	Standard: {base: 1.5, slope: 0.3, floor: 1.25, debtWeight: 0.5, debtLimit: 14, oddsIntercept: -2, oddsSlope: -0.3},
	Strict:   {base: 3.2, slope: 0.45, floor: 2.7, debtWeight: 0.75, debtLimit: 11, oddsIntercept: -3.5, oddsSlope: -0.3},
}

const (
	pivotScore = 7
	// maxRecentScores is how many accepted scores the median is taken over. With
	// fewer than minRecentScores, as after a migration, the median is not used.
	maxRecentScores, minRecentScores = 20, 5
	// minEnforceableScore is the median below which too little of an account's typing
	// differs from other people's: the floor would refuse its owner too often.
	minEnforceableScore = 2

	// maxShortfall keeps one very odd sample of the owner's from requiring a second factor.
	maxShortfall = 6
	// A match repays retryRepayment of the debt if it follows a mismatch within
	// RetryWindow, which covers an owner's own near miss, and otherwise only
	// slowRepayment. An impostor's mismatches thus outlast the owner's logins.
	retryRepayment, slowRepayment = 3, 0.25
)

// recordScore adds the score of an accepted sample. A refused sample is never
// recorded, so an impostor's attempts cannot lower the threshold.
func (p *ProfileState) recordScore(score float64) {
	p.RecentScores = slices.Concat(p.RecentScores[max(len(p.RecentScores)+1-maxRecentScores, 0):], []float64{score})
}

func (p ProfileState) computeMedianScore() float64 {
	if len(p.RecentScores) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(p.RecentScores))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// ComputeThreshold returns the score at which the profile's samples match, with no debt.
func (p Progress) ComputeThreshold(strictness Strictness) float64 {
	l := levels[strictness]
	if p.ScoreCount < minRecentScores {
		return l.base
	}
	return max(l.base+l.slope*(p.MedianScore-pivotScore), l.floor)
}

// EstimateImpostorRate returns the share of logins that someone with the password
// would get through, or 0 if the profile has too few scores to tell.
func (p Progress) EstimateImpostorRate(strictness Strictness) float64 {
	if p.ScoreCount < minRecentScores {
		return 0
	}
	l := levels[strictness]
	return 1 / (1 + math.Exp(-l.oddsIntercept-l.oddsSlope*p.MedianScore))
}

// isIndistinct reports that the owner's typing scores too close to other people's to be enforced.
func (p Progress) isIndistinct() bool {
	return p.ScoreCount >= minRecentScores && p.MedianScore < minEnforceableScore
}
