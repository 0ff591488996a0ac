package stack

import (
	"fmt"
	"maps"
	"slices"
)

func (s *System) withLines(path string, lines []*Line) *System {
	edited := *s
	edited.files = maps.Clone(s.files)
	edited.files[path] = lines
	return &edited
}

func indexOrigin(lines []*Line, line *Line) int {
	return slices.IndexFunc(lines, func(other *Line) bool { return other.origin == line.origin })
}

// replaceLine returns s with line in place of the one that has the same origin.
func (s *System) replaceLine(line *Line) *System {
	lines := slices.Clone(s.files[line.Path])
	lines[indexOrigin(lines, line)] = line
	return s.withLines(line.Path, lines)
}

// insertLine returns s with text as a line at offset 0 (before) or 1 (after)
// from neighbor. A jump that landed at that position lands on the new line, and
// every other jump keeps its target.
func (s *System) insertLine(text string, neighbor *Line, offset int) (*System, error) {
	line := parseLine(text)
	line.Path, line.Number = neighbor.Path, neighbor.Number
	lines := s.files[line.Path]
	edited := s.withLines(line.Path, slices.Insert(slices.Clone(lines), indexOrigin(lines, neighbor)+offset, line))
	return edited.resizeJumps(edited, line, +1)
}

// deleteLine returns s without line. Every jump keeps its target.
func (s *System) deleteLine(line *Line) (*System, error) {
	return s.withoutLine(line).resizeJumps(s, line, -1)
}

func (s *System) withoutLine(line *Line) *System {
	return s.withLines(line.Path, slices.DeleteFunc(slices.Clone(s.files[line.Path]), func(other *Line) bool { return other.origin == line.origin }))
}

// resizeJumps changes by delta each jump of s that passes over line in
// reference, the system that has the line. It fails if two services that share
// a jump need different lengths.
func (s *System) resizeJumps(reference *System, line *Line, delta int) (*System, error) {
	type requirement struct{ control, service string }
	required, edited := map[*Line]requirement{}, s
	for _, service := range reference.ListServices() {
		c := reference.expandService(service)
		for index, h := range c.handlers {
			longest := slices.Max(h.actions[:])
			if !longest.isJump() || h.origin == line.origin {
				continue
			}
			control := mapJumps(h.control, func(length int) int { return length + delta*c.countSkipped(index, length, line, delta > 0) })
			if _, isValid := c.findTarget(index, int(longest)); !isValid && control == h.control {
				continue // a jump past the end works only in the services that include this file
			}
			if other, exists := required[h.origin]; exists && other.control != control {
				return nil, fmt.Errorf("the jump at %s would need one length in %q and another in %q", h.Location(), other.service, service)
			}
			required[h.origin] = requirement{control, service}
			if control != h.control {
				edited = edited.replaceLine(h.withControl(control))
			}
		}
	}
	return edited, nil
}

// countSkipped returns how often a jump of length from index passes over line.
// If isUncounted, length does not include line yet.
func (c *chain) countSkipped(index, length int, line *Line, isUncounted bool) (count int) {
	for length > 0 {
		var found bool
		if index, found = c.findNextSibling(index); !found {
			break
		}
		isMatch := c.handlers[index].origin == line.origin
		if isMatch {
			count++
		}
		if !isMatch || !isUncounted {
			length--
		}
	}
	return count
}

func listChangedFiles(before, after *System) (paths []string) {
	for path, lines := range after.files {
		if !slices.Equal(lines, before.files[path]) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// describeEdits returns the instructions that turn the files at paths from
// before into after. Line numbers are those of before.
func describeEdits(before, after *System, paths []string) (edits []string) {
	for _, path := range paths {
		fileEdits := describeFileEdits(before.files[path], after.files[path])
		if note := before.describeOverwrite(path); note != "" && fileEdits != nil {
			fileEdits = append(fileEdits, note)
		}
		edits = append(edits, fileEdits...)
	}
	return edits
}

func describeFileEdits(oldLines, newLines []*Line) (edits []string) {
	next := 0
	for _, old := range oldLines {
		index := indexOrigin(newLines, old)
		if index < 0 && next < len(newLines) && newLines[next].String() == old.String() && indexOrigin(oldLines, newLines[next]) < 0 {
			index = next // it was deleted, and inserted again at the same position
		}
		if index < 0 {
			edits = append(edits, old.Location()+": delete this line")
			continue
		}
		for _, inserted := range newLines[next:index] {
			edits = append(edits, describeInsertion("before", old, inserted))
		}
		if next = index + 1; newLines[index].String() != old.String() {
			edits = append(edits, old.Location()+": replace this line with\n    "+newLines[index].String())
		}
	}
	for _, inserted := range newLines[next:] {
		edits = append(edits, describeInsertion("after", oldLines[len(oldLines)-1], inserted))
	}
	return edits
}

func describeInsertion(side string, neighbor, inserted *Line) string {
	verb := "loads"
	if neighbor.isInclude() {
		verb = "includes"
	}
	return fmt.Sprintf("%s: %s this line, which %s %s, put\n    %s", neighbor.Location(), side, verb, neighbor.Module, inserted)
}

// PlanRemoval returns the instructions that take keytempo's line out of every file.
func (s *System) PlanRemoval() []string {
	edited := s
	var conflicts []string
	for _, line := range append(s.FindLines(ModuleName), s.FindLines(ModuleName+"\r")...) {
		if next, err := edited.deleteLine(line); err != nil {
			conflicts = append(conflicts, fmt.Sprintf("%s: this line cannot be deleted safely: %v", line.Location(), err))
		} else if _, breaks := FindRegression(edited.withoutLine(line), next); !breaks {
			edited = next
		} else { // the jumps never counted the line
			edited = edited.withoutLine(line)
		}
	}
	return append(describeEdits(s, edited, listChangedFiles(s, edited)), conflicts...)
}
