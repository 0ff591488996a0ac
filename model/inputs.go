package model

import (
	"math"

	"keytempo/model/network"
)

// The network's inputs for one feature. A key has these for each timing kind. A residual
// is the feature's distance from a centre, in spreads; its cost is its Student-t
// negative log likelihood.
const (
	inputResidual = iota
	inputCost
	inputDetrendedResidual // without the sample's tempo
	inputDetrendedCost
	inputValue
	inputCentre
	inputLogSpread
	inputFastCentre
	inputSlowCentre
	inputKernelDensity // among the recent samples
	inputRank          // among the recent samples
	inputAbsence       // 1 if the sample lacks the feature, and -1 if the profile does
	inputRecallResidual
	inputLocalCost // among the samples that resemble the recalled vector
	inputLocalLogSpread
	featureInputCount
)

// The network's inputs for one timing kind of the whole sample. A pattern is the
// features' deviations from their mean across keys.
const (
	inputTempo = iota
	inputTempoResidual
	inputLogTempoSpread
	inputMeanCentre
	inputMeanLogSpread
	inputMeanCost
	inputMeanDetrendedCost
	inputCentrePatternSpread
	inputPatternSpread
	inputPatternCorrelation
	inputMeanLocalCost
	kindInputCount
)

// The remaining inputs for the whole sample.
const (
	inputInverseSampleCount = int(timingKindCount)*kindInputCount + iota
	inputLogSampleCount
	inputLogKeyCount
	inputVote
	sampleInputCount
)

// These fail to compile unless the network has exactly the inputs above.
var (
	_ [network.KeyInputCount]float32    = [timingKindCount * featureInputCount]float32{}
	_ [network.SampleInputCount]float32 = [sampleInputCount]float32{}
)

// recentSampleCount is how many samples the kernel and local estimates use.
const recentSampleCount = 30

// ListRecallInputs returns the indices of the inputs that depend on SP-SOM recall, among
// a key's inputs and among the sample's.
func ListRecallInputs() (keyIndices, sampleIndices []int) {
	for k := range int(timingKindCount) {
		offset := k * featureInputCount
		keyIndices = append(keyIndices, offset+inputRecallResidual, offset+inputLocalCost, offset+inputLocalLogSpread)
		sampleIndices = append(sampleIndices, k*kindInputCount+inputMeanLocalCost)
	}
	return keyIndices, append(sampleIndices, inputVote)
}

// ComputeInputs returns what ScoreSample gives the network for s, or nil if s would have
// no valid score.
func (p *Profile) ComputeInputs(s Sample) *network.Inputs {
	defer p.workspace.wipe()
	inputs := &network.Inputs{Keys: make([]float32, p.keyCount*network.KeyInputCount)}
	if !p.fillInputs(inputs, s) {
		return nil
	}
	return inputs
}

// fillInputs fills zeroed inputs and p.workspace, and reports whether s can be scored.
func (p *Profile) fillInputs(inputs *network.Inputs, s Sample) bool {
	if !p.CanScore() || !p.hasKeyCountOf(s) {
		return false
	}
	w := p.workspace
	w.meanLevel = s.extractFeatures(w.features)
	if w.missingShare = p.maskUnknownFeatures(w.features); !(w.missingShare <= maxMissingShare) {
		return false
	}
	inputs.Sample[inputVote] = float32(p.recall(w.features, w.recalled))
	recent := p.history[max(len(p.history)-recentSampleCount, 0):]
	weighBySimilarity(w.similarities[:len(recent)], recent, w.recalled)
	for k := range timingKindCount {
		p.fillResidualInputs(inputs, k)
		p.fillPatternInputs(inputs, k)
		p.fillNeighbourInputs(inputs, k, recent)
	}
	inputs.Sample[inputInverseSampleCount] = 1 / float32(len(p.history))
	inputs.Sample[inputLogSampleCount] = float32(math.Log(float64(len(p.history))))
	inputs.Sample[inputLogKeyCount] = float32(math.Log(float64(min(p.keyCount, network.MaxEvidenceKeys))))
	return true
}

//go:norace
func (k featureKind) sliceKeyInputs(inputs *network.Inputs, key int) *[featureInputCount]float32 {
	return (*[featureInputCount]float32)(inputs.Keys[key*network.KeyInputCount+int(k)*featureInputCount:])
}

