package stack

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Advice is a finding, and how to remove it.
type Advice struct {
	Finding
	// Edits are instructions to apply together, with the line numbers of the
	// unedited files. Findings whose fixes touch the same file have the same Edits.
	Edits []string
	// Alternative is set if Edits is empty: why no edit is safe, and what else to do.
	Alternative string
}

// PlanFixes returns advice for each finding. Each fix has been evaluated, after
// those before it, on every service that uses a file that it edits.
func (a *Analysis) PlanFixes() (advice []Advice) {
	findings := a.ListFindings()
	current := a
	fixedBy := make([][]string, len(findings)) // the paths that the fix edits
	conflicts := make([]error, len(findings))
	var groups [][]string
	// One fix can make another possible. Each removes a finding and adds no problem.
	for isProgressing := true; isProgressing; {
		isProgressing = false
		for index, f := range findings {
			if fixedBy[index] != nil {
				continue
			}
			next, err := current.findFix(f, true)
			if conflicts[index] = err; next == nil {
				continue
			}
			next = current.fixCausedWarnings(next)
			paths := listChangedFiles(current.system, next.system)
			for other := range findings {
				if _, remains := next.findCurrent(findings[other]); !remains && fixedBy[other] == nil {
					fixedBy[other] = paths
				}
			}
			current, groups, isProgressing = next, mergeGroup(groups, paths), true
		}
	}
	for index, f := range findings {
		item := Advice{Finding: f}
		for _, group := range groups {
			if fixedBy[index] != nil && slices.Contains(group, fixedBy[index][0]) {
				item.Edits = describeEdits(a.system, current.system, group)
			}
		}
		if item.Edits == nil {
			item.Alternative = a.describeAlternative(f, conflicts[index])
		}
		advice = append(advice, item)
	}
	return advice
}

// fixCausedWarnings returns next after the safe fixes for the warnings that it
// has and a lacks, so that following the advice leads to no further advice.
func (a *Analysis) fixCausedWarnings(next *Analysis) *Analysis {
	for _, caused := range a.listNewFindings(next) {
		if repaired, _ := next.findFix(caused, true); repaired != nil {
			next = repaired
		}
	}
	return next
}

// mergeGroup adds paths to groups, which stay disjoint.
func mergeGroup(groups [][]string, paths []string) (merged [][]string) {
	union := slices.Clone(paths)
	for _, group := range groups {
		if slices.ContainsFunc(group, func(path string) bool { return slices.Contains(paths, path) }) {
			union = append(union, group...)
		} else {
			merged = append(merged, group)
		}
	}
	slices.Sort(union)
	return append(merged, slices.Compact(union))
}

// A conflictError is a problem that a candidate edit would cause.
type conflictError struct{ Finding }

func (e conflictError) Error() string {
	return fmt.Sprintf("in the service %q it would cause this: %s", e.Service, e.Finding)
}

func (a *Analysis) describeAlternative(f Finding, conflict error) string {
	for _, h := range a.evaluations[f.Service].handlers {
		if f.Kind == Lockout && !h.isSubstack && h.actions[codeModuleUnknown] != actionIgnore && (h.isInclude() || a.system.isMissing(h.Line)) {
			return fmt.Sprintf("libpam cannot load %s, which %s needs; install it, or correct that line", h.Module, h.Location())
		}
	}
	if conflict == nil {
		return f.describeManualFix()
	}
	if cause, ok := errors.AsType[conflictError](conflict); ok && cause.Kind == TokenConflict {
		f = cause.Finding
	}
	return fmt.Sprintf("no edit is safe, because %v. Instead, %s", conflict, f.describeManualFix())
}

// findFix returns the analysis after the best safe edit that removes f. Without
// one it returns nil, and any conflict that ruled a candidate out. If mayRepair,
// the edit may include fixes for the findings that it causes.
func (a *Analysis) findFix(f Finding, mayRepair bool) (best *Analysis, conflict error) {
	f, remains := a.findCurrent(f)
	if !remains {
		return nil, nil
	}
	var bestCost []int
	for edited, err := range a.listCandidates(f) {
		var next *Analysis
		if err == nil {
			next, err = a.verifyCandidate(f, edited, mayRepair)
		}
		if conflict = cmp.Or(conflict, err); next == nil {
			continue
		}
		if cost := a.measureCost(next, f.Service); best == nil || slices.Compare(cost, bestCost) < 0 {
			best, bestCost = next, cost
		}
	}
	if best != nil {
		return best, nil
	}
	return nil, conflict
}

// verifyCandidate returns the analysis of edited if it removes f and breaks no service.
func (a *Analysis) verifyCandidate(f Finding, edited *System, mayRepair bool) (*Analysis, error) {
	next := a.withSystem(edited)
	if _, remains := next.findCurrent(f); remains {
		return nil, nil
	}
	if mayRepair {
		for _, caused := range a.listNewFindings(next) {
			// Another candidate tries each other position of this service's line.
			isOwnPlacement := caused.Service == f.Service && f.Kind != Lockout && f.Kind != WrongPassword &&
				(caused.Kind == Bypass || caused.Kind == EarlyPrompt)
			if isOwnPlacement || caused.Kind == MissingLine || caused.Kind == BeforeFaillock {
				continue
			}
			if repaired, _ := next.findFix(caused, false); repaired != nil {
				next = repaired
			}
		}
	}
	for _, caused := range a.listNewFindings(next) {
		if caused.Kind.IsProblem() {
			return nil, conflictError{caused}
		}
	}
	if _, remains := next.findCurrent(f); remains {
		return nil, nil
	}
	if err := a.checkLoginsKept(next); err != nil {
		return nil, err
	}
	return next, nil
}

func (a *Analysis) listNewFindings(next *Analysis) []Finding {
	return slices.DeleteFunc(next.ListFindings(), func(f Finding) bool {
		_, isOld := a.findCurrent(f)
		return isOld
	})
}

// checkLoginsKept verifies, for exempt services too, that each module whose
// success could end in a login still has a line for which that holds.
func (a *Analysis) checkLoginsKept(next *Analysis) error {
	for _, service := range a.system.ListServices() {
		before, after := a.evaluations[service], next.evaluations[service]
		if before == after {
			continue
		}
		for _, h := range before.handlers {
			isKept := func(other handler) bool { return other.Module == h.Module && after.canAuthenticate(other.Line) }
			if before.canAuthenticate(h.Line) && h.facts.role != roleCondition && !slices.ContainsFunc(after.handlers, isKept) {
				return fmt.Errorf("in the service %q it would take %s at %s out of every successful login", service, h.Module, h.Location())
			}
		}
	}
	return nil
}

// measureCost ranks a safe edit; slices.Compare orders the results.
func (a *Analysis) measureCost(next *Analysis, service string) []int {
	var problemCount, warningCount, delayedTokenCount int
	for _, f := range next.ListFindings() {
		if f.Kind.IsProblem() {
			problemCount++
		} else if f.Kind != Passwordless {
			warningCount++
		}
	}
	// Below the line, a fingerprint or smart card works only after a typed password.
	handlers := next.evaluations[service].handlers
	for _, h := range handlers[slices.IndexFunc(handlers, handler.isKeytempo)+1:] {
		if h.facts.role == roleToken {
			delayedTokenCount++
		}
	}
	editCount := len(describeEdits(a.system, next.system, listChangedFiles(a.system, next.system)))
	return []int{problemCount, warningCount, delayedTokenCount, editCount}
}
