package main

import (
	"errors"
	"fmt"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/test/harness"
	"keytempo/test/typist"
)

// enableSound restarts the daemon with a private PulseAudio.
func (d *demo) enableSound() (err error) {
	if d.server, err = harness.StartSoundServer(); err != nil {
		return err
	}
	if err := d.harness.StopDaemon(); err != nil {
		return err
	}
	return d.harness.StartDaemon(d.server.ConfigLine())
}

// enterPassword runs a login with keys, and with audio unless loudness is nil.
func (d *demo) enterPassword(text string, keys typist.Script, loudness *typist.Loudness, flags ...string) (harness.Result, error) {
	if loudness == nil || keys == nil {
		return d.harness.RunLogin(user, text, keys, flags...)
	}
	return d.harness.RunLoginWithAudio(d.server, user, text, keys, loudness.SynthesizeAudio(keys), flags...)
}

func (d *demo) runBorderlineLogins() error {
	genuine, err := d.genuine.nextSample()
	impostor, impostorErr := d.impostor.nextSample()
	if err = errors.Join(err, impostorErr); err != nil {
		return err
	}
	barelyMatching, barelyMismatching, err := d.harness.FindBorderlineScripts(user, d.password, genuine, impostor)
	if err != nil {
		return err
	}
	fmt.Println("   These two rhythms were picked to lie on either side of the threshold.")
	for _, attempt := range []struct {
		label    string
		keys     typist.Script
		loudness *typist.Loudness
		expected policy.Cause
	}{
		{"alice on an off day, no audio", barelyMismatching, nil, policy.CauseMismatch},
		{"the same rhythm, with audio", barelyMismatching, d.genuine.loudness, policy.CauseMatch},
		{"a good mimic, no audio", barelyMatching, nil, policy.CauseMatch},
		{"the same rhythm, with audio", barelyMatching, d.impostor.loudness, policy.CauseMismatch},
	} {
		if err := d.scoreWithoutUpdate(attempt.keys, attempt.loudness); err != nil {
			return err
		}
		fmt.Printf("   %-30s %s\n", attempt.label, d.harness.ReadLastCause())
		if d.harness.ReadLastCause() != attempt.expected {
			return fmt.Errorf("%s: reason is %q, expected %q", attempt.label, string(d.harness.ReadLastCause()), string(attempt.expected))
		}
	}
	return nil
}

// scoreWithoutUpdate runs a login and rolls back the store. If an overloaded host delivers the
// audio late, the login has no levels and is repeated.
func (d *demo) scoreWithoutUpdate(keys typist.Script, loudness *typist.Loudness) error {
	for range attemptCount {
		if err := d.harness.RunWithRollback(user, func() error {
			_, err := d.enterPassword(d.password, keys, loudness)
			return err
		}); err != nil || loudness == nil {
			return err
		}
		if status, err := d.harness.GetStatus(user); err != nil || status.Sound == api.SoundInUse {
			return err
		}
		d.server.ExtendRealTimeTail()
	}
	return fmt.Errorf("the daemon used the audio in none of %d attempts", attemptCount)
}
