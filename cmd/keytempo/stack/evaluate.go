package stack

import (
	"cmp"
	"regexp"
	"slices"
)

// An evaluation is the result of running one service's chain under each scenario.
type evaluation struct {
	*chain
	service  string
	findings []Finding
	// afterSuccess holds, by origin, what can follow a line's success.
	afterSuccess map[*Line]outcomes
}

func (s *System) evaluateService(service string) *evaluation {
	e := &evaluation{chain: s.expandService(service), service: service, afterSuccess: map[*Line]outcomes{}}
	if e.isTruncated {
		e.addFinding(TooLarge, e.lines[0])
		return e
	}
	e.checkLines()
	e.checkImpostor()
	e.checkGenuine(s.isMissing)
	e.checkWrongPassword()
	slices.SortStableFunc(e.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(indexOrigin(e.lines, a.Line), indexOrigin(e.lines, b.Line)))
	})
	e.findings = slices.CompactFunc(e.findings, func(a, b Finding) bool { return a.getKey() == b.getKey() })
	return e
}

func (e *evaluation) addFinding(kind Kind, line *Line) {
	if !e.hasFinding(kind, line) {
		e.findings = append(e.findings, Finding{e.service, kind, line})
	}
}

func (e *evaluation) hasFinding(kind Kind, line *Line) bool {
	return slices.Contains(e.findings, Finding{e.service, kind, line})
}

// listPossibleCodes is the scenario in which nothing is known about the login.
func listPossibleCodes(line *Line) []returnCode {
	if line.facts.codes != nil {
		return line.facts.codes
	}
	return line.actions.listDistinctCodes()
}

// checkLines finds the defects that do not depend on a path.
func (e *evaluation) checkLines() {
	takesPassword := slices.ContainsFunc(e.handlers, func(h handler) bool { return h.facts.mayCheckPassword() })
	for _, line := range e.listKeytempoLines() {
		if line.actions != moduleActions {
			e.addFinding(WrongControl, line)
		}
		if !takesPassword {
			e.addFinding(NoPasswordCheck, line)
		}
		for _, other := range e.handlers {
			if other.facts.splitsToken {
				e.addFinding(TokenConflict, other.Line)
			}
		}
	}
}

// checkImpostor runs the chain for an unprivileged caller whom keytempo
// refuses, and whom any other module may accept.
func (e *evaluation) checkImpostor() {
	hasLine := len(e.listKeytempoLines()) > 0
	transitions := exploreChain(e.chain, func(line *Line) []returnCode {
		switch line.facts.role {
		case roleKeytempo:
			return []returnCode{codeAuthErr, codePermDenied, codeAuthinfoUnavail}
		case roleRootCheck:
			return []returnCode{codeAuthErr}
		default:
			return listPossibleCodes(line)
		}
	})
	for _, t := range transitions {
		switch {
		case !hasLine:
			if t.code == codeSuccess && t.line.facts.mayCheckPassword() && t.outcomes&outcomePassword != 0 {
				e.addFinding(MissingLine, t.line)
			}
		case t.outcomes&outcomeAuthenticated == 0 || !e.evadesKeytempo(t):
		case t.outcomes&outcomePasswordAlone != 0 || len(t.line.facts.codes) == 1:
			e.addFinding(Bypass, t.line)
		default:
			e.addFinding(Passwordless, t.line)
		}
	}
	for _, t := range transitions {
		if t.line.facts.setsToken() && !t.from.passedKeytempo && t.outcomes&outcomeKeytempoRuns != 0 &&
			!t.line.facts.splitsToken && !e.hasFinding(Bypass, t.line) {
			e.addFinding(EarlyPrompt, t.line)
		}
	}
	e.findings = slices.DeleteFunc(slices.Clone(e.findings), func(f Finding) bool { return f.Kind == Passwordless && e.hasFinding(Bypass, f.Line) })
}

// evadesKeytempo reports whether t skips a line of keytempo's, or discards its refusal.
func (c *chain) evadesKeytempo(t transition) bool {
	if t.action == actionReset {
		return t.from.passedKeytempo && t.from.auth > verdictSuccess
	}
	return slices.ContainsFunc(c.handlers[t.from.index+1:t.to.index], handler.isKeytempo)
}

