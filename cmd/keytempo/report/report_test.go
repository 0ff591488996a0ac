package report

import (
	"strings"
	"testing"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
)

// generateScores returns one synthetic score per day: + is a match, n a near mismatch, - a far
// one, ? no evidence, and l a mismatch before settling.
func generateScores(service, verdicts string) (scores []api.Score) {
	for i, v := range verdicts {
		s := map[rune]api.Score{'+': {Verdict: "match", Score: 14}, 'n': {Verdict: "mismatch", Score: 2.9}, '?': {Verdict: "no evidence"},
			'-': {Verdict: "mismatch", Score: -90}, 'l': {Verdict: "mismatch"}}[v]
		s.Time, s.Service, s.Settled = int64(i)*24*60*60, service, v != 'l'
		scores = append(scores, s)
	}
	return scores
}

func newStatus(user string) api.AccountStatus {
	return api.AccountStatus{Status: api.Status{User: user, State: policy.Watching}, Threshold: 3}
}

func TestLockoutCount(t *testing.T) {
	for verdicts, expected := range map[string]int{"nnnn+nnnn": 0, "nn?nnn": 1, "llll-": 0, "?????": 0, "nnnnnnnnnn+": 2, "-+-+-+": 1} {
		if got := New(newStatus("alice"), generateScores("sudo", verdicts), nil).Lockouts; got != expected {
			t.Errorf("%s: %d lockouts", verdicts, got)
		}
	}
}

func TestPageEscapesTextAndPlotsEachScore(t *testing.T) {
	const markup = `</title><script>"`
	for verdicts, marks := range map[string]int{"": 0, "?": 0, "+": 1, "l+-?": 3} {
		var page strings.Builder
		if err := New(newStatus(markup), generateScores(markup, verdicts), []string{markup}).WritePage(&page); err != nil {
			t.Fatal(err)
		}
		text := page.String()
		if strings.Count(text, "<circle")+strings.Count(text, "<path") != marks || strings.Contains(text, "<script") ||
			strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("%q gave:\n%s", verdicts, text)
		}
	}
}
