package policy

import (
	"strings"
	"testing"
)

func TestEnrolmentSettling(t *testing.T) {
	verdicts := map[rune]Verdict{'.': NoEvidence, 'x': Mismatch, 'm': Match}
	repeat := strings.Repeat
	for name, c := range map[string]struct {
		history           string
		expectedRemaining int // zero if settled
	}{
		"empty":                              {"", 20},
		"one sample short":                   {"....." + repeat("m", 14), 1},
		"fewest samples":                     {"....." + repeat("m", 15), 0},
		"13 of 15":                           {".....xx" + repeat("m", 13), 0},
		"12 of 15, oldest are mismatches":    {".....xxx" + repeat("m", 12), 1},
		"12 of 15, newest are mismatches":    {"....." + repeat("m", 12) + "xxx", 13},
		"unscored samples do not shift":      {"....." + repeat("m", 13) + "..", 0},
		"unscored samples are not matches":   {repeat(".", 40), 13},
		"many mismatches":                    {"....." + repeat("x", 95), 13},
		"matches outside the window":         {"....." + repeat("mmmx", 30), 7},
		"mismatches do not unsettle profile": {"....." + repeat("m", 15) + repeat("x", 40), 0},
	} {
		var e Enrolment
		for _, symbol := range c.history {
			e = e.Record(verdicts[symbol])
		}
		if remaining := e.CountSamplesToSettle(); remaining != c.expectedRemaining || e.Settled != (remaining == 0) || e.SampleCount != len(c.history) {
			t.Errorf("%s: %+v needs %d more samples, expected %d", name, e, remaining, c.expectedRemaining)
		}
	}
}
