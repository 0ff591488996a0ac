//go:build soak

package test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

// runImpostorAttempt makes one attempt that must be rejected, or abandons one after Begin.
func (f *fixture) runImpostorAttempt(random *rand.Rand) error {
	conn, err := dbus.Connect(f.BusAddress())
	if err != nil {
		return nil // the bus is restarting
	}
	c := &busClient{Conn: conn, destination: api.Name}
	defer c.disconnect()
	// Only remote attempts use the correct password: a local one would conflict with the genuine
	// login's sample.
	remote, text := random.IntN(4) == 0, "a guess"
	if remote {
		text = password
	}
	var enforced bool
	if c.callMethod("Begin", "alice", "su", "pts/1", remote, false, false).Store(&c.attemptID, &enforced, &c.passwordMemfd) != nil || random.IntN(2) == 0 {
		return nil // over its quota, or killed in mid-prompt
	}
	if _, err := unix.Pwrite(int(c.passwordMemfd), []byte(text), 0); err != nil {
		return err
	}
	if reply := c.callMethod("Finish", c.attemptID); reply.Err == nil && reply.Body[0] == uint32(policy.Proceed) {
		return fmt.Errorf("%q proceeded", text)
	}
	return nil
}

// runLoad runs step the given number of times, 64 concurrently, during repeated console logins. It
// returns a summary of those logins.
func (f *fixture) runLoad(steps int64, step func(*rand.Rand) error, midway func()) string {
	var (
		stepCount  atomic.Int64
		workers    sync.WaitGroup
		logins     int
		maxLatency time.Duration
	)
	for worker := range uint64(64) {
		workers.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(steps), worker)); stepCount.Add(1) <= steps; {
				if err := step(random); err != nil {
					f.t.Error(err)
				}
			}
		})
	}
	// The owner's logins do not clear the impostor's mismatch of each run.
	defer func() {
		workers.Wait()
		f.requireNoError(harness.WaitUntil("the bus's queue to drain", func() bool {
			_, err := f.GetStatus("alice")
			return err == nil
		}))
		if actual := f.runLogin(password+f.recoveryCodes[0], nil); actual.Status != harness.Success {
			f.t.Errorf("recovery code: result is %+v, expected Success", actual)
		}
		f.recoveryCodes = strings.Fields(f.requireCLI("codes", "alice"))
	}()
	for ; stepCount.Load() < steps || logins < 4; logins++ {
		keys, expected := f.nextGenuineScript(), harness.Success
		if logins == 2 { // once per run, or the account would be locked out
			midway()
			keys, expected = f.nextImpostorScript(), harness.AuthErr
		}
		actual := f.runLogin(password, keys)
		// The impostor's mismatch raises the threshold, so about one genuine sample in 1,000 falls short.
		// The load cannot cause that, since the events carry their own timestamps.
		if expected == harness.Success && actual.Status != expected && f.readLastConsoleCause() == policy.CauseMismatch {
			actual = f.runLogin(password, f.nextGenuineScript())
		}
		if maxLatency = max(maxLatency, actual.PromptLatency+actual.ResultLatency); actual.Status != expected {
			f.t.Errorf("console login %d: result is %+v with reason %q, expected status %d", logins, actual, f.readLastConsoleCause(), expected)
		}
	}
	return fmt.Sprintf("%d console logins, the slowest %v", logins, maxLatency.Round(time.Millisecond))
}

// readLastConsoleCause skips the decisions on the load's attempts.
func (f *fixture) readLastConsoleCause() policy.Cause {
	for _, entry := range slices.Backward(f.FindLogEntries("proceed", "refuse")) {
		if entry["service"] == "login" {
			return policy.Cause(entry["cause"])
		}
	}
	return ""
}

func (f *fixture) killPendingLogin() { f.beginLogin().Kill() }

func (f *fixture) readIdleUsage() harness.ResourceUsage {
	f.requireNoError(harness.WaitUntil("the keyboard to close", func() bool { return !f.IsKeyboardOpen() }))
	usage, err := f.ReadDaemonUsage()
	f.requireNoError(err)
	return usage
}

// countGoroutines terminates the daemon to count its goroutines, and restarts it.
func (f *fixture) countGoroutines() int {
	f.readIdleUsage()
	count, err := f.QuitAndCountGoroutines()
	f.requireNoError(errors.Join(err, f.StartDaemon("")))
	return count
}

func TestSoak(t *testing.T) {
	f := newEnforcedFixture(t)
	t.Log("with the bus restarted:", f.runLoad(1001, f.runImpostorAttempt, func() { f.requireNoError(f.RestartBus(sourceDir)) }))
	goroutines := f.countGoroutines()

	var first harness.ResourceUsage
	for round := range int64(10) {
		f.requireNoError(f.ReconnectKeyboard())
		console, now := f.runLoad(1000+round, f.runImpostorAttempt, f.killPendingLogin), f.readIdleUsage()
		t.Logf("round %d: %s; %+v", round, console, now)
		if round == 0 {
			first = now
		}
		// Descriptors are closed in the background, and the heap follows key derivations.
		if now.Descriptors > first.Descriptors+8 || now.Threads > 2*first.Threads+8 || now.ResidentMiB > first.ResidentMiB+64 {
			t.Errorf("resource usage grew from %+v in round 0", first)
		}
	}
	// The daemon may not have removed the last callers yet.
	after := f.countGoroutines()
	if t.Logf("%d goroutines after one round, and %d after ten", goroutines, after); after > goroutines+8 {
		t.Error("the goroutine count grew by more than 8")
	}
}
