package stack

import (
	"maps"
	"slices"
)

// An Analysis is the evaluation of every service of a system.
type Analysis struct {
	system      *System
	services    []string // in order, without those that are exempt
	evaluations map[string]*evaluation
	users       map[string][]string // by path: the services, exempt or not, whose chain has lines of that file
	isIncluded  map[string]bool     // by path
}

// Analyze evaluates each service, except those for which isExempt is true.
func (s *System) Analyze(isExempt func(service string) bool) *Analysis {
	a := &Analysis{system: s, evaluations: map[string]*evaluation{}, users: map[string][]string{}, isIncluded: map[string]bool{}}
	for _, service := range s.ListServices() {
		e := s.evaluateService(service)
		a.evaluations[service] = e
		isChecked := !isExempt(service) && !slices.Contains(s.backends, service)
		if isChecked {
			a.services = append(a.services, service)
		}
		for _, line := range e.lines {
			if users := a.users[line.Path]; len(users) == 0 || users[len(users)-1] != service {
				a.users[line.Path] = append(users, service)
			}
			if isChecked && line.Path != s.paths[service] {
				a.isIncluded[line.Path] = true
			}
		}
	}
	return a
}

// withSystem returns the analysis of edited, which differs from a's system only in the lines of its files.
func (a *Analysis) withSystem(edited *System) *Analysis {
	next := *a
	next.system, next.evaluations = edited, maps.Clone(a.evaluations)
	for _, path := range listChangedFiles(a.system, edited) {
		for _, service := range a.users[path] {
			if next.evaluations[service] == a.evaluations[service] {
				next.evaluations[service] = edited.evaluateService(service)
			}
		}
	}
	return &next
}

// ListFindings returns the findings of all services, ordered by kind.
func (a *Analysis) ListFindings() (findings []Finding) {
	for _, service := range a.services {
		findings = append(findings, a.listServiceFindings(service)...)
	}
	slices.SortStableFunc(findings, func(x, y Finding) int { return int(x.Kind) - int(y.Kind) })
	return findings
}

func (a *Analysis) listServiceFindings(service string) []Finding {
	return a.evaluations[service].listReportable(a.isIncluded[a.system.paths[service]])
}

// findCurrent returns f with its line as a's system has it, if the defect remains.
func (a *Analysis) findCurrent(f Finding) (current Finding, remains bool) {
	for _, other := range a.listServiceFindings(f.Service) {
		if other.getKey() == f.getKey() {
			return other, true
		}
	}
	return Finding{}, false
}

// ListServicesWith returns the services that have a finding of one of kinds.
func (a *Analysis) ListServicesWith(kinds ...Kind) []string {
	return slices.DeleteFunc(slices.Clone(a.services), func(service string) bool {
		return !slices.ContainsFunc(a.listServiceFindings(service), func(f Finding) bool { return slices.Contains(kinds, f.Kind) })
	})
}

// ListGuardedServices returns the services whose own stack has keytempo's line.
func (a *Analysis) ListGuardedServices() []string {
	return slices.DeleteFunc(slices.Clone(a.services), func(service string) bool { return a.evaluations[service].findFirstKeytempoLine() == nil })
}

// FindRegression returns a defect that after has and before lacks, and that
// affects accounts that are not enforced or makes keytempo run twice. It
// compares modules and not lines, since another tool has rewritten the files.
func FindRegression(before, after *System) (regression Finding, found bool) {
	for _, service := range after.ListServices() {
		previous := before.evaluateService(service).findings
		for _, f := range after.evaluateService(service).findings {
			isOld := slices.ContainsFunc(previous, func(old Finding) bool { return old.Kind == f.Kind && old.Line.Module == f.Line.Module })
			if !isOld && slices.Contains([]Kind{Lockout, MissingToken, WrongPassword, Duplicate}, f.Kind) {
				return f, true
			}
		}
	}
	return Finding{}, false
}
