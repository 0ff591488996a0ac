package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"keytempo/config"
	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/capture"
	"keytempo/daemon/credential"
	"keytempo/daemon/extract"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/quota"
	"keytempo/daemon/store"
)

const (
	// commitTimeout is how long a finished attempt keeps its key. A login commits
	// within moments, unless it stops to ask for a second factor.
	commitTimeout = 2 * time.Minute
	// updateDelay lets Commit's reply go first, or the update would compete with it for a core.
	updateDelay = 2 * time.Millisecond
)

var (
	errAttemptDenied  = fmt.Errorf("%w: only root, or the user at a seat, may start an attempt", api.ErrDenied)
	errBindingChanged = errors.New("the account's marker changed during the attempt")
	errOversizedName  = fmt.Errorf("%w: a user, service or tty name is longer than %d bytes", api.ErrLimitExceeded, policy.MaxNameSize)
)

// An attemptState is a step in an attempt's life:
//
//	Begin ─▶ prompting ─ Finish ─▶ finished ─ Commit, Fail or commitTimeout ─▶ finished, with nothing pending
//
// End leads from any state to ended.
type attemptState string

const (
	statePrompting attemptState = "prompting"
	stateFinished  attemptState = "finished"
	stateEnded     attemptState = "ended"
)

// An Attempt is one prompt. Its methods are safe for concurrent use, and End must
// be called when its caller disconnects.
type Attempt struct {
	// Enforced is whether the account was enforced when the prompt began.
	Enforced bool

	daemon    *Daemon
	settings  *config.Config
	caller    policy.Caller
	service   string
	log       *slog.Logger
	beginTime time.Time

	mu      sync.Mutex
	binding account.Binding
	state   attemptState
	usage   *quota.Usage
	session *capture.Session
	pending *pendingUpdate // nil unless the attempt proceeded and awaits Commit
}

// A pendingUpdate is what an attempt keeps between Finish and Commit.
type pendingUpdate struct {
	rule      policy.Rule
	evidence  policy.Evidence
	decision  policy.Decision
	typed     extract.Result
	key       kdf.Key
	stopTimer func() bool
	// rollback is set if the update has already been applied, for a second factor.
	rollback func(*account.Account) error
}

// A hostReport is what the PAM host said about a login that proceeded.
type hostReport uint8

const (
	hostFailed       hostReport = iota // Fail, or nothing within commitTimeout
	hostCommitted                      // Commit
	hostDisconnected                   // with neither call
)

func (u *pendingUpdate) getLogin(report hostReport) policy.Login {
	return policy.Login{
		Evidence: u.evidence, Basis: u.decision.Basis, Verdict: u.decision.Verdict,
		Committed: report == hostCommitted, Unreported: report == hostDisconnected,
	}
}

func (u *pendingUpdate) wipe() {
	u.typed.Wipe()
	u.key.Wipe()
}

// Begin authorizes an attempt, and opens the keyboards of the caller's seat.
// lookupActiveUID returns the owner of that seat's active session.
func (d *Daemon) Begin(caller policy.Caller, prompt policy.Prompt, lookupActiveUID func() (uint32, bool)) (*Attempt, error) {
	if prompt.HasOversizedName() {
		if caller.Privileged { // or anyone could fill the journal
			d.log.Warn("not judged", "reason", errOversizedName)
		}
		return nil, errOversizedName
	}
	binding, err := account.Resolve(d.store, prompt.User)
	if err != nil {
		return nil, err
	}
	a := &Attempt{
		Enforced: binding.Enforced, daemon: d, settings: d.settings.Load(), binding: binding, caller: caller, service: prompt.Service,
		log: d.log.With("user", binding.User.Name, "service", prompt.Service, "tty", prompt.TTY), beginTime: d.clock.Now(), state: statePrompting,
	}
	if !a.Enforced && caller.MayAccessAccount(binding.User.UID) && d.store.IsLost(binding.ID) {
		a.log.Error(lostEvent, "reason", lostReason)
		return nil, api.ErrNothingToDo // or a new profile would learn from anyone
	}
	rule := policy.ResolveRule(a.settings, a.service, a.Enforced)
	request := capture.Request{AccountUID: binding.User.UID, LookBack: rule.LookBack, Settings: a.settings, LookupActiveUID: lookupActiveUID}
	request.MayUseScreenStrokes = func(screen policy.Screen, screenCount int) bool {
		return policy.MayUseScreenStrokes(a.settings, screen, screenCount, caller, a.service, binding.User.UID)
	}
	switch authorization := policy.AuthorizeAttempt(rule, caller, prompt, binding.User.UID); authorization {
	case policy.Allow:
		request.Seat = caller.Seat
	case policy.AllowWithoutKeyboards:
	case policy.SkipExempt, policy.SkipNotAtSeat, policy.SkipPasswordless:
		a.recordSkip(authorization, prompt.Remote)
		return nil, api.ErrNothingToDo
	default:
		return nil, errAttemptDenied
	}

	if a.usage, err = d.quotas.Acquire(policy.ResolveQuota(caller, prompt), time.Now()); err != nil {
		a.log.Warn("not judged", "reason", err)
		return nil, err
	}
	if a.session = d.capture.Open(request); a.session.IsLive() {
		go d.deriver.ReserveMemory()
	}
	return a, nil
}

