package model

import "math"

// A kindPrior is what the fit of one feature kind assumes before it has seen a sample.
// Values and spreads are in feature units.
type kindPrior struct {
	typicalValue float64
	spread       float64 // of one key between one typist's samples
	tempoSpread  float64 // of the offset that a sample's keys share
	df           float64 // Student-t degrees of freedom; a low value discounts hesitations
	halfLife     float64 // age, in samples, at which a sample's weight in the centre halves
	shrinkage    float64 // pseudo-count that shrinks a key's variance toward its kind's
}

// kindPriors define the network's inputs, so a change to a timing kind needs "make fit".
var kindPriors = [kindCount]kindPrior{
	hold:     {typicalValue: hold.transform(90), spread: 0.11, tempoSpread: 0.05, df: 4, halfLife: 10, shrinkage: 4},
	gap:      {typicalValue: gap.transform(200), spread: 0.2, tempoSpread: 0.05, df: 3, halfLife: 12, shrinkage: 2},
	flight:   {typicalValue: flight.transform(110), spread: 0.33, tempoSpread: 0.1, df: 3, halfLife: 12, shrinkage: 2},
	release:  {typicalValue: release.transform(200), spread: 0.3, tempoSpread: 0.07, df: 3, halfLife: 12, shrinkage: 2},
	loudness: {spread: 0.3, tempoSpread: 0.1, df: 6, halfLife: 15, shrinkage: 16},
}

// kindShrinkage is the pseudo-count that shrinks a kind's pooled variance toward its prior.
const kindShrinkage = 8

// A genuineFit summarises one feature kind over the learned samples.
type genuineFit struct {
	centre   []float64 // NaN for a feature that no sample has
	variance []float64 // around the centre and each sample's own tempo
	spread   []float64 // of the next sample, which includes the centre's error

	// The distances from centre, in spreads, of a centre of the last few samples and of
	// one of all samples. They show where the rhythm is drifting.
	fastOffset, slowOffset []float64
	tempoSpread            float64
}

func (f *genuineFit) wipe() {
	for _, values := range [][]float64{f.centre, f.variance, f.spread, f.fastOffset, f.slowOffset} {
		clear(values)
	}
	*f = genuineFit{}
}

// featureSums are one feature's weighted residuals.
type featureSums struct{ weight, residuals, count, squares float64 }

// fitGenuine fits a Student-t to each feature of kind k by iterative reweighting.
// history is oldest first. Rhythm drifts for as long as a password is in use, so a
// sample's weight decays with age: half as fast for spreads, which need more data.
// sampleCount is how many of the samples have features of this kind.
func fitGenuine(k featureKind, history [][]float64, sampleCount int) genuineFit {
	const roundCount = 3
	prior, keyCount := &kindPriors[k], len(k.slice(history[0]))
	f := genuineFit{centre: make([]float64, keyCount), variance: make([]float64, keyCount), spread: make([]float64, keyCount)}
	for i := range f.variance {
		f.variance[i] = math.Inf(1) // so that the first round finds plain means
	}
	tempoVariance, decay := prior.tempoSpread*prior.tempoSpread, math.Exp2(-0.5/prior.halfLife)
	sums, tempos := make([]featureSums, keyCount), make([]float64, len(history))
	inverses := make([]float64, keyCount)
	for round := range roundCount {
		clear(sums)
		for i, variance := range f.variance {
			inverses[i] = 1 / variance
		}
		recency, tempoSquares, tempoWeight := 1.0, prior.shrinkage*tempoVariance, prior.shrinkage
		for age := len(history) - 1; age >= 0; age-- {
			numerator, precision := accumulateResiduals(sums, k.slice(history[age]), f.centre, inverses, tempos[age], recency, prior.df)
			tempos[age] = numerator / (precision + 1/tempoVariance)
			tempoSquares, tempoWeight = tempoSquares+recency*tempos[age]*tempos[age], tempoWeight+recency
			recency *= decay
		}
		f.update(sums, prior, round == 0)
		f.tempoSpread = math.Sqrt(tempoSquares / tempoWeight)
	}
	for i, variance := range f.variance {
		f.spread[i] = math.Sqrt(variance * (1 + 1/float64(sampleCount)))
	}
	const fastDecay, fastSampleCount = 0.75, 12
	f.fastOffset = f.computeOffsets(k, history[max(len(history)-fastSampleCount, 0):], fastDecay)
	f.slowOffset = f.computeOffsets(k, history, 1)
	return f
}

// computeOffsets returns each feature's mean clipped residual in history, in spreads.
// Each sample has decay times the weight of the next.
//
//go:norace
func (f *genuineFit) computeOffsets(k featureKind, history [][]float64, decay float64) []float64 {
	const maxResidual = 2.5
	offsets, weight := make([]float64, len(f.centre)), 0.0
	for _, vector := range history {
		weight = decay*weight + 1
		for i, v := range k.slice(vector) {
			r, limit := v-f.centre[i], maxResidual*f.spread[i]
			if math.IsNaN(r) {
				r = 0
			} else if math.Abs(r) > limit {
				r = math.Copysign(limit, r)
			}
			offsets[i] = decay*offsets[i] + r
		}
	}
	for i := range offsets {
		offsets[i] /= weight * f.spread[i]
	}
	return offsets
}

// accumulateResiduals adds x's residuals to sums, and returns the numerator and
// precision of x's tempo estimate. Restore spends most of its time here.
//
//go:norace
func accumulateResiduals(sums []featureSums, x, centre, inverses []float64, tempo, recency, df float64) (numerator, precision float64) {
	sums, centre, inverses = sums[:len(x)], centre[:len(x)], inverses[:len(x)] // eliminates the loop's bounds checks
	for i, v := range x {
		if math.IsNaN(v) {
			continue
		}
		r := v - centre[i]
		square := (r - tempo) * (r - tempo)
		w := (df + 1) / (df + square*inverses[i])
		forSpread, forCentre, forTempo := w*recency, w*(recency*recency), w*inverses[i]
		s := &sums[i]
		s.weight += forCentre
		s.residuals += forCentre * r
		s.count += recency
		s.squares += forSpread * square
		numerator += forTempo * r
		precision += forTempo
	}
	return numerator, precision
}

// update moves the centres and estimates the variances. The first round has no centres
// yet, so it discards the squared residuals.
func (f *genuineFit) update(sums []featureSums, prior *kindPrior, first bool) {
	var squares, df float64
	for i := range sums {
		s := &sums[i]
		f.centre[i] += s.residuals / s.weight
		if s.count = max(s.count-1, 0); first {
			s.count, s.squares = 0, 0
		}
		squares, df = squares+s.squares, df+s.count
	}
	pooled := (squares + kindShrinkage*prior.spread*prior.spread) / (df + kindShrinkage)
	for i, s := range sums {
		f.variance[i] = (s.squares + prior.shrinkage*pooled) / (s.count + prior.shrinkage)
	}
}
