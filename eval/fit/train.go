package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"keytempo/model"
	"keytempo/model/network"
)

const (
	batchSize        = 192
	peakLearningRate = 4e-3
	warmUpShare      = 0.05 // of the steps
	weightDecay      = 0.08

	// Most examples soon have a negligible gradient. An example is drawn with a probability
	// of its last slope times samplingGain, but at least minSamplingRate, and its weight is
	// divided by that probability. The gradient stays unbiased, at a fraction of the cost.
	samplingGain, minSamplingRate = 6, 0.08
)

// A normaliser maps each input to zero mean and unit variance.
type normaliser struct{ key, sample inputScales }

type inputScales struct{ means, factors []float32 }

// normaliseExamples modifies the inputs of each corpus's examples.
func normaliseExamples(corpora [][]example) normaliser {
	examples := slices.Concat(corpora...)
	return normaliser{
		normaliseInputs(examples, network.KeyInputCount, func(in *network.Inputs) []float32 { return in.Keys }),
		normaliseInputs(examples, network.SampleInputCount, func(in *network.Inputs) []float32 { return in.Sample[:] }),
	}
}

func normaliseInputs(examples []example, width int, selectRows func(*network.Inputs) []float32) inputScales {
	const stride, minVariance = 7, 0.01 // a subset of the examples estimates the moments well enough
	sums, squares, count := make([]float64, width), make([]float64, width), 0.0
	for e := 0; e < len(examples); e += stride {
		for row := range slices.Chunk(selectRows(examples[e].inputs), width) {
			count++
			for i, v := range row {
				sums[i], squares[i] = sums[i]+float64(v), squares[i]+float64(v)*float64(v)
			}
		}
	}
	s := inputScales{make([]float32, width), make([]float32, width)}
	for i, sum := range sums {
		mean := sum / count
		s.means[i], s.factors[i] = float32(mean), float32(1/math.Sqrt(squares[i]/count-mean*mean+minVariance))
	}
	for _, e := range examples {
		for row := range slices.Chunk(selectRows(e.inputs), width) {
			for i, v := range row {
				row[i] = (v - s.means[i]) * s.factors[i]
			}
		}
	}
	return s
}

// A reader is a layer whose columns from offset on read the network's inputs.
type reader struct {
	layer  *network.Layer
	offset int
}

func listReaders(n *network.Network) (keyReaders, sampleReaders []reader) {
	offset := n.Head.Weights.Cols - network.SampleInputCount
	return []reader{{&n.Key, 0}}, []reader{{&n.Sample, 0}, {&n.Head, offset}, {&n.Output, offset}}
}

func (r reader) sliceWeights(row int) []float32 {
	return r.layer.Weights.Data[row*r.layer.Weights.Stride+r.offset:]
}

// foldInto makes n, which was trained on normalised inputs, take the original ones.
func (z normaliser) foldInto(n *network.Network) {
	keyReaders, sampleReaders := listReaders(n)
	z.key.foldInto(keyReaders)
	z.sample.foldInto(sampleReaders)
}

func (s inputScales) foldInto(readers []reader) {
	for _, r := range readers {
		for row := range r.layer.Biases {
			weights := r.sliceWeights(row)
			for i, factor := range s.factors {
				weights[i] *= factor
				r.layer.Biases[row] -= weights[i] * s.means[i]
			}
		}
	}
}

// disconnectRecall zeroes n's weights on the inputs that depend on SP-SOM recall.
func disconnectRecall(n *network.Network) {
	disconnect := func(readers []reader, indices []int) {
		for _, r := range readers {
			for row := range r.layer.Biases {
				for _, i := range indices {
					r.sliceWeights(row)[i] = 0
				}
			}
		}
	}
	keyReaders, sampleReaders := listReaders(n)
	keyIndices, sampleIndices := model.ListRecallInputs()
	disconnect(keyReaders, keyIndices)
	disconnect(sampleReaders, sampleIndices)
}

func newRandomNetwork(random *rand.Rand) *network.Network {
	n := network.New()
	for _, layer := range []network.Layer{n.Key, n.Sample, n.Window, n.Head, n.Output} {
		for i := range layer.Weights.Data {
			layer.Weights.Data[i] = float32(0.6 * random.NormFloat64() / math.Sqrt(float64(layer.Weights.Cols)))
		}
	}
	return n
}

// trainNetwork minimises the logistic loss of examples in stepCount batches. It uses one
// goroutine, so its result does not depend on the number of cores.
func trainNetwork(examples []example, stepCount int, withRecall bool) *network.Network {
	random := rand.New(rand.NewPCG(1, 1))
	n, optimiser := newRandomNetwork(random), newAdamW()
	gradient, activations := network.NewGradient(model.MaxKeys), network.NewActivations(model.MaxKeys)
	samplingRates := slices.Repeat([]float32{1}, len(examples))
	var order []int
	for step := range stepCount {
		clear(gradient.Parameters)
		for count := 0; count < batchSize; order = order[1:] {
			if len(order) == 0 {
				order = random.Perm(len(examples))
			}
			e, rate := &examples[order[0]], &samplingRates[order[0]]
			if random.Float32() >= *rate {
				continue
			}
			count++
			slope := e.computeSlope(n.Evaluate(e.inputs, activations))
			weightedSlope := slope * e.weight / *rate
			*rate = min(max(samplingGain*max(slope, -slope), minSamplingRate), 1)
			// The same sampling skips most backward passes with a tiny slope.
			const minSlope = 0.02
			if size := max(weightedSlope, -weightedSlope); size < minSlope {
				if random.Float32()*minSlope >= size {
					continue
				}
				weightedSlope *= minSlope / size
			}
			gradient.Accumulate(n, e.inputs, activations, weightedSlope)
		}
		progress := float64(step+1) / float64(stepCount)
		optimiser.update(n.Parameters, gradient.Parameters, peakLearningRate*min(progress/warmUpShare, (1-progress)/(1-warmUpShare)))
		if !withRecall {
			disconnectRecall(n)
		}
	}
	return n
}

// An adamW is Loshchilov and Hutter's optimiser. gonum's optimisers need the exact
// gradient, which would cost a pass over all examples for each step.
type adamW struct {
	means, squares []float64
	stepCount      float64
}

func newAdamW() *adamW {
	return &adamW{means: make([]float64, network.ParameterCount), squares: make([]float64, network.ParameterCount)}
}

func (a *adamW) update(parameters, gradient []float32, learningRate float64) {
	const meanDecay, squareDecay, epsilon = 0.9, 0.995, 1e-6
	a.stepCount++
	meanScale, squareScale := 1/(1-math.Pow(meanDecay, a.stepCount)), 1/(1-math.Pow(squareDecay, a.stepCount))
	for i, slope := range gradient {
		g := float64(slope) + 1e-20 // keeps an inactive unit's mean from becoming subnormal, which is slow
		a.means[i] += (1 - meanDecay) * (g - a.means[i])
		a.squares[i] += (1 - squareDecay) * (g*g - a.squares[i])
		step := a.means[i] * meanScale / (math.Sqrt(a.squares[i]*squareScale) + epsilon)
		parameters[i] -= float32(learningRate * (step + weightDecay*float64(parameters[i])))
	}
}
