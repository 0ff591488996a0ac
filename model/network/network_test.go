package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func fillRandomly(values []float32, spread float64, random *rand.Rand) {
	for i := range values {
		values[i] = float32(spread * random.NormFloat64())
	}
}

func drawNetworkAndInputs(keyCount int) (*Network, *Inputs) {
	random, n, inputs := rand.New(rand.NewPCG(1, 1)), New(), &Inputs{Keys: make([]float32, keyCount*KeyInputCount)}
	fillRandomly(n.Parameters, 0.15, random)
	fillRandomly(inputs.Keys, 1, random)
	fillRandomly(inputs.Sample[:], 1, random)
	return n, inputs
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	const keyCount, step = 5, 1e-3
	n, inputs := drawNetworkAndInputs(keyCount)
	gradient, activations := NewGradient(keyCount), NewActivations(keyCount)
	n.Evaluate(inputs, activations)
	gradient.Accumulate(n, inputs, activations, 1)
	var errorSquares, squares float64
	for i := 0; i < ParameterCount; i += 7 {
		original := n.Parameters[i]
		n.Parameters[i] = original + step
		above := n.Evaluate(inputs, activations)
		n.Parameters[i] = original - step
		expected := float64(above-n.Evaluate(inputs, activations)) / (2 * step)
		n.Parameters[i] = original
		errorSquares, squares = errorSquares+math.Pow(expected-float64(gradient.Parameters[i]), 2), squares+expected*expected
	}
	if relativeError := math.Sqrt(errorSquares / squares); !(relativeError < 0.01) {
		t.Errorf("relative error %.4f, expected under 0.01", relativeError)
	}
}

func TestResultDoesNotDependOnEarlierEvaluations(t *testing.T) {
	n, long := drawNetworkAndInputs(9)
	short, reused := &Inputs{long.Keys[:4*KeyInputCount], long.Sample}, NewActivations(9)
	n.Evaluate(long, reused)
	if actual, expected := n.Evaluate(short, reused), n.Evaluate(short, NewActivations(4)); actual != expected {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestDecodeReversesEncodeAndRejectsOtherLengths(t *testing.T) {
	n, _ := drawNetworkAndInputs(4)
	if decoded, err := Decode(n.Encode()); err != nil || !slices.Equal(decoded.Parameters, n.Parameters) {
		t.Errorf("the parameters changed (error %v)", err)
	}
	if _, err := Decode(n.Encode()[4:]); err == nil {
		t.Error("accepted a truncated file")
	}
	if last := &n.Output.Biases[0]; last != &n.Parameters[ParameterCount-1] {
		t.Error("the layers do not cover Parameters")
	}
}
