package daemon

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"keytempo/config"
	"keytempo/daemon/account"
	"keytempo/daemon/api"
	"keytempo/daemon/kdf"
	"keytempo/daemon/policy"
	"keytempo/daemon/store"
	"keytempo/evdev"
	"keytempo/test/typist"
)

// Every system has this account. All typing here is synthetic.
const userName, password = "nobody", "plum-Harbour7"

// A fixture is a daemon with no bus, so that a test can be any kind of caller.
type fixture struct {
	*Daemon
	t        *testing.T
	dir      string
	id       store.AccountID
	keyboard *os.File
	clock    *fakeClock
}

// A fakeClock stands still, and runs its timers only in runTimers.
type fakeClock struct {
	timers []*fakeTimer
}

type fakeTimer struct {
	delay    time.Duration
	callback func()
	stopped  bool
}

func (*fakeClock) Now() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) }

func (c *fakeClock) AfterFunc(delay time.Duration, callback func()) (stop func() bool) {
	timer := &fakeTimer{delay: delay, callback: callback}
	c.timers = append(c.timers, timer)
	return func() bool {
		wasRunning := !timer.stopped
		timer.stopped = true
		return wasRunning
	}
}

// runTimers runs the timers that are due within elapsed of their start.
func (c *fakeClock) runTimers(elapsed time.Duration) {
	for _, timer := range c.timers {
		if timer.delay <= elapsed && !timer.stopped {
			timer.callback()
		}
	}
}

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// newFixture starts from a copy of another's store, if there is one.
func newFixture(t *testing.T, from *fixture) *fixture {
	f := &fixture{t: t, dir: t.TempDir(), clock: new(fakeClock)}
	if from != nil {
		from.countSamples() // waits for learning to end
		f.requireNoError(os.CopyFS(f.dir, os.DirFS(from.dir)))
	}
	settings, accounts := config.Default(), store.New(f.dir)
	settings.KeyboardPipe = filepath.Join(t.TempDir(), "keyboard")
	f.requireNoError(errors.Join(accounts.CreateDirectories(), syscall.Mkfifo(settings.KeyboardPipe, 0o600)))
	var err error
	f.keyboard, err = os.OpenFile(settings.KeyboardPipe, os.O_RDWR, 0)
	f.requireNoError(err)
	f.id, err = account.Lookup(userName)
	f.requireNoError(err)
	if from == nil {
		// The store records Argon2's cost, so a cheap one keeps hundreds of logins fast.
		params := kdf.NewParams()
		params.Cost = kdf.Cost{Passes: 1, MemoryKiB: 8, Threads: 1}
		f.requireNoError(accounts.WriteRecord(f.id, store.Record{KDF: params}))
	}
	f.Daemon = New(settings, accounts, f.clock, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		f.Close()
		_ = f.keyboard.Close()
	})
	return f
}

func (f *fixture) countSamples() uint32 {
	status, err := f.GetStatus(f.id)
	f.requireNoError(err)
	return status.Samples
}

// runLogin returns "-" for a refusal, "x" if the caller may not even ask, "p" for a
// pass, and "L" for one that teaches. It always commits, as a forger would.
func (f *fixture) runLogin(c policy.Caller, keys typist.Script) string {
	before := f.countSamples()
	a, err := f.Begin(c, policy.Prompt{User: userName, Service: "login"}, nil)
	switch {
	case errors.Is(err, api.ErrNothingToDo):
		return "p"
	case errors.Is(err, api.ErrDenied):
		return "x"
	}
	f.requireNoError(err)
	defer a.End()
	if keys != nil {
		_, err = f.keyboard.Write(keys.EncodeEvents(evdev.Now()))
		f.requireNoError(err)
	}
	reply, err := a.Finish([]byte(password))
	f.requireNoError(err)
	_, err = a.Commit(true)
	f.requireNoError(err)
	return map[[2]bool]string{{false, false}: "-", {true, false}: "p", {true, true}: "L"}[[2]bool{reply.Answer == policy.Proceed, f.countSamples() > before}]
}

