package eval

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"
)

const (
	// maxLineSize is twenty times the line that the longest password needs.
	maxLineSize = 256 << 10
	// maxNameSize fits the name of every key of the longest password. Names are
	// retained, and hashed for each record.
	maxNameSize = 4 << 10
)

var errLongLine = fmt.Errorf("the line is longer than %d KiB", maxLineSize>>10)

// A line is valid until the next is read.
type line struct {
	number int
	text   []byte
}

// readLines yields input's non-blank lines. For an oversized line it yields errLongLine
// without waiting for the line's end, and continues. It stops after any other error.
func readLines(input io.Reader) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		reader := bufio.NewReaderSize(input, maxLineSize)
		for number := 1; ; number++ {
			text, err := reader.ReadSlice('\n')
			if errors.Is(err, bufio.ErrBufferFull) && !yield(line{number: number}, errLongLine) {
				return
			}
			for errors.Is(err, bufio.ErrBufferFull) {
				text = nil
				_, err = reader.ReadSlice('\n')
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(line{number: number}, err)
				return
			}
			text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
			if len(text) > 0 && !yield(line{number, text}, nil) || err != nil {
				return
			}
		}
	}
}

// decodeLine parses one line of JSON. Its errors name JSON fields, not Go types.
func decodeLine[T Record | request](text []byte) (decoded T, err error) {
	// encoding/json would replace invalid bytes, and so merge distinct names.
	if !utf8.Valid(text) {
		return decoded, errors.New("this is not UTF-8 text; save it as UTF-8")
	}
	err = json.Unmarshal(text, &decoded)
	if _, isSyntaxError := errors.AsType[*json.SyntaxError](err); isSyntaxError {
		return decoded, fmt.Errorf("the line is not one whole JSON object: %w", err)
	}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if typeErr.Field == "" {
			return decoded, fmt.Errorf("the line is a JSON %s, not an object", typeErr.Value)
		}
		return decoded, fmt.Errorf("%q cannot be a JSON %.40s", strings.TrimPrefix(typeErr.Field, "KeyTimes."), typeErr.Value)
	}
	return decoded, err
}

func validateName(label, name string) error {
	if len(name) > maxNameSize {
		return fmt.Errorf("the %s is longer than %d KiB", label, maxNameSize>>10)
	}
	return nil
}
