package stack

import "math"

// A verdict is libpam's impression and status, reduced to what decides the result.
type verdict uint8

const (
	verdictUndecided verdict = iota
	verdictSuccess
	verdictOtherStatus // "ok" on a code other than success: later successes do not replace it
	verdictFailure
)

// applyAction is one step of libpam's _pam_dispatch_aux, except for "reset".
func (v verdict) applyAction(a action, code returnCode) verdict {
	switch {
	case a == actionBad || a == actionDie:
		return verdictFailure
	case a != actionOK && a != actionDone || v > verdictSuccess:
		return v
	case code == codeSuccess:
		return verdictSuccess
	}
	return verdictOtherStatus
}

// verdicts are those of pam_authenticate, and of the pam_setcred that replays its path.
type verdicts struct{ auth, setcred verdict }

// evidence is the set of credentials on which a path depends.
type evidence uint8

const (
	evidencePassword evidence = 1 << iota
	evidenceToken
)

// A state is a point in a run of a chain. The number of states is polynomial:
// a verdict on entering a substack is never below that of an enclosing one.
type state struct {
	index int
	verdicts
	onEntry  [maxDepth + 1]verdicts // by level, for "reset"
	evidence evidence
	// optionalEvidence counts only while no other module has made the verdict a success.
	optionalEvidence evidence
	passedKeytempo   bool
	hasToken         bool // a module other than keytempo may have set PAM_AUTHTOK
}

// outcomes is the set of things that can happen from a state onward.
type outcomes uint8

const (
	// The low four bits are pam_authenticate's successes, indexed by evidence.
	outcomePasswordAlone outcomes = 1 << evidencePassword
	outcomePassword               = outcomePasswordAlone | 1<<(evidencePassword|evidenceToken)
	outcomeAuthenticated outcomes = 0b1111
	outcomeLoggedIn      outcomes = 1 << 4 // pam_setcred succeeds too
	outcomeKeytempoRuns  outcomes = 1 << 5
)

// A transition is one module returning one code.
type transition struct {
	from, to state
	line     *Line
	code     returnCode
	action   action
	outcomes outcomes // from to onward
}

// A scenario returns the codes that a line's module may return.
type scenario func(line *Line) []returnCode

// exploreChain returns every transition that can occur in c under listCodes.
func exploreChain(c *chain, listCodes scenario) (transitions []transition) {
	codes := make([][]returnCode, len(c.handlers))
	for index, h := range c.handlers {
		codes[index] = listCodes(h.Line)
	}
	visited := map[state]outcomes{}
	var visit func(from state) outcomes
	visit = func(from state) (reachable outcomes) {
		if from.index == len(c.handlers) {
			return from.getFinalOutcomes()
		}
		h := c.handlers[from.index]
		clear(from.onEntry[h.level+1:])
		if known, isVisited := visited[from]; isVisited {
			return known
		}
		if h.isSubstack {
			from.onEntry[h.level+1] = from.verdicts
			from.index++
			return visit(from)
		}
		for _, code := range codes[from.index] {
			to := c.advanceState(from, code)
			t := transition{from, to, h.Line, code, h.actions[code], visit(to)}
			transitions = append(transitions, t)
			reachable |= t.outcomes
		}
		if h.isKeytempo() {
			reachable |= outcomeKeytempoRuns
		}
		visited[from] = reachable
		return reachable
	}
	visit(state{})
	return transitions
}

func (s state) getFinalOutcomes() (final outcomes) {
	if s.auth != verdictSuccess {
		return 0
	}
	if s.setcred == verdictSuccess {
		final = outcomeLoggedIn
	}
	return final | 1<<(s.evidence|s.optionalEvidence)
}

// advanceState returns the state after the handler at from.index returns code.
func (c *chain) advanceState(from state, code returnCode) state {
	h, to := c.handlers[from.index], from
	a := h.actions[code]
	to.index++
	to.auth = from.auth.applyAction(a, code)
	to.setcred = replayInSetcred(from.setcred, h.Line, code)
	to.passedKeytempo = from.passedKeytempo || h.isKeytempo()
	to.hasToken = from.hasToken || h.facts.setsToken()
	if code == codeSuccess {
		to.recordEvidence(h.Line, from.auth)
	}
	switch {
	case a == actionReset:
		to.verdicts = from.onEntry[h.level]
	case a == actionDie, a == actionDone && to.auth != verdictFailure:
		to.index, _ = c.findTarget(from.index, math.MaxInt)
	case a.isJump():
		var isValid bool
		if to.index, isValid = c.findTarget(from.index, int(a)); !isValid {
			to.verdicts = verdicts{verdictFailure, verdictFailure}
		}
	}
	return to
}

// replayInSetcred follows upstream libpam, where pam_setcred takes the action
// of the cached code, and a jump counts as "ok". A module's pam_sm_setcred is
// assumed to succeed, unless its result is known.
func replayInSetcred(v verdict, line *Line, cachedCode returnCode) verdict {
	a, code := line.actions[cachedCode], codeSuccess
	if a.isJump() {
		a = actionOK
	}
	switch {
	case line.isKeytempo():
		code = codeIgnore
	case cachedCode == codeModuleUnknown || line.Module == "pam_deny.so":
		code = cachedCode
	}
	if code == codeIgnore && cachedCode != codeIgnore && a != actionBad && a != actionDie {
		return v
	}
	return v.applyAction(a, code)
}

// recordEvidence notes the success of line's module, which followed the verdict previous.
func (s *state) recordEvidence(line *Line, previous verdict) {
	var credential evidence
	if line.facts.mayCheckPassword() {
		credential = evidencePassword
	} else if line.facts.role == roleToken {
		credential = evidenceToken
	}
	switch a := line.actions[codeSuccess]; {
	case credential == 0:
		if (a == actionOK || a == actionDone) && len(line.facts.codes) == 1 {
			s.optionalEvidence = 0
		}
	case !line.actions.isOptional():
		s.evidence |= credential
	case previous == verdictUndecided:
		s.optionalEvidence |= credential
	}
}