func TestEachStateVerdictAndCaller(t *testing.T) {
	genuine, impostor := typist.NewSynthetic(1, len(password)), typist.NewSynthetic(2, len(password))
	console := policy.Caller{Privileged: true, Seat: evdev.DefaultSeat}
	runLogins := func(from *fixture, logins int, source *typist.Synthetic) *fixture {
		f := newFixture(t, from)
		for range logins {
			f.runLogin(console, typist.BuildScript(password, source.NextSample()))
		}
		return f
	}
	learning := runLogins(nil, 10, genuine)
	watching := runLogins(learning, 12, genuine)
	enforcing := runLogins(watching, 0, nil)
	enforcing.requireNoError(enforcing.store.CreateMarker(enforcing.id))
	locked := runLogins(enforcing, policy.MaxConsecutiveFailures, impostor)
	paused := runLogins(enforcing, 0, nil)
	paused.requireNoError(paused.Pause(paused.id, console, "", 1))

	uid := learning.id.UID
	callers := []struct {
		name string
		policy.Caller
	}{
		{"root at the seat", console},
		{"root elsewhere", policy.Caller{Privileged: true}},
		{"the user at the seat", policy.Caller{UID: uid, Seat: evdev.DefaultSeat}},
		{"the user elsewhere", policy.Caller{UID: uid}},
		{"another user", policy.Caller{UID: uid - 1, Seat: evdev.DefaultSeat}},
	}
	scripts := []typist.Script{typist.BuildScript(password, genuine.NextSample()), typist.BuildScript(password, impostor.NextSample()), nil}
	// For each of those callers: a match, a mismatch and no evidence.
	for state, c := range map[string]struct {
		*fixture
		expected [5]string
	}{
		"learning":  {learning, [5]string{"LLp", "ppp", "Lpp", "xxx", "xxx"}},
		"watching":  {watching, [5]string{"Lpp", "ppp", "Lpp", "xxx", "xxx"}},
		"enforcing": {enforcing, [5]string{"L--", "---", "L--", "xxx", "xxx"}},
		"locked":    {locked, [5]string{"---", "---", "---", "xxx", "xxx"}},
		"paused":    {paused, [5]string{"Lpp", "ppp", "Lpp", "xxx", "xxx"}},
	} {
		for i, caller := range callers {
			t.Run(fmt.Sprint(state, "/", caller.name), func(t *testing.T) {
				actual := ""
				for _, keys := range scripts {
					actual += newFixture(t, c.fixture).runLogin(caller.Caller, keys)
				}
				if actual != c.expected[i] {
					t.Errorf("results are %q, expected %q", actual, c.expected[i])
				}
			})
		}
	}
}

func TestCommitTimeoutWipesPendingUpdate(t *testing.T) {
	for elapsed, expectedSampleCount := range map[time.Duration]uint32{commitTimeout - time.Second: 1, commitTimeout: 0} {
		f := newFixture(t, nil)
		a := f.finishAttempt(policy.Caller{Privileged: true, Seat: evdev.DefaultSeat})
		key := a.pending.key
		f.clock.runTimers(elapsed)
		_, err := a.Commit(true)
		f.requireNoError(err)
		if sampleCount := f.countSamples(); sampleCount != expectedSampleCount || *key.Secret != [kdf.KeySize]byte{} {
			t.Errorf("Commit after %v: %d samples, expected %d and a wiped key", elapsed, sampleCount, expectedSampleCount)
		}
	}
}

func TestMethodsFailInOtherStates(t *testing.T) {
	f := newFixture(t, nil)
	a := f.finishAttempt(policy.Caller{Privileged: true, Seat: evdev.DefaultSeat})
	_, secondFinish := a.Finish([]byte(password))
	a.End()
	_, commitAfterEnd := a.Commit(true)
	if !errors.Is(secondFinish, api.ErrInvalidState) || !errors.Is(commitAfterEnd, api.ErrInvalidState) {
		t.Errorf("errors are %v and %v, expected ErrInvalidState", secondFinish, commitAfterEnd)
	}
}