// A Reply is the daemon's answer to what was entered at a prompt.
type Reply struct {
	Answer     policy.Answer
	StripCount int    // with Proceed, how many of the last bytes were a second factor
	Hint       string // for the person at the prompt, if the login fails
}

// Finish closes the keyboards, and decides on what was entered at the prompt.
func (a *Attempt) Finish(entered []byte) (reply Reply, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.checkState("Finish", statePrompting); err != nil {
		return Reply{}, err
	}
	a.state = stateFinished

	// Bound again, since the prompt may have been up for hours.
	a.binding = account.Bind(a.daemon.store, a.binding.User)
	input := a.session.Close(entered, a.binding.Enforced)
	defer input.Wipe()
	var update *pendingUpdate
	if err := a.usage.RunExclusive(func() error {
		return a.daemon.accounts.Run(a.binding.ID, func(acc *account.Account) (err error) {
			reply, update, err = a.verifyEntry(acc, entered, input)
			return err
		})
	}); err != nil {
		a.log.Error("not judged", "reason", err)
		return Reply{}, err
	}

	if !reply.Answer.Proceeds() || !update.getLogin(hostCommitted).NeedsUpdate() {
		update.wipe()
		return reply, nil
	}
	a.pending = update
	update.stopTimer = a.daemon.clock.AfterFunc(commitTimeout, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.scheduleUpdate(hostFailed)
	})
	return reply, nil
}

// verifyEntry takes what was entered through credential, extract, model and policy.
func (a *Attempt) verifyEntry(acc *account.Account, entered []byte, input *capture.Input) (Reply, *pendingUpdate, error) {
	record, _, err := acc.LoadRecord()
	if err != nil {
		return Reply{}, nil, err
	}
	if acc.IsEnforced() != a.binding.Enforced || a.daemon.store.IsLost(acc.ID) {
		return Reply{}, nil, errBindingChanged
	}
	now := a.daemon.clock.Now()
	u := &pendingUpdate{rule: policy.ResolveRule(a.settings, a.service, a.binding.Enforced)}
	u.rule.Unconfirmed = a.binding.IsUnconfirmed()

	checker := credential.Checker{Account: acc, Record: record, Deriver: a.daemon.deriver, Now: now}
	check := checker.CheckPassword
	if u.rule.IsEnforced() {
		check = checker.CheckPasswordAndFactor
	}
	found := check(entered)
	defer found.Entries.Wipe()
	if u.key = found.Key; found.ReadErr != nil {
		a.log.Error("not read", "reason", found.ReadErr) // going on keeps the second factors working
	}
	factorSize := len(entered) - len(found.Password)

	inputErr := input.Err
	if input.Line.TrimKeys(factorSize); inputErr == nil {
		u.typed, inputErr = input.Line.ExtractSample(found.Password, found.Entries.ListKeySequences()...)
	}
	u.evidence = policy.Evidence{
		Service: a.service, Privileged: a.caller.Privileged, SessionID: a.caller.SessionID, PID: a.caller.PID,
		EmptyEntry: len(entered) == 0, SecondFactor: found.Factor.IsValid(), TOTP: found.Factor.TOTP, HasSample: u.typed.Keys != nil,
		Enrolling: a.takeEnroller(acc) && policy.MayEnrol(record.State, a.caller, now),
	}
	u.evidence.Cause, _ = errors.AsType[policy.Cause](inputErr)
	if u.evidence.HasSample {
		acc.SoundTried, acc.SoundErr = input.AddLevels(&u.typed.Sample)
	}
	acc.AddPendingFingerprints(found.Entries, u.key)
	u.evidence.Profile, u.evidence.Candidate = found.Entries.ScoreSample(u.typed)

	u.decision = policy.Decide(u.rule, record.State, u.evidence, now)
	a.recordDecision(acc, u, inputErr, now)
	a.applyDecision(acc, record, found.Factor, u)
	if a.binding.Stale && found.Entries.IsOpen() {
		a.followRename(acc)
	}

	reply := Reply{Answer: u.decision.Answer}
	if u.evidence.SecondFactor {
		reply.StripCount = factorSize
	}
	if len(entered) > 0 && (!reply.Answer.Proceeds() || u.evidence.SecondFactor) {
		reply.Hint = formatHint(record.TOTPSecret != "")
	}
	return reply, u, nil
}

// takeEnroller reports whether PrepareEnrolment announced this attempt.
func (a *Attempt) takeEnroller(acc *account.Account) bool {
	if !acc.Enroller.IsCaller(a.caller, a.beginTime) {
		return false
	}
	acc.Enroller = policy.Enroller{}
	return true
}

