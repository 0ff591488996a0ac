// Package experiment lists and runs the experiments of "keytempo eval". An experiment
// depends only on a corpus's content, never on the name of a file, phrase or typist, and
// is deterministic.
package experiment

import (
	"slices"

	"keytempo/eval"
	"keytempo/eval/detector"
	"keytempo/eval/mibe"
	"keytempo/eval/parallel"
	"keytempo/eval/report"
	"keytempo/eval/spsom"
)

// An Experiment measures something on one corpus.
type Experiment struct {
	Name string
	// CheckCorpus returns an error that names what records lack for Run.
	CheckCorpus func(records []eval.Record) error
	Run         func(records []eval.Record, progress *parallel.Progress) (report.Report, error)
}

// All lists the experiments in the order that they run.
var All = []Experiment{
	{"detector", detector.CheckCorpus, detector.Run},
	{"intruders", detector.CheckAttackCorpus, detector.RunAttacks},
	{"sound", detector.CheckSoundCorpus, detector.RunSound},
	{"mibe", mibe.CheckCorpus, mibe.Run},
	{"sp-som", spsom.CheckCorpus, spsom.Run},
}

// Select returns the named experiments, or all of them if none is named.
func Select(names []string) []Experiment {
	return slices.DeleteFunc(slices.Clone(All), func(e Experiment) bool { return len(names) > 0 && !slices.Contains(names, e.Name) })
}
