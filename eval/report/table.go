package report

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// A Unit selects how a column's values are formatted. JSON holds them unrounded, and a
// Percent as a fraction.
type Unit string

// The units.
const (
	Number     Unit = "number"     // 0.096
	Difference Unit = "difference" // +0.004
	Percent    Unit = "share"      // 9.60%
)

// Format returns value in this unit, or a dash for NaN.
func (u Unit) Format(value float64) string {
	switch {
	case math.IsNaN(value):
		return "-"
	case u == Percent:
		return fmt.Sprintf("%.2f%%", 100*value)
	case u == Difference:
		return strings.Replace(fmt.Sprintf("%+.3f", value), "-0.000", "+0.000", 1)
	}
	return fmt.Sprintf("%.3f", value)
}

// A Column is a heading and the unit of the values under it.
type Column struct {
	Name string `json:"name"`
	Unit Unit   `json:"unit"`
}

// NewColumns returns a column of one unit for each name.
func NewColumns(unit Unit, names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, unit}
	}
	return columns
}

// A Row is a label and one value for each column.
type Row struct {
	Label  string `json:"label"`
	Values Values `json:"figures"`
}

// Values hold NaN for a missing value.
type Values []float64

// MarshalJSON encodes NaN and infinities as null.
func (f Values) MarshalJSON() ([]byte, error) {
	finite := make([]*float64, len(f))
	for i, value := range f {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			finite[i] = &value
		}
	}
	return json.Marshal(finite)
}

// A Table is rows of values under a title.
type Table struct {
	Title   string   `json:"title"`
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`
}

// Add appends a row, and pads values with NaN to the number of columns.
func (t *Table) Add(label string, values ...float64) {
	row := Row{label, append(Values{}, values...)}
	for len(row.Values) < len(t.Columns) {
		row.Values = append(row.Values, math.NaN())
	}
	t.Rows = append(t.Rows, row)
}

// String returns the table as aligned text.
func (t *Table) String() string {
	cells := [][]string{{""}}
	for _, column := range t.Columns {
		cells[0] = append(cells[0], column.Name)
	}
	for _, row := range t.Rows {
		line := []string{row.Label}
		for i, column := range t.Columns {
			line = append(line, column.Unit.Format(row.Values[i]))
		}
		cells = append(cells, line)
	}
	// text/tabwriter cannot align labels left and values right.
	widths := make([]int, len(cells[0]))
	for _, line := range cells {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	text.WriteString(t.Title + "\n")
	for _, line := range cells {
		fmt.Fprintf(&text, "  %-*s", widths[0], line[0])
		for i, cell := range line[1:] {
			fmt.Fprintf(&text, "  %*s", widths[i+1], cell)
		}
		text.WriteString("\n")
	}
	return text.String()
}
