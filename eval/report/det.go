package report

import (
	"image/color"

	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"keytempo/eval"
)

// detTicks are the rates marked on both axes; the first and last bound them.
var detTicks = []float64{0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8}

// A NamedCurve is one detector's line on a DET plot.
type NamedCurve struct {
	Name  string
	Curve eval.Curve
}

// NewDETPlot plots detection error trade-off curves: FNMR against FMR, on normal deviate
// scales. Each crosses the diagonal at its equal error rate.
func NewDETPlot(name, title string, curves ...NamedCurve) Plot {
	return Plot{name, 6 * vg.Inch, 6 * vg.Inch, func() (*plot.Plot, error) {
		series := make([]Series, len(curves))
		for i, c := range curves {
			series[i] = c.toSeries()
		}
		p, err := newChart(title, "Impostors admitted", "Owners refused", series)
		if err != nil {
			return nil, err
		}
		diagonal := plotter.NewFunction(func(x float64) float64 { return x })
		diagonal.Color, diagonal.Width = color.Gray{Y: 85}, 0.3
		diagonal.XMin, diagonal.XMax = computeDeviate(detTicks[0]), computeDeviate(0.4) // ends before the legend
		p.Add(diagonal)

		var ticks plot.ConstantTicks
		for _, rate := range detTicks {
			ticks = append(ticks, plot.Tick{Value: computeDeviate(rate), Label: formatPercent(rate)})
		}
		for _, axis := range []*plot.Axis{&p.X, &p.Y} {
			axis.Min, axis.Max, axis.Tick.Marker = ticks[0].Value, ticks[len(ticks)-1].Value, ticks
		}
		p.Legend.XOffs, p.Legend.YOffs = -8, -4
		return p, nil
	}}
}

// toSeries omits points too close to distinguish, which are most of them.
func (c NamedCurve) toSeries() Series {
	const minDistance = 0.02 // deviates: about two pixels
	s := Series{Name: c.Name}
	for i, e := range c.Curve {
		x, y := computeDeviate(e.FMR), computeDeviate(e.FNMR)
		if last := len(s.X) - 1; i == 0 || s.X[last]-x+y-s.Y[last] >= minDistance {
			s.X, s.Y = append(s.X, x), append(s.Y, y)
		}
	}
	return s
}

// computeDeviate maps rates of 0 and 1 to finite values outside the plot.
func computeDeviate(rate float64) float64 {
	const epsilon = 1e-6
	return distuv.UnitNormal.Quantile(min(max(rate, epsilon), 1-epsilon))
}
