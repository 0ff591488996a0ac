package stack

import "slices"

const (
	// maxDepth is libpam's limit on nested includes and substacks.
	maxDepth = 16
	// maxLines bounds an expansion, which repeated includes make exponential.
	maxLines = 2000
)

// A handler is one entry of libpam's chain: a module, or the start of a substack.
type handler struct {
	*Line
	level      int // of substack nesting
	isSubstack bool
}

// A chain is a service's auth stack with its includes expanded.
type chain struct {
	handlers    []handler
	lines       []*Line // the handlers' lines and the includes, in order
	isTruncated bool    // at maxLines
}

func (s *System) expandService(service string) *chain {
	expanded := &chain{}
	s.expandFile(expanded, s.paths[service], 0, 0)
	// Beside a password module, pam_sss offers a choice that includes a password.
	if slices.ContainsFunc(expanded.handlers, func(h handler) bool { return h.facts.role == rolePassword }) {
		for index, h := range expanded.handlers {
			if h.facts.isSmartCardGuess {
				refined := *h.Line
				refined.facts.role = rolePassword
				expanded.handlers[index].Line = &refined
			}
		}
	}
	return expanded
}

func (s *System) expandFile(expanded *chain, path string, depth, level int) {
	for _, line := range s.files[path] {
		if len(expanded.lines) == maxLines {
			expanded.isTruncated = true
			return
		}
		expanded.lines = append(expanded.lines, line)
		innerLevel := level
		if line.control == "substack" {
			expanded.handlers = append(expanded.handlers, handler{line, level, true})
			innerLevel++
		}
		if included, exists := s.paths[line.Module]; line.isInclude() && exists && depth+1 < maxDepth {
			s.expandFile(expanded, included, depth+1, innerLevel)
		} else {
			expanded.handlers = append(expanded.handlers, handler{line, level, false})
		}
	}
}

func (c *chain) listKeytempoLines() (lines []*Line) {
	for _, line := range c.lines {
		if line.isKeytempo() && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// findNextSibling returns the index after the handler at index and any substack
// that it starts. found is false if that is outside the handler's own stack.
func (c *chain) findNextSibling(index int) (next int, found bool) {
	level := c.handlers[index].level
	for next = index + 1; next < len(c.handlers) && c.handlers[next].level > level; {
		next++
	}
	return next, next < len(c.handlers) && c.handlers[next].level == level
}

// findTarget returns the index that runs after the handler at index skips count
// siblings. isValid is false if its stack has fewer; target is then that stack's end.
func (c *chain) findTarget(index, count int) (target int, isValid bool) {
	for ; ; count-- {
		var found bool
		if index, found = c.findNextSibling(index); count == 0 || !found {
			return index, count == 0
		}
	}
}
