package detector

import (
	"slices"
	"strings"
	"testing"
	"time"

	"keytempo/eval"
	"keytempo/eval/keyboard"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

func readDataset(t *testing.T, name string) []eval.Record {
	t.Helper()
	t.Parallel()
	records, err := eval.ReadCorpus(harness.RequireDataset(t, "../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// findRow returns the values of the first row whose label has the prefix label.
func findRow(t *testing.T, table report.Table, label string) report.Values {
	t.Helper()
	i := slices.IndexFunc(table.Rows, func(r report.Row) bool { return strings.HasPrefix(r.Label, label) })
	if i < 0 {
		t.Fatalf("no row %q in\n%s", label, table.String())
	}
	return table.Rows[i].Values
}

func TestDetectorHalvesBaselineEEROnChosenPasswords(t *testing.T) {
	var r report.Report
	if err := (evaluator{protocol.BuildAccounts(readDataset(t, "greyc-own.jsonl")), nil}).compareDetectors(&r); err != nil {
		t.Fatal(err)
	}
	daily := func(name string) float64 { return findRow(t, r.Tables[0], name)[1] }
	if best := min(daily("scaled Manhattan"), daily("median proximity")); !(daily("keytempo") <= best/2) {
		t.Error(r.String())
	}
}

func TestNoAttackMuchExceedsPractisedFMR(t *testing.T) {
	r, err := RunAttacks(readDataset(t, "greyc-own.jsonl"), nil)
	if err != nil {
		t.Fatal(err)
	}
	practice := findRow(t, r.Tables[0], "practice")[1]
	for _, attack := range r.Tables[0].Rows {
		if !(attack.Values[1] <= 1.25*practice && practice < 0.1) {
			t.Fatal(r.String())
		}
	}
}

func TestLevelsLowerEERAndForgedLevelsDoNotRaiseFMR(t *testing.T) {
	// Only the first 30 typists: the running time is quadratic in their number.
	r, err := RunSound(readDataset(t, "keystroke100.jsonl")[:300], nil)
	if err != nil {
		t.Fatal(err)
	}
	const equalError, fmr = 0, 2
	table := r.Tables[0]
	if !(findRow(t, table, "as recorded")[equalError] < 0.8*findRow(t, table, "timing alone")[equalError]) {
		t.Error(r.String())
	}
	for _, sound := range []string{"constant", "1 dB noise, at the usual", "3 dB noise, at the usual"} {
		if !(findRow(t, table, sound)[fmr] <= findRow(t, table, "silence")[fmr]) {
			t.Error(r.String())
		}
	}
}

// generateRecords returns 20 records of one synthetic typist, with no phrase.
func generateRecords(name string, keyCount int) []eval.Record {
	source, records := typist.NewSynthetic(uint64(name[0]), keyCount), make([]eval.Record, 20)
	for i := range records {
		records[i] = eval.Record{Typist: name, KeyTimes: source.NextSample()}
	}
	return records
}

func TestKeyboardEffectReachesEverySampleOnce(t *testing.T) {
	records := slices.Concat(generateRecords("a", 8), generateRecords("b", 8), generateRecords("c", 9))
	original, delayed := protocol.BuildAccounts(records), buildAccountsOnKeyboard(records, keyboard.NewDebounce(5, 0))
	for i, a := range delayed {
		expected := slices.Concat(slices.Concat(original[i].Days...), slices.Concat(original[i].SelectImpostorSessions(0, false)...))
		for j, s := range slices.Concat(slices.Concat(a.Days...), slices.Concat(a.SelectImpostorSessions(0, false)...)) {
			if delay := (s.Holds[0] - expected[j].Holds[0]).Round(time.Microsecond); delay != 5*time.Millisecond {
				t.Fatalf("account %d, sample %d: the hold grew by %v, expected 5ms", i, j, delay)
			}
		}
	}
}

func TestEmptyLevelListIsNotAudio(t *testing.T) {
	records := slices.Concat(generateRecords("a", 8), generateRecords("b", 8))
	for i := range records {
		records[i].Level = []float64{}
	}
	if CheckSoundCorpus(records) == nil {
		t.Error("the sound experiment applies")
	}
}