func (f *fixture) finishAttempt(caller policy.Caller) *Attempt {
	a, err := f.Begin(caller, policy.Prompt{User: userName, Service: "login"}, nil)
	f.requireNoError(err)
	f.t.Cleanup(a.End)
	_, err = f.keyboard.Write(typist.BuildScript(password, typist.NewSynthetic(1, len(password)).NextSample()).EncodeEvents(evdev.Now()))
	f.requireNoError(err)
	_, err = a.Finish([]byte(password))
	f.requireNoError(err)
	return a
}

// An ordinary user's commands are tested here, where a test can be any caller.
func TestOwnerEnrolsAndManagesFactorsWithoutRoot(t *testing.T) {
	const secret = "JBSWY3DPEHPK3PXP"
	f := newFixture(t, nil)
	f.requireNoError(errors.Join(f.store.CreateMarker(f.id), f.ImportTOTP(f.id, secret)))
	generateCode := func(stepOffset int) string {
		code, err := totp.GenerateCode(secret, f.clock.Now().Add(time.Duration(stepOffset)*30*time.Second))
		f.requireNoError(err)
		return code
	}
	owner := policy.Caller{UID: f.id.UID, PID: 801, Seat: evdev.DefaultSeat, SessionID: "3", SessionLeader: 700}
	otherSession := policy.Caller{UID: f.id.UID, PID: 802, Seat: evdev.DefaultSeat, SessionID: "4", SessionLeader: 750}
	if err := f.PrepareEnrolment(f.id, owner); !errors.Is(err, api.ErrNoGrant) {
		t.Errorf("before a second factor: error is %v, expected ErrNoGrant", err)
	}

	login, err := f.Begin(policy.Caller{Privileged: true, PID: 700, Seat: evdev.DefaultSeat}, policy.Prompt{User: userName, Service: "login"}, nil)
	f.requireNoError(err)
	_, err = login.Finish([]byte(password + generateCode(0)))
	f.requireNoError(err)
	login.End()
	if err := f.PrepareEnrolment(f.id, otherSession); !errors.Is(err, api.ErrNoGrant) {
		t.Errorf("in another session: error is %v, expected ErrNoGrant", err)
	}
	source, results := typist.NewSynthetic(1, len(password)), ""
	locker, sudo := owner, owner
	locker.PID, sudo.UID, sudo.Privileged = 803, 0, true // sudo has the pid of the process that executed it
	for _, caller := range []policy.Caller{owner, owner, locker, sudo, owner} {
		f.requireNoError(f.PrepareEnrolment(f.id, owner))
		results += f.runLogin(caller, typist.BuildScript(password, source.NextSample()))
	}
	if results != "LL--L" {
		t.Errorf("results are %q, expected only enroll's own attempts to be learned", results)
	}

	for _, c := range []struct {
		factor   string
		expected error
	}{{"", api.ErrWrongCode}, {generateCode(0), api.ErrWrongCode}, {generateCode(1), nil}, {generateCode(1), api.ErrWrongCode}} {
		if err := f.Pause(f.id, otherSession, c.factor, 1); !errors.Is(err, c.expected) {
			t.Errorf("pause with %q: error is %v, expected %v", c.factor, err, c.expected)
		}
	}
	if err := f.RemoveTOTP(f.id, owner, generateCode(-1)); !errors.Is(err, policy.ErrLastFactor) {
		t.Errorf("removing the last factor: error is %v", err)
	}
	// With no code left, the grant of the pause's second factor renews them.
	codes, err := f.PrepareCodes(f.id, otherSession, "")
	f.requireNoError(err)
	f.requireNoError(errors.Join(f.ActivateCodes(f.id, codes[0]), f.RemoveTOTP(f.id, owner, codes[1])))
}
