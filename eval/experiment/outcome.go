package experiment

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/report"
)

// An Outcome is one experiment's report on one file, or why there is none.
type Outcome struct {
	File       string `json:"file"`
	Experiment string `json:"experiment"`
	Skipped    string `json:"skipped,omitempty"`
	report.Report
	PlotPaths []string `json:"pictures,omitempty"` // paths
}

// String returns the outcome as text under a heading.
func (o *Outcome) String() string {
	text := fmt.Sprintf("== %s on %s ==\n\n", o.Experiment, o.File)
	if o.Skipped != "" {
		return text + report.WrapText("Skipped: "+o.Skipped+".") + "\n"
	}
	text += o.Report.String()
	if len(o.PlotPaths) > 0 {
		text += "Pictures\n  " + strings.Join(o.PlotPaths, "\n  ") + "\n\n"
	}
	return text
}

// A Plan is a set of experiments to run on a set of files.
type Plan struct {
	Experiments   []Experiment
	Files         []string
	PlotDirectory string // empty for no plots
	Progress      *parallel.Progress
}

// Run yields each experiment's outcome on each file, and stops at the first error. It
// reports an invalid file or directory before running any experiment.
func (p *Plan) Run() iter.Seq2[*Outcome, error] {
	return func(yield func(*Outcome, error) bool) {
		corpora, err := p.loadCorpora()
		if err != nil {
			yield(nil, err)
			return
		}
		for _, c := range corpora {
			for _, e := range p.Experiments {
				outcome, err := p.runExperiment(e, c)
				if err != nil {
					err = fmt.Errorf("%s on %s: %w", e.Name, c.file, err)
				}
				if !yield(outcome, err) || err != nil {
					return
				}
			}
		}
	}
}

type corpus struct {
	file    string
	stem    string // unique prefix of its plots' file names
	records []eval.Record
}

func (p *Plan) loadCorpora() ([]corpus, error) {
	var corpora []corpus
	usedStems := map[string]bool{}
	for _, file := range p.Files {
		records, err := eval.ReadCorpus(file)
		if err != nil {
			return nil, err
		}
		base := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
		stem := base
		for count := 2; usedStems[stem]; count++ {
			stem = fmt.Sprintf("%s-%d", base, count)
		}
		usedStems[stem] = true
		corpora = append(corpora, corpus{file, stem, records})
	}
	if p.PlotDirectory != "" {
		if err := os.MkdirAll(p.PlotDirectory, 0o750); err != nil {
			return nil, fmt.Errorf("create plot directory: %w", err)
		}
	}
	return corpora, nil
}

func (p *Plan) runExperiment(e Experiment, c corpus) (*Outcome, error) {
	outcome := &Outcome{File: c.file, Experiment: e.Name}
	if reason := e.CheckCorpus(c.records); reason != nil {
		outcome.Skipped = reason.Error()
		return outcome, nil //nolint:nilerr // a skip is an outcome
	}
	var err error
	if outcome.Report, err = e.Run(c.records, p.Progress); err != nil {
		return nil, err
	}
	if orderErr := eval.CheckOrder(c.records); orderErr != nil {
		warning := fmt.Sprintf("Warning: %v. The file's order is nextIndex for time order, so later typings may be "+
			"learned and earlier ones tested. Sort it by day.", orderErr)
		outcome.Notes = slices.Insert(outcome.Notes, 0, warning)
	}
	if p.PlotDirectory == "" {
		return outcome, nil
	}
	for _, plot := range outcome.Plots {
		path := filepath.Join(p.PlotDirectory, fmt.Sprintf("%s-%s-%s.png", c.stem, e.Name, plot.Name))
		if err := plot.Save(path); err != nil {
			return nil, err
		}
		outcome.PlotPaths = append(outcome.PlotPaths, path)
	}
	return outcome, nil
}
