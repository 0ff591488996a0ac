package eval

import (
	"fmt"
	"slices"
)

// A Text identifies the typed text. A corpus may omit its phrases, so the key count is
// part of the identity.
type Text struct {
	phrase   string
	keyCount int
}

// Text is equal for records of the same text.
func (r *Record) Text() Text { return Text{r.Phrase, len(r.Down)} }

// An account identifies one typist's records of one text.
type account struct {
	typist string
	text   Text
}

// CheckOrder returns an error if a named typist's days for one text decrease.
func CheckOrder(records []Record) error {
	days := map[account]int{}
	for _, r := range records {
		a := account{r.Typist, r.Text()}
		if last, seen := days[a]; seen && r.Day < last && r.Typist != "" {
			return fmt.Errorf("typist %.20q has day %d after day %d", r.Typist, r.Day, last)
		}
		days[a] = r.Day
	}
	return nil
}

// SelectCommonPhrase finds the phrase for which the most named typists have at least
// minRecordCount records that satisfy usable. It returns those typists' records, in
// order of first appearance.
func SelectCommonPhrase(records []Record, minRecordCount int, usable func(*Record) bool) [][]Record {
	var accounts []account
	typed := map[account][]Record{}
	for i := range records {
		r := &records[i]
		if r.Typist == "" || !usable(r) {
			continue
		}
		a := account{r.Typist, r.Text()}
		if typed[a] == nil {
			accounts = append(accounts, a)
		}
		typed[a] = append(typed[a], *r)
	}
	var largest [][]Record
	typists := map[Text][][]Record{}
	for _, a := range accounts {
		if len(typed[a]) >= minRecordCount {
			typists[a.text] = append(typists[a.text], typed[a])
		}
		if len(typists[a.text]) > len(largest) {
			largest = typists[a.text]
		}
	}
	return largest
}

// CheckAll reports whether every record of every typist satisfies has.
func CheckAll(typists [][]Record, has func(*Record) bool) bool {
	return !slices.ContainsFunc(typists, func(records []Record) bool {
		return slices.ContainsFunc(records, func(r Record) bool { return !has(&r) })
	})
}

// HasReleases reports whether the record has a release for each key.
func (r *Record) HasReleases() bool { return len(r.Up) > 0 }

// HasLevels reports whether the record has a level for each key.
func (r *Record) HasLevels() bool { return len(r.Level) > 0 }
