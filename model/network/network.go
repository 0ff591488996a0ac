// Package network is the neural network that turns a sample's comparison with a profile
// into a log-likelihood ratio. Every key passes through the same two layers, so one set
// of parameters serves passwords of any length.
package network

import (
	"encoding/binary"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

const (
	// KeyInputCount is the number of inputs for each key.
	KeyInputCount = 60
	// SampleInputCount is the number of inputs for the sample as a whole.
	SampleInputCount = 48
	// MaxEvidenceKeys is the key count at which the evidence stops growing. Training has
	// few longer phrases, so a longer password is scored as one of this length.
	MaxEvidenceKeys = 32

	width       = 32 // of each hidden layer
	windowWidth = 3 * width
	headWidth   = 2*width + SampleInputCount

	// ParameterCount is the length of Network.Parameters.
	ParameterCount = width*(KeyInputCount+SampleInputCount+windowWidth+headWidth+4) + headWidth + width + 1
)

// Inputs describe one sample.
type Inputs struct {
	Keys   []float32 // KeyInputCount values for each key
	Sample [SampleInputCount]float32
}

// A Layer is an affine map. Weights has one row for each output.
type Layer struct {
	Weights blas32.General
	Biases  []float32
}

// A Network is safe for concurrent use while its parameters do not change.
type Network struct {
	Parameters []float32 // the layers are views of this

	Key, Sample Layer // their sum is the first hidden layer of each key
	Window      Layer // the second, over a key and its two neighbours
	Head        Layer // over both layers' sums across keys, and the sample's inputs
	Output      Layer // over the head's inputs and outputs
}

// New returns a network whose parameters are all zero.
func New() *Network {
	n := &Network{Parameters: make([]float32, ParameterCount)}
	rest := n.Parameters
	newLayer := func(outputCount, inputCount int) Layer {
		weights, biases := rest[:outputCount*inputCount], rest[outputCount*inputCount:][:outputCount]
		rest = rest[len(weights)+len(biases):]
		return Layer{viewMatrix(weights, inputCount), biases}
	}
	n.Key, n.Sample = newLayer(width, KeyInputCount), newLayer(width, SampleInputCount)
	n.Window, n.Head, n.Output = newLayer(width, windowWidth), newLayer(width, headWidth), newLayer(1, headWidth+width)
	return n
}

// Encode returns the parameters as little-endian float32 values.
func (n *Network) Encode() []byte {
	var data []byte
	for _, parameter := range n.Parameters {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(parameter))
	}
	return data
}

// Decode reverses Encode.
func Decode(data []byte) (*Network, error) {
	if len(data) != 4*ParameterCount {
		return nil, fmt.Errorf("decode network: %d bytes, expected %d", len(data), 4*ParameterCount)
	}
	n := New()
	_, err := binary.Decode(data, binary.LittleEndian, n.Parameters)
	return n, err
}

// Activations are the intermediate values of one evaluation.
type Activations struct {
	first   []float32 // with one row of zeros before the first key and one after the last
	windows []float32
	second  []float32
	head    [headWidth + width]float32 // the head's inputs, then its outputs
}

// NewActivations returns space for samples of up to keyCount keys.
func NewActivations(keyCount int) *Activations {
	return &Activations{
		first:   make([]float32, (keyCount+2)*width),
		windows: make([]float32, keyCount*windowWidth),
		second:  make([]float32, keyCount*width),
	}
}

// Wipe erases the activations.
func (a *Activations) Wipe() {
	clear(a.first)
	clear(a.windows)
	clear(a.second)
	clear(a.head[:])
}

func (a *Activations) sliceKeys(keyCount int) (first, windows, second []float32) {
	return a.first[width:][:keyCount*width], a.windows[:keyCount*windowWidth], a.second[:keyCount*width]
}

// Evaluate returns the log-likelihood ratio for inputs, and overwrites a.
func (n *Network) Evaluate(inputs *Inputs, a *Activations) float32 {
	keyCount := len(inputs.Keys) / KeyInputCount
	first, windows, second := a.sliceKeys(keyCount)
	pooled, hidden := a.head[:headWidth], a.head[headWidth:]

	n.Sample.apply(hidden, inputs.Sample[:])
	n.Key.apply(first, inputs.Keys)
	addToRows(first, hidden)
	rectify(first)
	clear(a.first[(keyCount+1)*width:][:width])
	for key := range keyCount {
		copy(windows[key*windowWidth:][:windowWidth], a.first[key*width:])
	}
	n.Window.apply(second, windows)
	rectify(second)

	clear(pooled)
	addRows(pooled[:width], first, computePoolingScale(keyCount))
	addRows(pooled[width:2*width], second, computePoolingScale(keyCount))
	copy(pooled[2*width:], inputs.Sample[:])
	n.Head.apply(hidden, pooled)
	rectify(hidden)
	return n.Output.Biases[0] + blas32.Implementation().Sdot(len(a.head), a.head[:], 1, n.Output.Weights.Data, 1)
}

// computePoolingScale makes a sum across keys grow as the square root of keyCount, since
// one typist's keys are correlated.
func computePoolingScale(keyCount int) float32 {
	const typicalKeyCount = 12
	return float32(math.Sqrt(float64(min(keyCount, MaxEvidenceKeys))/typicalKeyCount)) / float32(keyCount)
}

func viewMatrix(data []float32, columnCount int) blas32.General {
	return blas32.General{Rows: len(data) / columnCount, Cols: columnCount, Stride: columnCount, Data: data}
}

// apply maps each row of inputs to a row of outputs.
func (l *Layer) apply(outputs, inputs []float32) {
	for row := 0; row < len(outputs); row += len(l.Biases) {
		copy(outputs[row:], l.Biases)
	}
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, viewMatrix(inputs, l.Weights.Cols), l.Weights, 1, viewMatrix(outputs, l.Weights.Rows))
}

//go:norace
func rectify(values []float32) {
	for i, v := range values {
		bits := math.Float32bits(v)
		values[i] = math.Float32frombits(bits &^ uint32(int32(bits)>>31)) // max(v, 0), without a branch
	}
}

func addScaled(sum, values []float32, scale float32) {
	blas32.Implementation().Saxpy(len(sum), scale, values, 1, sum, 1)
}

// addRows adds each row of matrix, times scale, to sum.
func addRows(sum, matrix []float32, scale float32) {
	for row := 0; row < len(matrix); row += len(sum) {
		addScaled(sum, matrix[row:], scale)
	}
}

// addToRows adds values to each row of matrix.
func addToRows(matrix, values []float32) {
	for row := 0; row < len(matrix); row += len(values) {
		addScaled(matrix[row:][:len(values)], values, 1)
	}
}
