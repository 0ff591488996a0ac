package detector

import (
	"math/rand/v2"

	"keytempo/eval"
	"keytempo/eval/keyboard"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
)

// shortKeyCount is the length of a short password.
const shortKeyCount = 6

// degradations simulate a shorter password, a coarser clock or a source without releases.
var degradations = []struct {
	name  string
	apply func(model.Sample, *rand.Rand) model.Sample
}{
	{"the first 6 keys", truncateKeys},
	{"a 16 ms clock", func(s model.Sample, random *rand.Rand) model.Sample {
		return keyboard.Apply(s, random, keyboard.NewBatching(16, 0))
	}},
	{"no releases", func(s model.Sample, random *rand.Rand) model.Sample {
		return keyboard.Apply(s, random, keyboard.DropReleases)
	}},
}

// truncateKeys keeps the gap after the last key, in place of the gap before Enter.
func truncateKeys(s model.Sample, _ *rand.Rand) model.Sample {
	keyCount := min(len(s.Holds), shortKeyCount)
	return model.Sample{Holds: s.Holds[:keyCount], Gaps: s.Gaps[:keyCount]}
}

func (b evaluator) measureDegradations(records []eval.Record) (report.Table, error) {
	detectors := append([]detector{fullDetector}, baselines...)
	table := report.Table{Title: "Daily equal error rate, with less to go on"}
	for _, c := range detectors {
		table.Columns = append(table.Columns, report.Column{Name: c.name, Unit: report.Percent})
	}
	for _, h := range degradations {
		random := rand.New(rand.NewPCG(1, 0))
		b.accounts = protocol.BuildAccounts(records)
		protocol.TransformSamples(b.accounts, func(s model.Sample) model.Sample { return h.apply(s, random) })
		daily, err := b.measure("detector: "+h.name, (*protocol.Account).BuildDailyRounds, detectors)
		if err != nil {
			return table, err
		}
		var rates []float64
		for _, r := range daily {
			rates = append(rates, r.computePooledEER())
		}
		table.Add(h.name, rates...)
	}
	return table, nil
}