func (k featureKind) sliceSampleInputs(inputs *network.Inputs) *[kindInputCount]float32 {
	return (*[kindInputCount]float32)(inputs.Sample[int(k)*kindInputCount:])
}

//go:norace
func compressResidual(z float64) float32 { return float32(computeAsinh(z)) }

//go:norace
func computeCost(squaredResidual float64) float32 { return float32(math.Log(1 + squaredResidual/3)) }

// fillResidualInputs compares the features of kind k with the profile's centres.
//
//go:norace
func (p *Profile) fillResidualInputs(inputs *network.Inputs, k featureKind) {
	// An impostor's tempo varies more than the owner's, so its prior is wider.
	const tempoPriorRatio = 4
	fit, x, summary := &p.fits[k], k.slice(p.workspace.features), k.sliceSampleInputs(inputs)
	wide := density{centre: fit.centre, spread: fit.spread, tempo: tempoPriorRatio * kindPriors[k].tempoSpread, df: kindPriors[k].df}
	tempo, _ := wide.estimateTempo(x)
	tempo *= wide.tempo
	var presentCount float32
	for key, v := range x {
		in, centre, inverse := k.sliceKeyInputs(inputs, key), fit.centre[key], 1/fit.spread[key]
		if math.IsNaN(centre) {
			in[inputAbsence] = -1
			continue
		}
		in[inputCentre] = float32(centre - kindPriors[k].typicalValue)
		in[inputLogSpread] = float32(math.Log(fit.spread[key] / kindPriors[k].spread))
		if math.IsNaN(v) {
			in[inputAbsence] = 1
			continue
		}
		z, detrended := (v-centre)*inverse, (v-centre-tempo)*inverse
		in[inputValue] = float32(v - kindPriors[k].typicalValue)
		in[inputResidual], in[inputCost] = compressResidual(z), computeCost(z*z)
		in[inputDetrendedResidual], in[inputDetrendedCost] = compressResidual(detrended), computeCost(detrended*detrended)
		in[inputFastCentre], in[inputSlowCentre] = float32(fit.fastOffset[key]), float32(fit.slowOffset[key])
		in[inputRecallResidual] = compressResidual((v - k.slice(p.workspace.recalled)[key]) * inverse)

		presentCount++
		summary[inputMeanCentre] += in[inputCentre]
		summary[inputMeanLogSpread] += in[inputLogSpread]
		summary[inputMeanCost] += in[inputCost]
		summary[inputMeanDetrendedCost] += in[inputDetrendedCost]
	}
	if presentCount == 0 {
		return
	}
	for i := inputMeanCentre; i <= inputMeanDetrendedCost; i++ {
		summary[i] /= presentCount
	}
	summary[inputTempo], summary[inputTempoResidual] = float32(tempo), compressResidual(tempo/fit.tempoSpread)
	summary[inputLogTempoSpread] = float32(math.Log(fit.tempoSpread / kindPriors[k].tempoSpread))
}

// fillPatternInputs compares the sample's pattern with the centre's. An even pace has no
// pattern, and neither have holds that firmware fixes.
//
//go:norace
func (p *Profile) fillPatternInputs(inputs *network.Inputs, k featureKind) {
	var count, sumX, sumC, sumXX, sumCC, sumXC float64
	for key, x := range k.slice(p.workspace.features) {
		if c := p.fits[k].centre[key]; !math.IsNaN(x) {
			count, sumX, sumC, sumXX, sumCC, sumXC = count+1, sumX+x, sumC+c, sumXX+x*x, sumCC+c*c, sumXC+x*c
		}
	}
	if count == 0 {
		return
	}
	prior := kindPriors[k].spread
	minVariance := prior * prior / 25
	spreadX := math.Sqrt((sumXX-sumX*sumX/count)/count + minVariance)
	spreadC := math.Sqrt((sumCC-sumC*sumC/count)/count + minVariance)
	summary := k.sliceSampleInputs(inputs)
	summary[inputPatternSpread], summary[inputCentrePatternSpread] = float32(math.Log(spreadX/prior)), float32(math.Log(spreadC/prior))
	summary[inputPatternCorrelation] = float32((sumXC - sumX*sumC/count) / count / (spreadX * spreadC))
}

