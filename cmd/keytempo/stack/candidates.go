package stack

import (
	"iter"
	"slices"
)

// maxPositions bounds how far above the first prompt the line is tried, apart
// from the top of each file.
const maxPositions = 16

// A candidates sequence yields edited systems, or why an edit is impossible.
type candidates = iter.Seq2[*System, error]

// listCandidates yields the edits that may remove f, the least invasive first.
// None has been verified.
func (a *Analysis) listCandidates(f Finding) candidates {
	s, c := a.system, a.evaluations[f.Service].chain
	return func(yield func(*System, error) bool) {
		switch f.Kind {
		case WrongControl:
			yield(s.replaceLine(f.Line.withControl(ModuleControl)), nil)
		case MissingToken, SecondPrompt:
			yield(s.replaceLine(f.Line.withTryFirstPass()), nil)
		case Duplicate, NoPasswordCheck:
			for _, line := range slices.Backward(c.listKeytempoLines()) {
				if !yield(s.deleteLine(line)) || !yield(s.withoutLine(line), nil) {
					return
				}
			}
		case Lockout, WrongPassword:
			s.listLengthenedJumps(c)(yield)
		case EarlyPrompt:
			if f.Line.actions.isOptional() && f.Line.Path != c.findFirstKeytempoLine().Path && !yield(s.moveBelowKeytempo(c, f.Line)) {
				return
			}
			s.listPlacements(c)(yield)
		case MissingLine, Bypass, BeforeFaillock:
			s.listPlacements(c)(yield)
		default:
		}
	}
}

// listPositions returns the lines before which keytempo's may go, lowest first:
// the first that sets a token, and those above it.
func (c *chain) listPositions() (positions []*Line) {
	first := slices.IndexFunc(c.handlers, func(h handler) bool { return h.facts.setsToken() })
	if first < 0 {
		return nil
	}
	for index, line := range slices.Backward(c.lines[:indexOrigin(c.lines, c.handlers[first].Line)+1]) {
		if !line.isKeytempo() && (len(positions) < maxPositions || index == 0 || c.lines[index-1].isInclude()) {
			positions = append(positions, line)
		}
	}
	return positions
}

// listPlacements yields s with c's keytempo lines replaced by one at each position.
func (s *System) listPlacements(c *chain) candidates {
	return func(yield func(*System, error) bool) {
		text, removed := ModuleLine, s
		for _, line := range c.listKeytempoLines() {
			var err error
			if removed, err = removed.deleteLine(line); err != nil {
				yield(nil, err)
				return
			}
			text = line.withControl(ModuleControl).String()
		}
		for _, position := range c.listPositions() {
			if !yield(removed.insertLine(text, position, 0)) {
				return
			}
		}
	}
}

// listLengthenedJumps yields s with the jumps that were written before
// keytempo's line was inserted made to count it: all together, then each alone.
func (s *System) listLengthenedJumps(c *chain) candidates {
	return func(yield func(*System, error) bool) {
		for _, line := range c.listKeytempoLines() {
			all, err := s.resizeJumps(s, line, +1)
			if !yield(all, err) {
				return
			}
			for _, h := range c.handlers {
				if err != nil {
					break
				}
				lines := all.files[h.Path]
				if jump := lines[indexOrigin(lines, h.Line)]; jump.control != h.control && !yield(s.replaceLine(jump), nil) {
					return
				}
			}
		}
	}
}

// moveBelowKeytempo moves line below the include of its file that leads to keytempo's line.
func (s *System) moveBelowKeytempo(c *chain, line *Line) (*System, error) {
	include := line
	for _, other := range c.lines[:indexOrigin(c.lines, c.findFirstKeytempoLine())] {
		if other.Path == line.Path {
			include = other
		}
	}
	if !include.isInclude() {
		return s, nil
	}
	edited, err := s.deleteLine(line)
	if err != nil {
		return nil, err
	}
	return edited.insertLine(line.String(), include, 1)
}
