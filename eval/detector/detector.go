// Package detector evaluates keytempo's detector: its error rates for samples and for
// whole logins, and its false match rate under several attacks.
package detector

import (
	"errors"
	"fmt"
	"slices"

	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
)

// CheckCorpus returns an error that names what records lack for Run.
func CheckCorpus(records []eval.Record) error {
	if !slices.ContainsFunc(protocol.BuildAccounts(records), func(a *protocol.Account) bool { return a.BuildDailyRounds() != nil }) {
		return errors.New("it needs a typist with 20 typings of one phrase over two days or more, and someone else's typings of it")
	}
	return nil
}

const protocolsNote = `Benchmark: an account's first 200 typings are learned, and its last 200 scored beside the first 5 of up to ` +
	`50 impostors; the figure is the mean of the accounts' equal error rates. Daily: each day's first 10 typings are scored by ` +
	`what earlier days taught; all accounts share one threshold. Lived: 20 typings are learned, and from then on keytempo ` +
	`decides what it admits and learns. Whole logins: the same, but a login takes attempts until it is accepted or needs a ` +
	`second factor.`

// Run compares keytempo's detector with the published ones, and simulates its use.
func Run(records []eval.Record, progress *parallel.Progress) (report.Report, error) {
	b := evaluator{protocol.BuildAccounts(records), progress}
	r := report.Report{Notes: []string{fmt.Sprintf("This file gives %d accounts. %s", len(b.accounts), protocolsNote)}}
	if err := b.compareDetectors(&r); err != nil {
		return r, err
	}
	degraded, err := b.measureDegradations(records)
	if err != nil {
		return r, err
	}
	perturbations, err := b.measurePerturbations()
	if err != nil {
		return r, err
	}
	logins, err := MeasureLogins(records, model.GetDefaultNetwork(), progress)
	if err != nil {
		return r, err
	}
	l, err := b.simulateUsage()
	r.Tables = append(r.Tables, degraded, logins, l.buildTable(), l.buildNoticeTable(), perturbations)
	return r, err
}

func (b evaluator) compareDetectors(r *report.Report) error {
	detectors := slices.Concat([]detector{fullDetector}, baselines, []detector{withEnsemble})
	benchmark, err := b.measure("detector: benchmark", (*protocol.Account).BuildBenchmarkRounds, detectors)
	if err != nil {
		return err
	}
	daily, err := b.measure("detector: daily", (*protocol.Account).BuildDailyRounds, detectors)
	if err != nil {
		return err
	}
	table := report.Table{Title: "Equal error rates", Columns: report.NewColumns(report.Percent, "benchmark", "daily", "refused at 1% admitted")}
	var curves []report.NamedCurve
	for i, c := range detectors {
		curve := daily[i].computePooledCurve()
		table.Add(c.name, benchmark[i].computeMeanEER(), curve.ComputeEER(), curve.FindByFMR(0.01).FNMR)
		if i <= len(baselines) {
			curves = append(curves, report.NamedCurve{Name: fmt.Sprintf("%s (EER %.1f%%)", c.name, 100*curve.ComputeEER()), Curve: curve})
		}
	}
	r.Tables = append(r.Tables, table)
	r.Plots = append(r.Plots, report.NewDETPlot("det", "Daily use, one threshold for all accounts", curves...))
	return nil
}