// fillNeighbourInputs compares the features of kind k with the recent samples: with all
// of them by a kernel, and with those that resemble the recalled vector by their mean and
// variance. For an owner with two rhythms, those are the samples of one rhythm.
//
//go:norace
func (p *Profile) fillNeighbourInputs(inputs *network.Inputs, k featureKind, recent [][]float64) {
	const (
		bandwidth        = 0.7  // of the kernel, in spreads
		minKernelDensity = 0.01 // bounds the logarithm
		recallWeight     = 2    // of the recalled vector in the local mean, in samples
		shrinkage        = 3    // pseudo-count that shrinks a local variance toward its kind's
	)
	w, fit := p.workspace, &p.fits[k]
	x, recalled, locals := k.slice(w.features), k.slice(w.recalled), w.locals
	var pooledSquares, pooledWeight, presentCount float64
	for key, v := range x {
		if math.IsNaN(v) {
			continue
		}
		index, inverse := int(k)*p.keyCount+key, 1/(bandwidth*fit.spread[key])
		var count, kernelSum, rankSum, weightSum, sum, squares float64
		for i, vector := range recent {
			if earlier := vector[index]; !math.IsNaN(earlier) {
				u, r, weight := (v-earlier)*inverse, earlier-recalled[key], w.similarities[i]
				q := 1 / (1 + u*u)
				count, kernelSum, rankSum = count+1, kernelSum+q*q, rankSum+u*math.Sqrt(q)
				weightSum, sum, squares = weightSum+weight, sum+weight*r, squares+weight*r*r
			}
		}
		in := k.sliceKeyInputs(inputs, key)
		in[inputKernelDensity], in[inputRank] = float32(math.Log(kernelSum/(count+1)+minKernelDensity)), float32(rankSum/(count+1))
		offset := sum / (weightSum + recallWeight)
		locals[key] = localFit{v - recalled[key] - offset, squares - offset*sum, weightSum}
		pooledSquares, pooledWeight, presentCount = pooledSquares+locals[key].squares, pooledWeight+weightSum, presentCount+1
	}
	prior := kindPriors[k].spread
	pooled := (pooledSquares + shrinkage*prior*prior) / (pooledWeight + shrinkage)
	for key, v := range x {
		if math.IsNaN(v) {
			continue
		}
		local, in := locals[key], k.sliceKeyInputs(inputs, key)
		variance := (local.squares + shrinkage*pooled) / (local.weight + shrinkage)
		in[inputLocalCost] = computeCost(local.residual * local.residual / variance)
		in[inputLocalLogSpread] = float32(math.Log(variance/(fit.spread[key]*fit.spread[key])) / 2)
		k.sliceSampleInputs(inputs)[inputMeanLocalCost] += in[inputLocalCost] / float32(presentCount)
	}
}

// A localFit is one feature's residual from its local mean, and the weighted sum of the
// recent samples' squared residuals.
type localFit struct{ residual, squares, weight float64 }

// A workspace holds what one scoring computes, so that scoring allocates nothing. It is
// zero between calls.
type workspace struct {
	features, recalled []float64
	meanLevel          float64
	missingShare       float64 // of the timing features that the profile has learned
	similarities       [recentSampleCount]float64
	locals             []localFit
	inputs             network.Inputs
	activations        *network.Activations
}

func newWorkspace(keyCount int) *workspace {
	featureCount := keyCount * int(kindCount)
	return &workspace{
		features: make([]float64, featureCount), recalled: make([]float64, featureCount), locals: make([]localFit, keyCount),
		inputs: network.Inputs{Keys: make([]float32, keyCount*network.KeyInputCount)}, activations: network.NewActivations(keyCount),
	}
}

// wipe accepts nil.
func (w *workspace) wipe() {
	if w == nil {
		return
	}
	clear(w.features)
	clear(w.recalled)
	clear(w.similarities[:])
	clear(w.locals)
	clear(w.inputs.Keys)
	clear(w.inputs.Sample[:])
	w.meanLevel, w.missingShare = 0, 0
	w.activations.Wipe()
}
