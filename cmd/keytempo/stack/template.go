package stack

import (
	"errors"
	"slices"
)

// ErrNoPosition means that no single position suits every variant of a file.
var ErrNoPosition = errors.New("no position for keytempo's line is safe with every feature")

// FindSharedPosition finds where keytempo's line goes in a template. render
// returns the template's variants with the line inserted before line number, or
// unchanged for 0. It must keep the numbering of the template's lines.
// The result is the last position at which no jump changes its target and no
// variant has a new problem, or 0 if no variant needs the line.
func FindSharedPosition(render func(number int) []string) (int, error) {
	var before []*evaluation
	var numbers []int
	for _, text := range render(0) {
		e := evaluateText(text)
		before = append(before, e)
		if slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Kind == MissingLine }) {
			for _, line := range e.listPositions() {
				numbers = append(numbers, line.Number)
			}
		}
	}
	if numbers == nil {
		return 0, nil
	}
	slices.Sort(numbers)
	for _, number := range slices.Backward(slices.Compact(numbers)) {
		if slices.EqualFunc(before, render(number), isSafeInsertion) {
			return number, nil
		}
	}
	return 0, ErrNoPosition
}

func evaluateText(text string) *evaluation {
	return newSystem("/", nil).WithFile("template", text).evaluateService("template")
}

func isSafeInsertion(before *evaluation, text string) bool {
	after := evaluateText(text)
	if line := after.findFirstKeytempoLine(); line != nil {
		for index, h := range after.handlers {
			if after.countSkipped(index, int(slices.Max(h.actions[:])), line, true) > 0 {
				return false
			}
		}
	}
	return !slices.ContainsFunc(after.findings, func(f Finding) bool {
		isOld := slices.ContainsFunc(before.findings, func(old Finding) bool { return old.Kind == f.Kind })
		return f.Kind == MissingLine || f.Kind.IsProblem() && !isOld
	})
}
