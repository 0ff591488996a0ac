package policy

import (
	"errors"
	"go/build"
	"slices"
	"testing"
	"time"
)

const aliceUID = 1000

var (
	rootAtSeat    = Caller{Privileged: true, Seat: "seat0"}
	rootElsewhere = Caller{Privileged: true}
	ownerAtSeat   = Caller{UID: aliceUID, Seat: "seat0"}
)

func TestAuthorizeAttempt(t *testing.T) {
	for name, c := range map[string]struct {
		caller                          Caller
		prompt                          Prompt
		ifEnforced, ifWatched, ifExempt Authorization
	}{
		"root at a seat":       {rootAtSeat, Prompt{}, Allow, Allow, SkipExempt},
		"root elsewhere":       {rootElsewhere, Prompt{}, AllowWithoutKeyboards, SkipNotAtSeat, SkipExempt},
		"remote prompt":        {rootAtSeat, Prompt{Remote: true}, AllowWithoutKeyboards, SkipNotAtSeat, SkipExempt},
		"empty password":       {rootAtSeat, Prompt{Passwordless: true}, Allow, SkipPasswordless, SkipExempt},
		"owner at a seat":      {ownerAtSeat, Prompt{}, Allow, Allow, SkipExempt},
		"owner elsewhere":      {Caller{UID: aliceUID}, Prompt{}, Deny, Deny, SkipExempt},
		"other user at a seat": {Caller{UID: aliceUID + 1, Seat: "seat0"}, Prompt{}, Deny, Deny, Deny},
	} {
		for rule, expected := range map[Rule]Authorization{enforce: c.ifEnforced, watch: c.ifWatched, {Exempt: true}: c.ifExempt} {
			if actual := AuthorizeAttempt(rule, c.caller, c.prompt, aliceUID); actual != expected {
				t.Errorf("%s, %+v: authorization is %d, expected %d", name, rule, actual, expected)
			}
		}
	}
}

func TestResolveQuota(t *testing.T) {
	sudo := Caller{Privileged: true, SessionUID: new(uint32(aliceUID))}
	for _, c := range []struct {
		caller      Caller
		prompt      Prompt
		origin      string
		limit       int
		rateLimited bool
	}{
		{ownerAtSeat, Prompt{TTY: "tty1"}, "uid 1000", 16, true},
		{sudo, Prompt{TTY: "tty1"}, "sessions of uid 1000", 16, false},
		{rootElsewhere, Prompt{Remote: true}, "remote", 100, false},
		{rootAtSeat, Prompt{TTY: "/dev/tty3"}, "console", 16, false},
		{rootAtSeat, Prompt{TTY: ":0"}, "system", 64, false},
	} {
		if q := ResolveQuota(c.caller, c.prompt); q.Origin != c.origin || q.MaxOpenAttempts != c.limit || (q.Interval > 0) != c.rateLimited {
			t.Errorf("%+v: quota is %+v", c, q)
		}
	}
}

func TestCheckEnforceable(t *testing.T) {
	withOutcomes := func(matchCount, mismatchCount int) AccountState {
		return modify(enrolled, func(s *AccountState) {
			s.Recent = append(slices.Repeat([]Outcome{{Match: true}}, matchCount), make([]Outcome, mismatchCount)...)
		})
	}
	for _, c := range []struct {
		uid      uint32
		enforced bool
		state    AccountState
		expected error
	}{
		{aliceUID, false, enrolled, nil},
		{aliceUID, false, withOutcomes(12, 6), nil},
		{aliceUID, false, withOutcomes(12, 7), ErrTooManyMisses},
		{aliceUID, false, AccountState{Profile: newProfileWithScores(minEnforceableScore).GetProgress()}, nil},
		{aliceUID, false, AccountState{Profile: newProfileWithScores(minEnforceableScore - 0.01).GetProgress()}, ErrIndistinct},
		{0, false, enrolled, ErrRoot},
		{aliceUID, true, enrolled, ErrAlreadyEnforced},
		{aliceUID, false, AccountState{}, ErrNotSettled},
		{aliceUID, false, modify(enrolled, func(s *AccountState) { s.Candidate = new(Progress) }), ErrChanging},
	} {
		if err := CheckEnforceable(c.uid, c.enforced, c.state); !errors.Is(err, c.expected) {
			t.Errorf("%+v: error is %v", c, err)
		}
	}
}

