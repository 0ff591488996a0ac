package report

import (
	"bytes"
	"encoding/json"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"keytempo/eval"
)

func TestTableAsTextAndJSON(t *testing.T) {
	table := Table{Title: "Title", Columns: []Column{{"rate", Percent}, {"Δ", Difference}}}
	table.Add("é", 0.125, -0.0001)
	table.Add("long", 1)
	const text = "Title\n" +
		"           rate       Δ\n" +
		"  é      12.50%  +0.000\n" +
		"  long  100.00%       -\n"
	if got := table.String(); got != text {
		t.Errorf("got\n%sexpected\n%s", got, text)
	}
	const rows = `[{"label":"é","figures":[0.125,-0.0001]},{"label":"long","figures":[1,null]}]`
	if got, err := json.Marshal(table.Rows); err != nil || string(got) != rows {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPlotsShowTheirData(t *testing.T) {
	scores := eval.Scores{Genuine: []float64{3, 5, 6, 7}, Impostor: []float64{0, 1, 2, 4}}
	perfect := eval.Scores{Genuine: []float64{1}, Impostor: []float64{0}}
	for _, chart := range []Plot{
		NewDETPlot("det", "", NamedCurve{"some", scores.ComputeCurve()}, NamedCurve{"none", perfect.ComputeCurve()}),
		NewRatePlot("rates", "", "", "", Series{"rising", []float64{1, 2}, []float64{0.1, 0.5}}),
		NewGridPlot("grid", "", 2, []int{0, 1, 1, 1}, []string{"a", "b"}),
	} {
		// The legend's sample of a line is a few dozen pixels.
		if pixels := countSavedPixels(t, chart, palette[0]); pixels < 150 {
			t.Errorf("%s: %d pixels of the first colour", chart.Name, pixels)
		}
	}
}

func countSavedPixels(t *testing.T, chart Plot, colour color.RGBA) (count int) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "picture.png")
	if err := chart.Save(path); err != nil {
		t.Fatal(err)
	}
	encoded, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		t.Fatal(err)
	}
	image, err := png.Decode(bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	for y := range image.Bounds().Dy() {
		for x := range image.Bounds().Dx() {
			if image.At(x, y) == colour {
				count++
			}
		}
	}
	return count
}
