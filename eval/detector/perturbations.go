package detector

import (
	"slices"
	"time"

	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
)

// A perturbation modifies the nth genuine sample after enrolment. s is a copy.
type perturbation struct {
	name  string
	apply func(s *model.Sample, n int)
}

var perturbations = []perturbation{
	{"none", func(*model.Sample, int) {}},
	{"a corrected typo in each", simulateCorrections(1)},
	{"two corrected typos in each", simulateCorrections(2)},
	{"half on a new keyboard, holds 20 ms longer", simulateSecondKeyboard(20 * time.Millisecond)},
	{"half on a new keyboard, holds 20 ms shorter", simulateSecondKeyboard(-20 * time.Millisecond)},
}

// gapFactorAfterCorrection scales the gap after a retyped key. It is the median in
// Monaco and Tappert's copied prose, in which holds do not change.
const gapFactorAfterCorrection = 1.13

// simulateCorrections removes each gap that contains a typo.
func simulateCorrections(typoCount int) func(*model.Sample, int) {
	return func(s *model.Sample, n int) {
		for typo := range typoCount {
			index := (n + typo*len(s.Gaps)/2) % len(s.Gaps)
			if s.Gaps[index] = model.Missing; index+1 < len(s.Gaps) && s.Gaps[index+1] != model.Missing {
				s.Gaps[index+1] = time.Duration(float64(s.Gaps[index+1]) * gapFactorAfterCorrection)
			}
		}
	}
}

func simulateSecondKeyboard(holdOffset time.Duration) func(*model.Sample, int) {
	const runLength = 5 // consecutive samples per keyboard
	return func(s *model.Sample, n int) {
		for i, hold := range s.Holds {
			if n/runLength%2 == 0 && hold != model.Missing {
				s.Holds[i] = max(hold+holdOffset, 0)
			}
		}
	}
}

func (m perturbation) applyTo(a protocol.Account) *protocol.Account {
	samples := slices.Concat(a.Days...)
	for n := range samples[protocol.EnrolmentSampleCount:] {
		s := &samples[protocol.EnrolmentSampleCount+n]
		s.Holds, s.Gaps = slices.Clone(s.Holds), slices.Clone(s.Gaps)
		m.apply(s, n)
	}
	a.Days = [][]model.Sample{samples}
	return &a
}

func (b evaluator) measurePerturbations() (report.Table, error) {
	table := report.Table{Title: "Lived, with synthetic mishaps in the owner's typings", Columns: report.NewColumns(report.Percent, "refused", "took a code")}
	accounts := protocol.FilterForSimulation(b.accounts)
	for _, m := range perturbations {
		byAccount, err := parallel.Map(b.progress, "detector: mishaps", len(accounts), func(i int) (protocol.UsageStats, error) {
			return m.applyTo(*accounts[i]).SimulateUsage(false, nil)
		})
		if err != nil {
			return table, err
		}
		var all protocol.UsageStats
		for _, stats := range byAccount {
			all.Add(stats)
		}
		table.Add(m.name, all.NonMatches.Rate(), all.RecoveryCodes.Rate())
	}
	return table, nil
}
