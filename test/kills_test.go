//go:build soak

package test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"
)

func TestStoreSurvivesRepeatedKills(t *testing.T) {
	f := newEnforcedFixture(t)
	fresh, err := f.TakeSnapshot("alice")
	f.requireNoError(err)
	random := rand.New(rand.NewPCG(1, 1))
	// The writes occur just before and after the reply, so killDelay tracks the reply latency.
	replyCount, killDelay := 0, 40*time.Millisecond
	for round := range 1000 {
		f.requireNoError(f.RestoreSnapshot("alice", fresh))
		keys, text := f.nextGenuineScript(), password
		switch round % 3 {
		case 1:
			keys = f.nextImpostorScript()
		case 2:
			keys, text = keys.Concat(buildSteadyScript(f.recoveryCodes[0])), password+f.recoveryCodes[0]
		}
		c := f.connectClient()
		f.requireNoError(errors.Join(c.beginAttempt("login", "tty1"), f.SendKeys(keys)))
		finished := make(chan error)
		go func() {
			err := c.finishAttempt(text)
			c.callMethod("Commit", c.attemptID, true)
			finished <- err
		}()
		time.Sleep(time.Duration(float64(killDelay) * (0.7 + 0.6*random.Float64())))
		f.requireNoError(f.KillDaemon())
		replied := <-finished == nil
		c.disconnect()

		record, _, _ := f.openProfile()
		if killDelay += killDelay / 20; replied {
			replyCount, killDelay = replyCount+1, killDelay-killDelay/10
			if round%3 == 1 && record.State.Lockout.ConsecutiveFailures != 1 || round%3 == 2 && len(record.CodeHashes) != 9 {
				t.Fatalf("kill %d: record is %+v after the reply, expected it to include the attempt", round, record)
			}
		}
		f.requireNoError(f.StartDaemon(""))
	}
	if t.Logf("%d of the kills came after the reply", replyCount); replyCount == 0 || replyCount == 1000 {
		t.Error("all kills were on one side of the reply, expected some on each side")
	}
}
