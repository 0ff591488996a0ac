package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"

	"keytempo/eval"
	"keytempo/eval/detector"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
	"keytempo/model/network"
)

func (j job) readNetwork() (*network.Network, error) {
	data, err := os.ReadFile(j.path)
	if err != nil {
		return nil, err
	}
	n, err := network.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.path, err)
	}
	return n, nil
}

// measureHeldOut prints each corpus's results with the network in directory that was
// trained without it.
func measureHeldOut(corpora []*corpus, directory string, output io.Writer, progress *parallel.Progress) error {
	var r report.Report
	var names []string
	var loginTables []report.Table
	for _, c := range corpora {
		n, err := newHeldOutJob(directory, c, true).readNetwork()
		if err != nil {
			return err
		}
		if len(protocol.FilterForSimulation(protocol.BuildAccounts(c.records))) > 0 {
			table, err := detector.MeasureLogins(c.records, n, progress)
			if err != nil {
				return err
			}
			names, loginTables = append(names, c.name), append(loginTables, table)
		}
		if c.hasSecondRhythms() {
			table, err := c.measureRecall(directory, progress)
			if err != nil {
				return err
			}
			r.Tables = append(r.Tables, table)
		}
	}
	if loginTables != nil {
		r.Tables = append(transposeTables(names, loginTables), r.Tables...)
	}
	_, err := io.WriteString(output, r.String())
	return err
}

// transposeTables turns one table for each corpus into one for each of their columns,
// with the corpora and their mean as columns.
func transposeTables(names []string, tables []report.Table) (transposed []report.Table) {
	for c, column := range tables[0].Columns {
		t := report.Table{Title: "Held out: " + column.Name, Columns: report.NewColumns(column.Unit, append(slices.Clone(names), "mean")...)}
		for r, row := range tables[0].Rows {
			values := make([]float64, len(tables))
			for i := range tables {
				values[i] = tables[i].Rows[r].Values[c]
			}
			t.Add(row.Label, append(values, floats.Sum(values)/float64(len(values)))...)
		}
		transposed = append(transposed, t)
	}
	return transposed
}

func (c *corpus) hasSecondRhythms() bool {
	return slices.ContainsFunc(c.owners, func(o owner) bool { return len(o.secondRhythm) > 0 })
}

// measureRecall compares a network that has recall's inputs with one that was trained
// without them. Neither was trained on c.
func (c *corpus) measureRecall(directory string, progress *parallel.Progress) (report.Table, error) {
	table := report.Table{Title: "Held out: equal error rate on " + c.name, Columns: report.NewColumns(report.Percent, "one rhythm", "two rhythms")}
	for _, variant := range []struct {
		name       string
		withRecall bool
	}{{"with SP-SOM recall", true}, {"without it", false}} {
		n, err := newHeldOutJob(directory, c, variant.withRecall).readNetwork()
		if err != nil {
			return table, err
		}
		var rates []float64
		for rhythmCount := 1; rhythmCount <= 2; rhythmCount++ {
			byOwner, err := parallel.Map(progress, "rhythms of "+c.name, len(c.owners), func(i int) (eval.Scores, error) {
				return c.owners[i].scoreRhythms(n, rhythmCount, rand.New(rand.NewPCG(uint64(i), 0)))
			})
			if err != nil {
				return table, err
			}
			var all eval.Scores
			for _, scores := range byOwner {
				all.Add(scores)
			}
			if len(all.Genuine) == 0 || len(all.Impostor) == 0 {
				return table, fmt.Errorf("%s: no two typists have over %d samples of each rhythm", c.name, rhythmTrainingCount)
			}
			rates = append(rates, all.ComputeCurve().ComputeEER())
		}
		table.Add(variant.name, rates...)
	}
	return table, nil
}

// rhythmTrainingCount is how many samples of each rhythm scoreRhythms learns.
const rhythmTrainingCount = 7

// scoreRhythms learns the owner's first samples of rhythmCount rhythms in alternation,
// and scores the rest with impostors' samples of the same rhythms.
func (o owner) scoreRhythms(n *network.Network, rhythmCount int, random *rand.Rand) (eval.Scores, error) {
	const impostorsPerRhythm = 20
	if min(len(o.samples), len(o.secondRhythm)) <= rhythmTrainingCount {
		return eval.Scores{}, nil
	}
	listRhythms := func(t *typist) [][]model.Sample { return [][]model.Sample{t.samples, t.secondRhythm}[:rhythmCount] }
	var round protocol.Round
	for i := range rhythmTrainingCount {
		for _, samples := range listRhythms(o.typist) {
			round.Training = append(round.Training, samples[i])
		}
	}
	for _, samples := range listRhythms(o.typist) {
		round.Genuine = append(round.Genuine, samples[rhythmTrainingCount:]...)
	}
	for range impostorsPerRhythm {
		for _, samples := range listRhythms(sampler{random}.drawImpostor(o)) {
			if len(samples) > 0 {
				round.Impostor = append(round.Impostor, drawElement(sampler{random}, samples))
			}
		}
	}
	profile, err := buildProfile(round.Training)
	if err != nil {
		return eval.Scores{}, err
	}
	profile.SetNetwork(n)
	return round.Score(protocol.NewScorer(profile)), nil
}
