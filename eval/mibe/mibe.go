// Package mibe repeats the experiments of Ho and Kang, "Mini-Batch Ensemble
// Method on Keystroke Dynamics based User Authentication" (2016).
package mibe

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/report"
	"keytempo/model/baseline"
)

// CheckCorpus returns an error if records fit none of the paper's protocols.
func CheckCorpus(records []eval.Record) error {
	_, err := newBenchmark(records)
	return err
}

// Run measures each detector alone and as an ensemble, and compares with the paper's
// rates.
func Run(records []eval.Record, progress *parallel.Progress) (report.Report, error) {
	b, err := newBenchmark(records)
	if err != nil {
		return report.Report{}, err
	}
	byTypist, err := parallel.Map(progress, "mibe: typists", len(b.vectors), func(genuineIndex int) ([]measurement, error) {
		return b.buildTrial(genuineIndex).measure()
	})
	if err != nil {
		return report.Report{}, err
	}
	return b.buildReport(byTypist), nil
}

// A detector is a row of the tables.
type detector struct {
	metric baseline.Metric
	// globalSpread takes each batch's spread from all the training vectors.
	globalSpread bool
}

var detectors = []detector{
	{metric: baseline.Euclidean},
	{metric: baseline.Manhattan},
	{metric: baseline.Mahalanobis},
	{metric: baseline.MedianProximity},
	{metric: baseline.ScaledManhattan},
	{metric: baseline.MedianProximity, globalSpread: true},
}

const globalSpreadNote = `"Whole band" takes each batch's own medians, but the standard deviations of all the training ` +
	`data. The paper does not describe this. It was chosen among several readings because it comes nearest to ` +
	`Table 1's figures for median proximity, so that agreement is no independent check.`

// A measurement is of one detector, for one genuine typist.
type measurement struct {
	alone     eval.Curve
	ensembles []float64 // the equal error rate for each attribute
}

func (t *trial) measure() ([]measurement, error) {
	measured := make([]measurement, len(detectors))
	for i, d := range detectors {
		global, err := d.metric.Fit(t.training)
		if err != nil {
			return nil, err
		}
		fit := d.metric.Fit
		if d.globalSpread {
			fit = global.Recentre
		}
		measured[i].alone = t.splitScores(t.scoreProbes(global)).ComputeCurve()
		if measured[i].ensembles, err = t.evaluateEnsembles(fit); err != nil {
			return nil, err
		}
	}
	return measured, nil
}

func (b *benchmark) buildReport(byTypist [][]measurement) report.Report {
	difference := report.Column{Name: "difference", Unit: report.Difference}
	alone := report.Table{
		Title:   b.table + " without MIBE: mean equal error rate, and its deviation between typists",
		Columns: append(report.NewColumns(report.Number, "deviation", "ours", "paper"), difference),
	}
	ensembleTable := report.Table{Title: b.table + " with MIBE: mean equal error rate, over the attribute that cuts the batches"}
	for _, name := range []string{"min", "max", "mean"} {
		ensembleTable.Columns = append(ensembleTable.Columns, report.NewColumns(report.Number, name, "paper")...)
		ensembleTable.Columns = append(ensembleTable.Columns, report.Column{Name: "diff", Unit: report.Difference})
	}
	var lines []report.NamedCurve
	for i, d := range detectors {
		var curves []eval.Curve
		var rates []float64
		byAttribute := make([]float64, len(byTypist[0][i].ensembles))
		for _, measured := range byTypist {
			curves, rates = append(curves, measured[i].alone), append(rates, measured[i].alone.ComputeEER())
			floats.AddScaled(byAttribute, 1/float64(len(byTypist)), measured[i].ensembles)
		}
		name, paper := d.metric.String(), b.paper[d.metric]
		if d.globalSpread {
			name += ", whole band"
		} else {
			mean, deviation := stat.MeanStdDev(rates, nil)
			alone.Add(name, append([]float64{deviation}, compareWithPaper(mean, paper.alone)...)...)
			lines = append(lines, report.NamedCurve{Name: fmt.Sprintf("%s (EER %.1f%%)", name, 100*mean), Curve: eval.AverageCurves(curves)})
		}
		ensembleTable.Add(name, slices.Concat(compareWithPaper(floats.Min(byAttribute), paper.minimum),
			compareWithPaper(floats.Max(byAttribute), paper.maximum), compareWithPaper(stat.Mean(byAttribute, nil), paper.mean))...)
	}
	return report.Report{
		Notes:  []string{b.describeProtocol(), globalSpreadNote},
		Tables: []report.Table{alone, ensembleTable},
		Plots:  []report.Plot{report.NewDETPlot("det", fmt.Sprintf("Five detectors without MIBE, mean of %d typists", len(byTypist)), lines...)},
	}
}

func compareWithPaper(ours, paper float64) []float64 { return []float64{ours, paper, ours - paper} }

func (b *benchmark) describeProtocol() string {
	typists, attributes := len(b.vectors), len(b.vectors[0][0])
	others := "each other typist"
	if b.countImpostors() < typists-1 {
		others = fmt.Sprintf("each of the next %d typists", b.countImpostors())
	}
	text := fmt.Sprintf("The protocol of Ho and Kang's %s (%s). Each typist's first %d typings are learned and the next %d "+
		"tested, against the first %d of %s. This file gives %d typists and %d attributes",
		b.table, b.data, b.trainingCount, b.testCount, b.samplesPerImpostor, others, typists, attributes)
	if typists == b.typists && attributes == b.attributes {
		return text + ", as the paper had."
	}
	return text + fmt.Sprintf("; the paper had %d and %d, so its figures are not for quite the same data.", b.typists, b.attributes)
}
