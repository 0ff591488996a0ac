package eval

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"keytempo/model"
)

const (
	// separators covers the published files and spreadsheet exports.
	separators = ",; \t"
	// cmuIDColumnCount counts the columns before the timings: subject, sessionIndex,
	// rep.
	cmuIDColumnCount = 3
	// cmuTolerance is the largest difference between DD and H + UD, in milliseconds: a
	// spreadsheet may have rounded each of the three to a millisecond.
	cmuTolerance = 1.5
)

// A cmuTable reads rows in the layout of Killourhy and Maxion's benchmark. Each
// key has a hold (H), then the times to the next press from its own press (DD)
// and from its release (UD), in seconds. The last key has only a hold.
type cmuTable struct {
	separator string // empty for runs of white space
	columns   []string
	phrase    string
	hasEnter  bool
}

func parseHeader(text []byte) (*cmuTable, error) {
	var t cmuTable
	if i := strings.IndexAny(string(text), ",;"); i >= 0 {
		t.separator = string(text[i])
	}
	t.columns = t.splitRow(text)
	idColumns := [cmuIDColumnCount]string{"subject", "sessionIndex", "rep"}
	if len(t.columns) == 0 || !strings.EqualFold(t.columns[0], idColumns[0]) {
		return nil, errors.New(`this is neither a JSON object nor the CMU header, which begins "subject,sessionIndex,rep"`)
	}
	var keys []string
	for i, name := range t.columns {
		expected, got := [...]string{"H.", "DD.", "UD."}[i%3], strings.ToUpper(name)
		switch {
		case i < cmuIDColumnCount && !strings.EqualFold(name, idColumns[i]):
			return nil, fmt.Errorf("column %d is %.40q; it must be %q", i+1, name, idColumns[i])
		case i >= cmuIDColumnCount && !strings.HasPrefix(got, expected):
			return nil, fmt.Errorf("column %d is %.40q; it must begin with %q", i+1, name, expected)
		case i >= cmuIDColumnCount && expected == "H.":
			keys = append(keys, strings.ToLower(got[len(expected):]))
		}
	}
	if len(t.columns) != cmuIDColumnCount+3*len(keys)-2 || len(keys) == 0 {
		return nil, errors.New(`the header must end with the last key's hold, such as "H.Return"`)
	}
	t.phrase, t.hasEnter = strings.Join(keys, " "), slices.Contains([]string{"return", "enter"}, keys[len(keys)-1])
	keyCount := len(keys)
	if t.hasEnter {
		keyCount--
	}
	if keyCount < model.MinKeys || keyCount > model.MaxKeys {
		return nil, fmt.Errorf("the header has %d keys besides Enter; it must have %d to %d", keyCount, model.MinKeys, model.MaxKeys)
	}
	return &t, nil
}

// splitRow removes quotes and trailing empty cells. No cell contains a separator.
func (t *cmuTable) splitRow(text []byte) []string {
	row := strings.TrimRight(string(text), separators)
	cells := strings.Fields(row)
	if t.separator != "" {
		cells = strings.Split(row, t.separator)
	}
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, func(r rune) bool { return r == '"' || unicode.IsSpace(r) })
	}
	return cells
}

// A spreadsheet's total row passes every other check, and would count as a typist.
var totalRow = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|average|mean):?$`)

func (t *cmuTable) parseRow(text []byte) (Record, error) {
	cells := t.splitRow(text)
	if len(cells) != len(t.columns) {
		return Record{}, fmt.Errorf("the row has %d cells, but the header has %d", len(cells), len(t.columns))
	}
	if cells[0] == "" {
		return Record{}, fmt.Errorf("%s is empty", t.columns[0])
	}
	if totalRow.MatchString(cells[0]) {
		return Record{}, fmt.Errorf("%s is %q; delete the row if it is a spreadsheet's total, or rename the typist", t.columns[0], cells[0])
	}
	day, err := strconv.Atoi(cells[1])
	if err != nil {
		return Record{}, fmt.Errorf("%s is %.20q; it must be a whole number", t.columns[1], cells[1])
	}
	times, err := t.parseTimes(cells)
	if err != nil {
		return Record{}, err
	}

	record := Record{Typist: cells[0], Phrase: t.phrase, Day: day}
	var pressTime Millis
	for i := cmuIDColumnCount; i < len(times); i += 3 {
		record.Down, record.Up = append(record.Down, pressTime), append(record.Up, pressTime+times[i])
		if i+1 == len(times) {
			break
		}
		if math.Abs(float64(times[i]+times[i+2]-times[i+1])) > cmuTolerance {
			return Record{}, fmt.Errorf("%s is not the sum of %s and %s", t.columns[i+1], t.columns[i], t.columns[i+2])
		}
		pressTime += times[i+1]
	}
	if last := len(record.Down) - 1; t.hasEnter {
		record.Enter, record.EnterUp = new(record.Down[last]), new(record.Up[last])
		record.Down, record.Up = record.Down[:last], record.Up[:last]
	}
	return record, nil
}

// parseTimes returns each timing at its column's index.
func (t *cmuTable) parseTimes(cells []string) ([]Millis, error) {
	const hour = 3600
	times := make([]Millis, len(cells))
	for i := cmuIDColumnCount; i < len(cells); i++ {
		// A spreadsheet that separates with semicolons writes decimal commas.
		seconds, err := strconv.ParseFloat(strings.Replace(cells[i], ",", ".", 1), 64)
		if inRange := math.Abs(seconds) <= hour; err != nil || !inRange {
			return nil, fmt.Errorf("%s is %.20q; it must be a number of seconds, up to an hour", t.columns[i], cells[i])
		}
		if overlaps := i%3 == 2; seconds < 0 && !overlaps {
			return nil, fmt.Errorf("%s is %.20s; it cannot be negative", t.columns[i], cells[i])
		}
		times[i] = Millis(1000 * seconds)
	}
	return times, nil
}
