package report

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// NewGridPlot plots a square of cells in row-major order from the top. Each cell is an
// index into names, which selects its text and colour.
func NewGridPlot(name, title string, side int, cells []int, names []string) Plot {
	return Plot{name, 6 * vg.Inch, 6.3 * vg.Inch, func() (*plot.Plot, error) {
		p := newPlot(title)
		p.HideAxes()
		p.X.Padding, p.Y.Padding = 0, 0
		p.Add(grid{side, cells, names})
		return p, nil
	}}
}

type grid struct {
	side  int
	cells []int
	names []string
}

// Plot implements plot.Plotter.
func (g grid) Plot(canvas draw.Canvas, p *plot.Plot) {
	tiles := draw.Tiles{Rows: g.side, Cols: g.side, PadX: 1, PadY: 1}
	style := text.Style{Font: newSansFont(9), XAlign: text.XCenter, YAlign: text.YCenter, Handler: p.TextHandler}
	for i, index := range g.cells {
		tile, fill := tiles.At(canvas, i%g.side, i/g.side), palette[index%len(palette)]
		tile.SetColor(fill)
		tile.Fill(tile.Path())
		style.Color = color.Black
		if 3*int(fill.R)+6*int(fill.G)+int(fill.B) < 1280 { // luminance below mid-grey
			style.Color = color.White
		}
		tile.FillText(style, tile.Center(), g.names[index])
	}
}