// checkGenuine runs the chain, and then pam_setcred, with keytempo returning
// PAM_IGNORE: as for a match, and as for an account that is not enforced, for
// which it sets no token.
func (e *evaluation) checkGenuine(isMissing func(*Line) bool) {
	transitions := exploreChain(e.chain, func(line *Line) []returnCode {
		switch {
		case line.isKeytempo():
			return []returnCode{codeIgnore}
		case isMissing(line):
			return []returnCode{codeModuleUnknown}
		}
		return listPossibleCodes(line)
	})
	transitions = slices.DeleteFunc(transitions, func(t transition) bool { return t.from.auth > verdictSuccess })
	for _, t := range transitions {
		if t.code == codeSuccess {
			e.afterSuccess[t.line.origin] |= t.outcomes
		}
	}
	for _, t := range transitions {
		facts := t.line.facts
		grantsLogin := facts.role == rolePassword && !t.line.actions.isOptional() ||
			(facts.role == roleUnknown || facts.role == roleToken || facts.role == roleRootCheck) && t.action.isShortcut()
		if t.code == codeSuccess && grantsLogin && e.afterSuccess[t.line.origin]&outcomeLoggedIn == 0 &&
			!e.hasFinding(WrongControl, e.findFirstKeytempoLine()) {
			e.addFinding(Lockout, t.line)
		}
		if t.from.passedKeytempo {
			e.checkAfterKeytempo(t)
		}
	}
}

// canAuthenticate reports whether pam_authenticate can succeed after line has.
func (e *evaluation) canAuthenticate(line *Line) bool {
	return e.afterSuccess[line.origin]&outcomeAuthenticated != 0
}

func (c *chain) findFirstKeytempoLine() *Line {
	if lines := c.listKeytempoLines(); lines != nil {
		return lines[0]
	}
	return nil
}

func (e *evaluation) checkAfterKeytempo(t transition) {
	switch line := t.line; {
	case line.isKeytempo():
		e.addFinding(Duplicate, line)
	case line.Module == "pam_faillock.so" && line.hasArgument("preauth"):
		e.addFinding(BeforeFaillock, line)
	case t.from.hasToken || !line.facts.mayCheckPassword():
	case line.hasArgument("use_first_pass"):
		e.addFinding(MissingToken, line)
	case line.facts.ignoresToken && !line.hasArgument("try_first_pass"):
		e.addFinding(SecondPrompt, line)
	}
}

// checkWrongPassword runs the chain for an account that is not enforced, with
// every credential wrong, and no condition that admits it by design.
func (e *evaluation) checkWrongPassword() {
	transitions := exploreChain(e.chain, func(line *Line) []returnCode {
		switch line.facts.role {
		case roleKeytempo:
			return []returnCode{codeIgnore}
		case roleCondition, roleKeyring:
			codes := listPossibleCodes(line)
			if len(codes) == 1 {
				return codes
			}
			return slices.DeleteFunc(slices.Clone(codes), func(code returnCode) bool { return line.actions[code].isShortcut() })
		default:
			return []returnCode{codeAuthErr}
		}
	})
	for _, t := range transitions {
		isCheck := t.line.facts.role == rolePassword || t.line.facts.role == roleUnknown && !t.line.actions.isOptional()
		skipsCheck := t.from.passedKeytempo && t.line.Module == "pam_permit.so" && t.action.isShortcut()
		if (isCheck || skipsCheck) && t.outcomes&outcomeAuthenticated != 0 {
			e.addFinding(WrongPassword, t.line)
		}
	}
}

// sharedFileName matches the names of files that exist to be included. Any
// other file that is included, such as login or su, is also a program's service.
var sharedFileName = regexp.MustCompile(`^common-|-auth(-\w+)?$|^postlogin$`)

// listReportable returns the findings that concern keytempo. A file that other
// services include is judged through them wherever its context matters.
func (e *evaluation) listReportable(isIncluded bool) (findings []Finding) {
	for _, f := range e.findings {
		switch {
		case f.Kind == Lockout && e.findFirstKeytempoLine() == nil:
			continue
		case !isIncluded:
		case f.Kind == Lockout || f.Kind == NoPasswordCheck || f.Kind == WrongPassword:
			continue
		case f.Kind == MissingLine && sharedFileName.MatchString(f.Service):
			f.Kind = IncludedFileOnly
		}
		findings = append(findings, f)
	}
	return findings
}
