package report

import (
	"bytes"
	"fmt"
	"image/color"
	"image/png"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"keytempo/eval/axis"
)

// A Plot is rendered only when it is saved.
type Plot struct {
	Name          string // suffix of the file name
	width, height vg.Length
	draw          func() (*plot.Plot, error)
}

// Save writes the plot as a PNG file.
func (p Plot) Save(path string) error {
	rendered, err := p.draw()
	if err != nil {
		return fmt.Errorf("draw %s: %w", p.Name, err)
	}
	// Plot.Save would leave the labels touching the edges.
	const margin = 8
	canvas := vgimg.New(p.width, p.height)
	rendered.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	var encoded bytes.Buffer
	if err = png.Encode(&encoded, canvas.Image()); err == nil {
		err = os.WriteFile(path, encoded.Bytes(), 0o644) //nolint:gosec // plots are for publishing
	}
	if err != nil {
		return fmt.Errorf("save plot: %w", err)
	}
	return nil
}

// palette is Okabe and Ito's, which colour-blind readers can tell apart, with
// three more so that ten typists have one each.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255},
	{86, 180, 233, 255}, {85, 85, 85, 255}, {240, 228, 66, 255}, {110, 60, 200, 255}, {140, 30, 30, 255},
}

var (
	dashes     = [][]vg.Length{nil, {6, 2}, {2, 2}}
	gridColour = color.Gray{Y: 200}
)

func newSansFont(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = title, newSansFont(12), 8
	p.Legend.TextStyle.Font, p.Legend.Top, p.Legend.Padding = newSansFont(10), true, 2
	return p
}

// A Series is one named line of a chart.
type Series struct {
	Name string
	X, Y []float64
}

// Len implements plotter.XYer.
func (s Series) Len() int { return len(s.X) }

// XY implements plotter.XYer.
func (s Series) XY(i int) (x, y float64) { return s.X[i], s.Y[i] }

func newChart(title, xLabel, yLabel string, series []Series) (*plot.Plot, error) {
	p := newPlot(title)
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font, a.Tick.Label.Font, a.Label.Padding, a.Padding = newSansFont(11), newSansFont(10), 4, 0
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = gridColour, gridColour
	p.Add(grid)
	for i, s := range series {
		line, err := plotter.NewLine(s)
		if err != nil {
			return nil, fmt.Errorf("line %q: %w", s.Name, err)
		}
		line.Color, line.Width, line.Dashes = palette[i%len(palette)], 1.5, dashes[i%len(dashes)]
		p.Add(line)
		p.Legend.Add(s.Name, line)
	}
	return p, nil
}

// NewRatePlot plots fractions, as percentages, against a count such as the round.
func NewRatePlot(name, title, xLabel, yLabel string, series ...Series) Plot {
	return Plot{name, 6 * vg.Inch, 4 * vg.Inch, func() (*plot.Plot, error) {
		p, err := newChart(title, xLabel, yLabel, series)
		if err != nil {
			return nil, err
		}
		// The space above the lines is for the legend.
		p.Y.Min, p.Y.Max = 0, max(p.Y.Max*(1.1+0.08*float64(len(series))), 0.01)
		p.Legend.Left, p.Legend.XOffs = true, 8
		p.X.Tick.Marker = newTicker(1, func(count float64) string { return fmt.Sprintf("%.0f", count) })
		p.Y.Tick.Marker = newTicker(0.001, formatPercent)
		return p, nil
	}}
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.3g%%", 100*fraction) }

// newTicker marks multiples of 1, 2 or 5 times a power of ten, of at least minStep.
// gonum's default often picks thirds, and too few ticks to read a value from.
func newTicker(minStep float64, label func(float64) string) plot.Ticker {
	return plot.TickerFunc(func(low, high float64) (ticks []plot.Tick) {
		for _, value := range axis.ComputeTicks(low, high, minStep) {
			ticks = append(ticks, plot.Tick{Value: value, Label: label(value)})
		}
		return ticks
	})
}