func TestAuthorizeChange(t *testing.T) {
	for dayCount, ownerNeedsCode := range map[uint32]bool{0: false, 1: true, 60: true} {
		change, until, err := PlanPause(dayCount, now)
		if err != nil || (AccountState{PausedUntil: until}).IsPaused(now) != (dayCount > 0) {
			t.Errorf("%d days: the pause ends at %v, with error %v", dayCount, until, err)
		}
		owner, _ := AuthorizeChange(ownerAtSeat, true, enrolled, 10, change, now)
		root, _ := AuthorizeChange(rootElsewhere, true, enrolled, 10, change, now)
		if owner != ownerNeedsCode || root {
			t.Errorf("%d days: needsCode is %t for the owner and %t for root", dayCount, owner, root)
		}
	}
	if _, _, err := PlanPause(61, now); !errors.Is(err, ErrPauseTooLong) {
		t.Errorf("61 days: error is %v", err)
	}
	if _, err := AuthorizeChange(rootElsewhere, false, enrolled, 10, ChangeCodes, now); !errors.Is(err, ErrNotEnforced) {
		t.Errorf("not enforced: error is %v", err)
	}
}

func TestGrantCoversOneSessionForTenMinutes(t *testing.T) {
	inSession := Caller{UID: aliceUID, SessionID: "3", SessionLeader: 700}
	atSudo, atLogin := Grant{now, true, "3", 900}, Grant{now, true, "", 700}
	for name, c := range map[string]struct {
		grant    Grant
		caller   Caller
		age      time.Duration
		expected bool
	}{
		"same session":          {atSudo, inSession, 10 * time.Minute, true},
		"session of that login": {atLogin, inSession, 0, true},
		"root":                  {atLogin, rootElsewhere, 0, true},
		"expired":               {atSudo, inSession, 10*time.Minute + time.Second, false},
		"expired, root":         {atSudo, rootElsewhere, 11 * time.Minute, false},
		"clock set back":        {atSudo, inSession, -time.Minute, false},
		"other session":         {atSudo, Caller{SessionID: "4", SessionLeader: 900}, 0, false},
		"other login":           {atLogin, Caller{SessionID: "4", SessionLeader: 701}, 0, false},
		"no session":            {Grant{Time: now, SecondFactor: true}, Caller{}, 0, false},
		"a match":               {Grant{now, false, "3", 900}, inSession, 0, false},
	} {
		if actual := MayEnrol(AccountState{Grant: c.grant}, c.caller, now.Add(c.age)); actual != c.expected {
			t.Errorf("%s: MayEnrol is %t", name, actual)
		}
	}
}

func TestOwnersChangesNeedSecondFactor(t *testing.T) {
	owner := Caller{UID: aliceUID, SessionID: "3"}
	match := modify(newEvidence(settled, clearMatch), func(e *Evidence) { e.SessionID = "3" })
	for name, c := range map[string]struct {
		rule        Rule
		login       Evidence
		codeCount   int
		change      Change
		needsFactor bool
	}{
		"TOTP after a match, watching":    {watch, match, 0, ChangeTOTP, false},
		"TOTP after a mismatch, watching": {watch, modify(match, func(e *Evidence) { e.Profile.Score = farMismatch }), 0, ChangeTOTP, true},
		"TOTP after a match, learning":    {watch, modify(match, func(e *Evidence) { e.Profile.State = ProfileState{} }), 0, ChangeTOTP, true},
		"TOTP after a match, enforced":    {enforce, match, 5, ChangeTOTP, true},
		"codes after a code":              {enforce, withCode(match), 1, ChangeCodes, true},
		"codes after the last code":       {enforce, withCode(match), 0, ChangeCodes, false},
		"codes after a match, none left":  {enforce, match, 0, ChangeCodes, true},
	} {
		state := Decide(c.rule, enrolled, c.login, now).State
		if needsFactor, err := AuthorizeChange(owner, c.rule.IsEnforced(), state, c.codeCount, c.change, now); err != nil || needsFactor != c.needsFactor {
			t.Errorf("%s: needsFactor is %t, with error %v", name, needsFactor, err)
		}
	}
	if _, err := PlanTOTPChange(true, enrolled, 0, true, now); !errors.Is(err, ErrLastFactor) {
		t.Errorf("removing the last second factor: error is %v", err)
	}
}

func TestPolicyImportsOnlyPurePackages(t *testing.T) {
	pure := []string{"cmp", "errors", "fmt", "maps", "math", "math/bits", "regexp", "slices", "strings", "time", "keytempo/model"}
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if !slices.Contains(pure, path) {
			t.Errorf("policy imports %s", path)
		}
	}
}
