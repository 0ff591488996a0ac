package eval

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// A synthetic table of four keys and Enter.
const (
	cmuHeader = "subject,sessionIndex,rep,H.a,DD.a.b,UD.a.b,H.b,DD.b.c,UD.b.c,H.c,DD.c.d,UD.c.d,H.d,DD.d.Return,UD.d.Return,H.Return\n"
	cmuRow    = "s1,2,1,0.125,0.25,0.125,0.5,0.25,-0.25,0.125,0.5,0.375,0.125,1,0.875,0.25\n"
)

func readCorpusText(t *testing.T, text string) ([]Record, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "synthetic")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadCorpus(path)
}

func TestCMUTableFormatVariants(t *testing.T) {
	expected := []Record{{
		Typist: "s1", Phrase: "a b c d return", Day: 2, EnterUp: new(Millis(2250)),
		KeyTimes: KeyTimes{Down: []Millis{0, 250, 500, 1000}, Up: []Millis{125, 750, 625, 1125}, Enter: new(Millis(2000))},
	}}
	const plain = cmuHeader + cmuRow
	for name, text := range map[string]string{
		"as published":   plain,
		"spaces":         " " + strings.ReplaceAll(plain, ",", "   "),
		"tabs":           strings.ReplaceAll(plain, ",", "\t"),
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"blank rows":     "\n,,,\n" + cmuHeader + "\n" + cmuRow + ",,,,\n",
		"upper case":     strings.ToUpper(cmuHeader) + cmuRow,
		"quoted":         `"` + strings.NewReplacer(",", `", "`, "\n", "\"\n").Replace(cmuHeader) + cmuRow,
		"empty column":   strings.ReplaceAll(plain, "\n", ",\n"),
		"decimal commas": strings.ReplaceAll(cmuHeader, ",", ";") + strings.NewReplacer(",", ";", ".", ",").Replace(cmuRow),
	} {
		if got, err := readCorpusText(t, text); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestInvalidRowErrorHasFileLineAndCause(t *testing.T) {
	row := func(from, to string) string { return cmuHeader + cmuRow + "\n" + strings.Replace(cmuRow, from, to, 1) }
	for text, expected := range map[string]string{
		row(",0.25\n", "\n"):  ":4: the row has 15 cells, but the header has 16",
		row("0.5", "fast"):    `:4: H.b is "fast"; it must be a number`,
		row("0.5", "NaN"):     `:4: H.b is "NaN"`,
		row("0.5", ""):        `:4: H.b is ""`,
		row("0.5", "-0.5"):    ":4: H.b is -0.5; it cannot be negative",
		row("0.5", "0.6"):     ":4: DD.b.c is not the sum of H.b and UD.b.c",
		row("s1,2", "s1,two"): `:4: sessionIndex is "two"`,
		row("s1", "Total"):    `:4: subject is "Total"; delete the row`,
		row("s1", ""):         ":4: subject is empty",
		cmuRow:                ":1: this is neither a JSON object nor the CMU header",
		cmuHeader:             ": the corpus holds no typings",
		strings.Replace(cmuHeader, "DD.a.b,", "", 1):      `:1: column 5 is "UD.a.b"; it must begin with "DD."`,
		strings.Replace(cmuHeader, "rep,", "", 1):         `:1: column 3 is "H.a"; it must be "rep"`,
		strings.Replace(cmuHeader, ",H.Return", "", 1):    ":1: the header must end with the last key's hold",
		"\xff\xfes\x00u\x00":                              ":1: this is not UTF-8",
		"{\x00\"\x00":                                     ":1: this is not UTF-8",
		strings.ReplaceAll(cmuHeader+cmuRow, "\n", "\r"):  ":1: its lines end in CR alone",
		`[{"down":[0,1,2,3]}]`:                            ":1: this is a JSON array",
		`{"down":[0,1,2,3]}` + "\n" + `{"down":[0,1`:      ":2: the line is not one whole JSON object",
		"{\"typist\":\"Ren\xe9\",\"down\":[0,1,2,3]}":     ":1: this is not UTF-8",
		`{"down":[0,1,2,3]}` + "\n7":                      ":2: the line is a JSON number, not an object",
		"subject,sessionIndex,rep,H.a,DD.a,UD.a,H.Return": ":1: the header has 1 keys besides Enter",
		`{"typist":7,"down":[0,1,2,3]}`:                   `:1: "typist" cannot be a JSON number`,
	} {
		if _, err := readCorpusText(t, text); err == nil || !strings.Contains(err.Error(), "synthetic"+expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func FuzzCorpusReader(f *testing.F) {
	f.Add(cmuHeader + cmuRow)
	f.Add(`{"typist":"t","down":[0,1,2,3],"up":[1,2,3,4]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var reader corpusReader
		for line, err := range readLines(strings.NewReader(text)) {
			if err != nil || reader.add(line.text) != nil {
				return
			}
		}
		for _, record := range reader.records {
			if _, err := record.Sample(); err != nil || record.EnterUp != nil && *record.EnterUp < *record.Enter {
				t.Errorf("accepted %+v: %v", record, err)
			}
		}
	})
}
