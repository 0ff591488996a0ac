package protocol

import (
	"slices"
	"testing"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/model"
	"keytempo/test/typist"
)

// generateRecords returns one synthetic typist's records, with perDay[i] on day i.
func generateRecords(name, phrase string, seed uint64, perDay ...int) []eval.Record {
	source := typist.NewSynthetic(seed, 10)
	var records []eval.Record
	for day, count := range perDay {
		for range count {
			records = append(records, eval.Record{Typist: name, Phrase: phrase, Day: day, KeyTimes: source.NextSample()})
		}
	}
	return records
}

func listLengths(groups [][]model.Sample) (each []int) {
	for _, group := range groups {
		each = append(each, len(group))
	}
	return each
}

func TestAccountRequiresSamplesAndImpostorsOfItsPhrase(t *testing.T) {
	accounts := BuildAccounts(slices.Concat(
		generateRecords("a", "one", 1, 4, 15, 6),
		generateRecords("b", "one", 2, 19),
		generateRecords("", "one", 3, 7),
		generateRecords("a", "two", 4, 30),
	))
	if len(accounts) != 1 {
		t.Fatalf("%d accounts", len(accounts))
	}
	a := accounts[0]
	if days, impostors := listLengths(a.Days), listLengths(a.SelectImpostorSessions(0, false)); !slices.Equal(days, []int{4, 10, 6}) || !slices.Equal(impostors, []int{5, 5, 2}) {
		t.Errorf("days %v, impostors %v", days, impostors)
	}
	rounds := a.BuildDailyRounds()
	if len(rounds) != 1 || len(rounds[0].Training) != 14 || len(rounds[0].Genuine) != 6 || len(rounds[0].Impostor) != 12 || a.BuildBenchmarkRounds() != nil {
		t.Errorf("%d daily rounds, and %d of the benchmark", len(rounds), len(a.BuildBenchmarkRounds()))
	}
}

func TestImpostorsExcludeGenuineTypist(t *testing.T) {
	for _, a := range BuildAccounts(slices.Concat(generateRecords("a", "", 1, 20), generateRecords("b", "", 2, 21), generateRecords("c", "", 3, 22))) {
		for n := range 4 {
			if len(a.getImpostorSamples(n)) == len(a.Genuine) {
				t.Errorf("impostor %d is the genuine typist with %d samples", n, len(a.Genuine))
			}
		}
	}
}

func TestNoRoundScoresWhatItHasLearned(t *testing.T) {
	a := BuildAccounts(slices.Concat(generateRecords("a", "", 1, slices.Repeat([]int{50}, 8)...), generateRecords("b", "", 2, 10)))[0]
	for name, rounds := range map[string][]Round{"benchmark": a.BuildBenchmarkRounds(), "daily": a.BuildDailyRounds(), "early": a.BuildEarlyRounds()} {
		var learned []model.Sample
		for _, r := range rounds {
			learned = append(learned, r.Training...)
			for _, s := range slices.Concat(r.Genuine, r.Impostor) {
				if slices.ContainsFunc(learned, func(l model.Sample) bool { return slices.Equal(l.Gaps, s.Gaps) }) {
					t.Fatalf("%s scores a training sample", name)
				}
			}
		}
		if learned == nil {
			t.Errorf("%s has no training samples", name)
		}
	}
}

func TestConsecutiveFailuresConsumeRecoveryCode(t *testing.T) {
	records := generateRecords("a", "", 1, 10, 10)
	for i := range uint64(2 * policy.MaxConsecutiveFailures) { // each by a different typist
		records = append(records, generateRecords("a", "", 10+i, 0, 0, 1)...)
	}
	stats, err := BuildAccounts(append(records, generateRecords("b", "", 2, 5)...))[0].SimulateUsage(false, nil)
	// Every login ends at a code, after two to five attempts.
	codeCount := min(max(stats.RecoveryCodes.TrialCount, 2), 5)
	if expected := (UsageStats{Counter{10, 10}, stats.FarMismatches, stats.Over3Attempts, Counter{codeCount, codeCount}, Counter{0, 5}}); err != nil || stats != expected {
		t.Errorf("got %+v and %v, expected %+v", stats, err, expected)
	}
}