// applyDecision saves the decision. A second factor is spent, and its whole effect
// written, before the reply: a restart then neither frees it nor loses the effect.
// Only the rest of the PAM stack knows whether the password is right, so Fail undoes both.
func (a *Attempt) applyDecision(acc *account.Account, record store.Record, factor credential.Factor, u *pendingUpdate) {
	if u.decision.Basis != policy.BasisSecondFactor {
		record.State = u.decision.State
		acc.SaveRecord(record, u.decision.Persist)
		if u.decision.Verdict == policy.Match {
			a.logError("not saved", a.daemon.store.AppendPendingSample(acc.ID, u.key, u.typed.Sample))
		}
		return
	}
	before, beforeErr := acc.TakeSnapshot()
	record.State = u.decision.State
	factor.RemoveCode(&record)
	acc.SaveRecord(record, u.decision.Persist)
	a.logError("not learned", a.updateProfile(acc, u, u.getLogin(hostCommitted)))
	after, afterErr := acc.TakeSnapshot()
	u.rollback = func(acc *account.Account) error {
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		return acc.RollBack(before, after)
	}
}

// followRename moves an account whose profile the user's password has opened.
func (a *Attempt) followRename(acc *account.Account) {
	user := a.binding.User
	if err := acc.MoveTo(user); err != nil {
		a.logError("not saved", err)
		return
	}
	a.log.Warn("account moved", "reason", "the enforced user has a new name or uid", "previous_user", acc.ID.Name, "previous_uid", acc.ID.UID)
	a.binding = account.Binding{User: user, ID: user, Enforced: true}
}

// Commit reports that the login succeeded. It returns a line for the user if there
// is one and canShow is true. The profile learns in the background, before any
// later attempt on the account is verified.
func (a *Attempt) Commit(canShow bool) (message string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.checkState("Commit", stateFinished); err != nil || a.pending == nil {
		return "", err
	}
	defer a.scheduleUpdate(hostCommitted)
	if !canShow {
		return "", nil
	}
	u := a.pending
	err = a.daemon.accounts.Run(a.binding.ID, func(acc *account.Account) error {
		record, _, err := acc.LoadRecord()
		if err != nil {
			return err
		}
		plan := policy.PlanLoginMessage(u.rule, record.State, u.evidence, u.decision, len(record.CodeHashes))
		message = formatLoginMessage(plan, len(record.CodeHashes))
		if plan.Notice.IsRaised() {
			record.State = plan.State
			acc.SaveRecord(record, policy.PersistWithUpdate)
		}
		return nil
	})
	return message, err
}

// Fail reports that the rest of the PAM stack refused the login. A second factor is
// then returned, and all that it changed is undone.
func (a *Attempt) Fail() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.checkState("Fail", stateFinished); err != nil || a.pending == nil {
		return err
	}
	defer a.scheduleUpdate(hostFailed)
	if a.pending.rollback == nil {
		return nil
	}
	err := a.daemon.accounts.Run(a.binding.ID, a.pending.rollback)
	if a.logError("second factor not returned", err); err == nil {
		a.log.Warn("second factor returned", "reason", "the rest of the PAM stack refused the login")
	}
	return err
}

// End releases all that the attempt holds. It may be called again.
func (a *Attempt) End() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state == stateEnded {
		return
	}
	a.state = stateEnded
	a.session.Cancel()
	a.scheduleUpdate(hostDisconnected)
	a.usage.Release()
}

func (a *Attempt) checkState(method string, expected attemptState) error {
	if a.state != expected {
		return fmt.Errorf("%w: %s: attempt state is %s, expected %s", api.ErrInvalidState, method, a.state, expected)
	}
	return nil
}

// scheduleUpdate queues the pending update, if there is one, and wipes it afterwards.
func (a *Attempt) scheduleUpdate(report hostReport) {
	u := a.pending
	if u == nil {
		return
	}
	a.pending = nil
	u.stopTimer()
	login := u.getLogin(report)
	if u.rollback != nil || !login.NeedsUpdate() {
		u.wipe()
		return
	}
	id, update := a.binding.ID, func(acc *account.Account) error {
		time.Sleep(updateDelay)
		return a.updateProfile(acc, u, login)
	}
	if login.Basis == policy.BasisOtherPerson {
		staleID := id
		id, update = a.binding.User, func(acc *account.Account) error { return a.daemon.store.MarkDistinct(acc.ID, staleID) }
	}
	a.daemon.accounts.Submit(id, update, func(err error) {
		u.wipe()
		a.logError("not learned", err)
	})
}

// updateProfile takes the login through policy to the sealed file.
func (a *Attempt) updateProfile(acc *account.Account, u *pendingUpdate, login policy.Login) (err error) {
	defer func() { err = cmp.Or(err, acc.FlushRecord()) }()
	record, err := acc.LoadRecordForKey(u.key)
	if err != nil {
		return err
	}
	entries, err := acc.OpenEntries(u.key)
	defer entries.Wipe()
	if err != nil {
		return err
	}
	login.Evidence.Profile, login.Evidence.Candidate = entries.ScoreSample(u.typed)
	plan := policy.PlanUpdate(u.rule, record.State, login, a.daemon.clock.Now())
	if err := acc.ApplyUpdate(plan, record, entries, u.typed, u.key); err != nil {
		return err
	}
	a.logUpdate(plan)
	return nil
}
