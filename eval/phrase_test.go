package eval

import (
	"math"
	"slices"
	"testing"
)

func TestSelectCommonPhraseReturnsLargestGroupInOrder(t *testing.T) {
	var records []Record
	addRecords := func(typist, phrase string, keyCount, count int) {
		record := Record{Typist: typist, Phrase: phrase, KeyTimes: KeyTimes{Down: make([]Millis, keyCount)}}
		records = append(records, slices.Repeat([]Record{record}, count)...)
	}
	addRecords("alone", "rare", 4, 9)
	addRecords("z", "common", 4, 1)
	addRecords("a", "common", 4, 2)
	addRecords("z", "common", 4, 1)
	addRecords("seldom", "common", 4, 1)
	addRecords("longer", "common", 5, 2)
	addRecords("unusable", "common", 4, 2)
	addRecords("", "common", 4, 2)

	var got []string
	for _, typistRecords := range SelectCommonPhrase(records, 2, func(r *Record) bool { return r.Typist != "unusable" }) {
		got = append(got, typistRecords[0].Typist)
	}
	if !slices.Equal(got, []string{"z", "a"}) {
		t.Errorf("got %q", got)
	}
}

func TestEqualIntervalsStayEqual(t *testing.T) {
	if early, late := Millis(0.3).Minus(0.1), Millis(5000.3).Minus(5000.1); early != late {
		t.Errorf("%v and %v", early, late)
	}
}

func TestAHugeIntervalDoesNotOverflow(t *testing.T) {
	if got, expected := Millis(0).Minus(1e300), -Millis(1e300).Minus(0); got != expected {
		t.Errorf("got %v, expected %v", got, expected)
	}
}

func TestAverageCurvesPreservesMeanEER(t *testing.T) {
	// Equal error rates of 0.25 and 0, on scales that cannot be pooled.
	overlapping := Scores{Genuine: []float64{3, 5, 6, 7}, Impostor: []float64{0, 1, 2, 4}}
	separated := Scores{Genuine: []float64{200}, Impostor: []float64{100}}
	if got := AverageCurves([]Curve{overlapping.ComputeCurve(), separated.ComputeCurve()}).ComputeEER(); math.Abs(got-0.125) > 1e-9 {
		t.Errorf("got %v", got)
	}
}
