package network

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// A Gradient accumulates a loss's derivative by each parameter.
type Gradient struct {
	*Network
	deltas *Activations // the derivative by each activation
}

// NewGradient returns a zero gradient for samples of up to keyCount keys.
func NewGradient(keyCount int) *Gradient { return &Gradient{New(), NewActivations(keyCount)} }

// Accumulate backpropagates slope, the loss's derivative by the result of
// n.Evaluate(inputs, a), and adds the result to g.
func (g *Gradient) Accumulate(n *Network, inputs *Inputs, a *Activations, slope float32) {
	keyCount, d := len(inputs.Keys)/KeyInputCount, g.deltas
	first, windows, second := a.sliceKeys(keyCount)
	firstDeltas, windowDeltas, secondDeltas := d.sliceKeys(keyCount)
	pooledDeltas, hiddenDeltas := d.head[:headWidth], d.head[headWidth:]
	clear(d.head[:])
	clear(d.first[:(keyCount+2)*width])
	clear(windowDeltas)
	clear(secondDeltas)

	g.Output.Biases[0] += slope
	addScaled(g.Output.Weights.Data, a.head[:], slope)
	addScaled(d.head[:], n.Output.Weights.Data, slope)
	maskInactive(hiddenDeltas, a.head[headWidth:])
	g.Head.accumulate(hiddenDeltas, a.head[:headWidth])
	n.Head.backpropagate(pooledDeltas, hiddenDeltas)
	blas32.Implementation().Sscal(2*width, computePoolingScale(keyCount), pooledDeltas, 1)

	addToRows(secondDeltas, pooledDeltas[width:2*width])
	maskInactive(secondDeltas, second)
	g.Window.accumulate(secondDeltas, windows)
	n.Window.backpropagate(windowDeltas, secondDeltas)

	addToRows(firstDeltas, pooledDeltas[:width])
	for key := range keyCount {
		addScaled(d.first[key*width:][:windowWidth], windowDeltas[key*windowWidth:], 1)
	}
	maskInactive(firstDeltas, first)
	g.Key.accumulate(firstDeltas, inputs.Keys)
	clear(hiddenDeltas)
	addRows(hiddenDeltas, firstDeltas, 1)
	g.Sample.accumulate(hiddenDeltas, inputs.Sample[:])
}

// accumulate adds to l the gradient of a layer that was applied to inputs.
func (l *Layer) accumulate(outputDeltas, inputs []float32) {
	addRows(l.Biases, outputDeltas, 1)
	blas32.Gemm(blas.Trans, blas.NoTrans, 1, viewMatrix(outputDeltas, l.Weights.Rows), viewMatrix(inputs, l.Weights.Cols), 1, l.Weights)
}

// backpropagate adds to inputDeltas what outputDeltas imply for l's inputs.
func (l *Layer) backpropagate(inputDeltas, outputDeltas []float32) {
	blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, viewMatrix(outputDeltas, l.Weights.Rows), l.Weights, 1, viewMatrix(inputDeltas, l.Weights.Cols))
}

// maskInactive zeroes, without a branch, the delta of each activation that is zero.
//
//go:norace
func maskInactive(deltas, activations []float32) {
	for i, activation := range activations {
		mask := uint32(-int32(math.Float32bits(activation)) >> 31)
		deltas[i] = math.Float32frombits(math.Float32bits(deltas[i]) & mask)
	}
}
