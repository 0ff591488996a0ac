package harness

import (
	"errors"

	"keytempo/daemon/policy"
	"keytempo/eval"
	"keytempo/test/typist"
)

// FindBorderlineScripts bisects between the genuine and the impostor sample, without audio, and
// returns the nearest script on each side of the match threshold.
func (h *Harness) FindBorderlineScripts(user, text string, genuine, impostor eval.KeyTimes) (barelyMatching, barelyMismatching typist.Script, err error) {
	matchFraction, mismatchFraction := 0.0, 1.0
	for range 5 {
		fraction := (matchFraction + mismatchFraction) / 2
		keys := typist.BuildScript(text, typist.InterpolateSamples(genuine, impostor, fraction))
		if err := h.RunWithRollback(user, func() error {
			_, err := h.RunLogin(user, text, keys)
			return err
		}); err != nil {
			return nil, nil, err
		}
		if h.ReadLastCause() == policy.CauseMatch {
			matchFraction, barelyMatching = fraction, keys
		} else {
			mismatchFraction, barelyMismatching = fraction, keys
		}
	}
	if barelyMatching == nil || barelyMismatching == nil {
		return nil, nil, errors.New("no match threshold lies between the genuine and the impostor sample")
	}
	return barelyMatching, barelyMismatching, nil
}
