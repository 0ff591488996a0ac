package axis

import (
	"fmt"
	"math"
	"testing"
)

func TestComputeTicks(t *testing.T) {
	for _, c := range []struct {
		low, high, minStep float64
		expected           string
	}{
		{-0.65, 2.35, 1, "[0 1 2]"},
		{0, 8, 1, "[0 1 2 3 4 5 6 7 8]"},
		{0, 9, 1, "[0 2 4 6 8]"},
		{-21, 9, 1, "[-20 -15 -10 -5 0 5]"},
		{0, 0.25, 0.001, "[0 0.05 0.1 0.15 0.2 0.25]"},
		{0, math.NaN(), 1, "[]"},
	} {
		if actual := fmt.Sprintf("%.3g", ComputeTicks(c.low, c.high, c.minStep)); actual != c.expected {
			t.Errorf("%v to %v: got %s, expected %s", c.low, c.high, actual, c.expected)
		}
	}
}
