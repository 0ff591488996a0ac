// Package spsom repeats the experiments of Nakakuni, Itou and Dozono, "Adaptive
// Authentication System for Behavior Biometrics using Supervised Pareto Self
// Organizing Maps" (2008), on whatever two modalities a corpus has.
package spsom

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"keytempo/eval"
	"keytempo/eval/parallel"
	"keytempo/eval/report"
	"keytempo/model/som"
)

// The paper's settings.
const (
	typistCount = 10
	sampleCount = 10 // of each typist; half are learned
	side        = 16
	cycleCount  = 50
)

// Settings that the paper does not specify. Neither was tuned.
const (
	learningRate = 0.2
	repeatCount  = 20 // runs of drift and of noise with different seeds, to smooth the curves
)

// learningRates measure the sensitivity to learningRate under drift and noise.
var learningRates = []float64{learningRate / 4, learningRate / 2, learningRate, learningRate * 2}

// CheckCorpus returns an error that names what records lack for Run.
func CheckCorpus(records []eval.Record) error {
	_, err := newDataset(records)
	return err
}

// Run performs all of the paper's experiments, and checks its findings.
func Run(records []eval.Record, progress *parallel.Progress) (report.Report, error) {
	d, err := newDataset(records)
	if err != nil {
		return report.Report{}, err
	}
	r, err := d.measure(workload{combin.Combinations(sampleCount, sampleCount/2), repeatCount, learningRates}, progress)
	if err != nil {
		return report.Report{}, err
	}
	return r.buildReport(), nil
}

// A workload selects how many splits, repeats and learning rates to measure.
type workload struct {
	splits      [][]int // indices of the training samples
	repeatCount int
	rates       []float64 // learningRate and any others
}

// results are all that was measured on a dataset.
type results struct {
	*dataset
	workload
	splitErrors                         // summed over the splits
	fullMap      *som.Map               // an SP-SOM trained on every sample
	drift, noise map[float64]*frrSeries // by learning rate
}

func (d *dataset) measure(e workload, progress *parallel.Progress) (*results, error) {
	r := &results{dataset: d, workload: e}
	bySplit, err := parallel.Map(progress, "sp-som: splits", len(e.splits), func(i int) (*splitErrors, error) {
		return d.evaluateSplit(e.splits[i])
	})
	if err != nil {
		return nil, err
	}
	for _, s := range bySplit {
		r.add(s)
	}

	v := d.buildView(bothModalities, d.examples, nil)
	if r.fullMap, err = som.Train(v.shape, v.training, cycleCount); err != nil {
		return nil, err
	}
	if r.drift, err = r.computeMeanSeries(v.training, &drift, progress); err != nil {
		return nil, err
	}
	if r.noise, err = r.computeMeanSeries(v.training, &noise, progress); err != nil {
		return nil, err
	}
	return r, nil
}

// computeMeanSeries returns the mean of the repeats, by learning rate.
func (r *results) computeMeanSeries(examples []som.Example, perturb *perturbation, progress *parallel.Progress) (map[float64]*frrSeries, error) {
	allSeries, err := parallel.Map(progress, "sp-som: "+perturb.name, len(r.rates)*r.repeatCount, func(i int) (*frrSeries, error) {
		return r.runPerturbation(r.fullMap, examples, perturb, r.rates[i/r.repeatCount], i%r.repeatCount), nil
	})
	if err != nil {
		return nil, err
	}
	means := map[float64]*frrSeries{}
	for i, rate := range r.rates {
		var mean frrSeries
		for _, c := range allSeries[i*r.repeatCount:][:r.repeatCount] {
			for l := range mean {
				floats.AddScaled(mean[l][:], 1/float64(r.repeatCount), c[l][:])
			}
		}
		means[rate] = &mean
	}
	return means, nil
}
