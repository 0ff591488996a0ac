package eval

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
)

// A corpus is held in memory. These limits are over ten times the CMU benchmark's size.
const (
	maxRecordCount = 250_000
	maxCorpusSize  = 128 << 20
)

// A Record is one line of a corpus.
type Record struct {
	Typist string `json:"typist"` // empty for an unnamed impostor
	Phrase string `json:"phrase"` // records with the same phrase are the same text
	Day    int    `json:"day"`
	KeyTimes
	// EnterUp is Enter's release. The CMU file has it; a login cannot wait for it.
	EnterUp *Millis `json:"-"`
}

// ReadCorpus reads a file of records, each typist's in time order. The first line
// determines the format: JSON Lines, or a table like the CMU benchmark's.
func ReadCorpus(path string) ([]Record, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read corpus: %w", err)
	}
	defer func() { _ = file.Close() }()

	var reader corpusReader
	input := &io.LimitedReader{R: file, N: maxCorpusSize + 1}
	for line, err := range readLines(input) {
		if input.N == 0 {
			break // the line may be truncated
		}
		if err == nil {
			err = reader.add(line.text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, line.number, err)
		}
	}
	if input.N == 0 {
		return nil, fmt.Errorf("%s: the corpus is larger than %d MiB", path, maxCorpusSize>>20)
	}
	if len(reader.records) == 0 {
		return nil, fmt.Errorf("%s: the corpus holds no typings", path)
	}
	return reader.records, nil
}

type corpusReader struct {
	table   *cmuTable // nil for JSON Lines
	records []Record
}

func (r *corpusReader) add(text []byte) (err error) {
	var record Record
	first := r.table == nil && len(r.records) == 0
	switch {
	case len(bytes.Trim(text, separators)) == 0: // a spreadsheet's blank row
		return nil
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("this is not UTF-8 text; unpack it, or save it as UTF-8 rather than UTF-16")
	case first && bytes.IndexByte(text, '\r') >= 0:
		return errors.New("its lines end in CR alone; save it with LF or CRLF")
	case len(r.records) == maxRecordCount:
		return fmt.Errorf("the corpus holds more than %d typings", maxRecordCount)
	case r.table != nil:
		record, err = r.table.parseRow(text)
	case !first || text[0] == '{':
		record, err = decodeLine[Record](text)
	case text[0] == '[':
		return errors.New("this is a JSON array; a corpus has one JSON object on each line")
	default:
		r.table, err = parseHeader(text)
		return err
	}
	if err != nil {
		return err
	}
	r.records = append(r.records, record)
	_, err = record.Sample()
	return cmp.Or(err, validateName("typist's name", record.Typist), validateName("phrase", record.Phrase))
}
