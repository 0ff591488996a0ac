package detector

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/eval/report"
	"keytempo/model"
)

// An audioCondition replaces the recorded levels of scored samples. It never changes
// learned samples.
type audioCondition struct {
	name   string
	source uint32
	level  func(levelInputs) float64
}

// levelInputs are in decibels.
type levelInputs struct {
	recorded       float64
	populationMean float64 // the best guess available to an impostor
	genuineMean    float64 // of this account
	noise          float64 // drawn from a normal distribution of spread 1
}

var audioConditions = []audioCondition{
	{"as recorded", 0, func(l levelInputs) float64 { return l.recorded }},
	{"silence", 0, func(levelInputs) float64 { return math.NaN() }},
	{"gain up 12 dB, unreported", 0, func(l levelInputs) float64 { return l.recorded + 12 }},
	{"gain down 12 dB, unreported", 0, func(l levelInputs) float64 { return l.recorded - 12 }},
	{"another microphone (synthetic, 3 dB off)", 1, func(l levelInputs) float64 { return l.recorded + 3*l.noise }},
	{"constant, at the owner's level (synthetic)", 0, func(l levelInputs) float64 { return l.genuineMean }},
	{"1 dB noise, at the usual level (synthetic)", 0, func(l levelInputs) float64 { return l.populationMean + l.noise }},
	{"3 dB noise, at the usual level (synthetic)", 0, func(l levelInputs) float64 { return l.populationMean + 3*l.noise }},
	{"1 dB noise, at the owner's level (synthetic)", 0, func(l levelInputs) float64 { return l.genuineMean + l.noise }},
	{"3 dB noise, at the owner's level (synthetic)", 0, func(l levelInputs) float64 { return l.genuineMean + 3*l.noise }},
}

func (s audioCondition) newDetector(populationMean float64) detector {
	return detector{s.name, func(k trainingData) (scorer, error) {
		genuineMean, random := computeMeanLevel(k.samples), rand.New(rand.NewPCG(uint64(k.samples[0].Gaps[0]), 0))
		return func(sample model.Sample) float64 {
			sample.Levels, sample.Source = slices.Clone(sample.Levels), s.source
			for i, recorded := range sample.Levels {
				sample.Levels[i] = s.level(levelInputs{recorded, populationMean, genuineMean, random.NormFloat64()})
			}
			return eval.RankScore(k.profile.ScoreSample(sample))
		}, nil
	}}
}

func buildAudioAccounts(records []eval.Record) []*protocol.Account {
	return protocol.BuildAccountsWithMinimum(2*protocol.EarlySampleCount, slices.DeleteFunc(slices.Clone(records), func(r eval.Record) bool { return !r.HasLevels() }))
}

// CheckSoundCorpus returns an error that names what records lack for RunSound.
func CheckSoundCorpus(records []eval.Record) error {
	if buildAudioAccounts(records) == nil {
		return errors.New(`it needs a typist with 10 typings of one phrase that have "level", and someone else's`)
	}
	return nil
}

// RunSound measures five-sample profiles with and without levels.
func RunSound(records []eval.Record, progress *parallel.Progress) (report.Report, error) {
	b := evaluator{buildAudioAccounts(records), progress}
	detectors := []detector{{"timing alone, also in learning", prepareWithoutAudio}}
	var allSamples []model.Sample
	for _, a := range b.accounts {
		allSamples = append(allSamples, a.Genuine...)
	}
	populationMean := computeMeanLevel(allSamples)
	for _, s := range audioConditions {
		detectors = append(detectors, s.newDetector(populationMean))
	}
	measured, err := b.measure("sound: accounts", (*protocol.Account).BuildEarlyRounds, detectors)
	if err != nil {
		return report.Report{}, err
	}
	table := report.Table{Title: "One threshold for all accounts", Columns: report.NewColumns(report.Percent, "equal error", "refused", "admitted")}
	for i, c := range detectors {
		curve := measured[i].computePooledCurve()
		rates := curve.FindByThreshold(policy.MatchThreshold)
		table.Add(c.name, curve.ComputeEER(), rates.FNMR, rates.FMR)
	}
	note := fmt.Sprintf("Each of %d accounts learns five typings. Its next five are scored beside impostors' typings. Owners "+
		"refused and impostors admitted are at the shipped threshold.", len(b.accounts))
	return report.Report{Notes: []string{note}, Tables: []report.Table{table}}, nil
}

// prepareWithoutAudio trains a profile on samples without levels.
func prepareWithoutAudio(k trainingData) (scorer, error) {
	profile, err := model.NewProfile(k.profile.KeyCount())
	for i := 0; i < len(k.samples) && err == nil; i++ {
		err = profile.Learn(model.Sample{Holds: k.samples[i].Holds, Gaps: k.samples[i].Gaps})
	}
	return protocol.NewScorer(profile), err
}

func computeMeanLevel(samples []model.Sample) float64 {
	var levels []float64
	for _, s := range samples {
		levels = append(levels, s.Levels...)
	}
	return stat.Mean(slices.DeleteFunc(levels, math.IsNaN), nil)
}
