package policy

import (
	"math"
	"testing"

	"keytempo/model"
)

func TestScoreClassification(t *testing.T) {
	type classification struct {
		verdict                                 Verdict
		clearMatch, farMismatch, rejectedReplay bool
	}
	scored := func(score float64) model.ScoreResult { return model.ScoreResult{Score: score, Valid: true} }
	replayed := func(score float64) model.ScoreResult {
		return model.ScoreResult{Score: score, Valid: true, Replayed: true}
	}
	below := func(score float64) float64 { return math.Nextafter(score, math.Inf(-1)) }
	for name, c := range map[string]struct {
		result   model.ScoreResult
		expected classification
	}{
		"zero value":                 {model.ScoreResult{}, classification{verdict: NoEvidence}},
		"invalid, high score":        {model.ScoreResult{Score: 9, Replayed: true}, classification{verdict: NoEvidence}},
		"invalid, low score":         {model.ScoreResult{Score: -9}, classification{verdict: NoEvidence}},
		"NaN":                        {scored(math.NaN()), classification{verdict: Mismatch}},
		"below the alert threshold":  {scored(below(alertThreshold)), classification{verdict: Mismatch, farMismatch: true}},
		"at the alert threshold":     {scored(alertThreshold), classification{verdict: Mismatch}},
		"below the match threshold":  {scored(below(MatchThreshold)), classification{verdict: Mismatch}},
		"at the match threshold":     {scored(MatchThreshold), classification{verdict: Match}},
		"below the update threshold": {scored(below(MatchThreshold + updateMargin)), classification{verdict: Match}},
		"at the update threshold":    {scored(MatchThreshold + updateMargin), classification{verdict: Match, clearMatch: true}},
		"replay, high score":         {replayed(9), classification{verdict: Mismatch, farMismatch: true, rejectedReplay: true}},
		"replay at match threshold":  {replayed(MatchThreshold), classification{verdict: Mismatch, farMismatch: true, rejectedReplay: true}},
		"replay of a mismatch":       {replayed(below(MatchThreshold)), classification{verdict: Mismatch}},
		"replay of a far mismatch":   {replayed(-9), classification{verdict: Mismatch, farMismatch: true}},
	} {
		actual := classification{Classify(c.result), isClearMatch(c.result, MatchThreshold), IsFarMismatch(c.result), isRejectedReplay(c.result, MatchThreshold)}
		if actual != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, actual, c.expected)
		}
	}
}

func TestVerdictStrings(t *testing.T) {
	for verdict, expected := range map[Verdict]string{NoEvidence: "no evidence", Mismatch: "mismatch", Match: "match"} {
		if verdict.String() != expected {
			t.Errorf("verdict %d is %q, expected %q", verdict, verdict, expected)
		}
	}
}
