package test

import (
	"testing"
	"time"

	"keytempo/daemon/policy"
	"keytempo/test/harness"
)

// sudo installs signal handlers, and so may any screen locker.
func TestHostSignalsDoNotInterruptVerdictWait(t *testing.T) {
	f := newEnforcedFixture(t)
	login := f.beginLogin()
	f.requireNoError(f.SendKeys(f.nextGenuineScript()))
	done := make(chan struct{})
	defer close(done)
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
				login.SignalThreads()
			}
		}
	}()
	f.expectResult(f.finishLogin(login, password), harness.Success, policy.CauseMatch)
}
