// Package report holds an experiment's results, and renders them as text, JSON and
// plots.
package report

import (
	"fmt"
	"strings"
)

// textWidth is where prose is wrapped.
const textWidth = 80

// A Report is one experiment's results on one corpus.
type Report struct {
	Notes    []string  `json:"notes,omitempty"` // what was run, and on what
	Tables   []Table   `json:"tables,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	Plots    []Plot    `json:"-"`
}

// A Finding is a claim, checked against the results.
type Finding struct {
	Claim    string `json:"claim"`
	Held     bool   `json:"held"`
	Evidence string `json:"evidence"`
}

// String returns all but the plots, with a blank line after each part.
func (r *Report) String() string {
	var text strings.Builder
	for _, note := range r.Notes {
		text.WriteString(WrapText(note) + "\n")
	}
	for _, table := range r.Tables {
		text.WriteString(table.String() + "\n")
	}
	for _, f := range r.Findings {
		verdict := "Did not hold"
		if f.Held {
			verdict = "Held"
		}
		text.WriteString(WrapText(fmt.Sprintf("%s: %s (%s).", verdict, f.Claim, f.Evidence)) + "\n")
	}
	return text.String()
}

// WrapText breaks paragraph into lines of at most textWidth columns.
func WrapText(paragraph string) string {
	var text strings.Builder
	line := ""
	for word := range strings.FieldsSeq(paragraph) {
		if line != "" && len(line)+1+len(word) > textWidth {
			text.WriteString(line + "\n")
			line = ""
		}
		line = strings.TrimSpace(line + " " + word)
	}
	return text.String() + line + "\n"
}
