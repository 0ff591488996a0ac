package keyboard

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"keytempo/model"
)

func TestEffectsChangeHoldsAndGaps(t *testing.T) {
	const missing = -1
	toDurations := func(millis ...float64) (times []time.Duration) {
		for _, m := range millis {
			times = append(times, max(fromMillis(m), model.Missing))
		}
		return times
	}
	isNear := func(a, b time.Duration) bool {
		return (a-b).Abs() < time.Millisecond && (a == model.Missing) == (b == model.Missing)
	}
	sample := model.Sample{Holds: toDurations(80, 150, 60), Gaps: toDurations(200, 100, missing)}
	for name, c := range map[string]struct {
		effect      Effect
		holds, gaps []time.Duration
	}{
		"tap-hold delays the next press": {NewTapHold(func(key int) bool { return key == 1 }, 1), toDurations(80, 1, 10), toDurations(350, 0, missing)},
		"fixed hold":                     {NewFixedHold(SelectAll, 40), toDurations(40, 40, 40), sample.Gaps},
		"debounce":                       {NewDebounce(5, 70), toDurations(85, 155, 70), sample.Gaps},
		"batching":                       {NewBatching(10, 0), sample.Holds, sample.Gaps},
		"no rollover":                    {PreventRollover, toDurations(80, 100, 60), sample.Gaps},
		"no releases":                    {DropReleases, toDurations(missing, missing, missing), sample.Gaps},
	} {
		actual := Apply(sample, rand.New(rand.NewPCG(1, 1)), c.effect)
		if !slices.EqualFunc(actual.Holds, c.holds, isNear) || !slices.EqualFunc(actual.Gaps, c.gaps, isNear) {
			t.Errorf("%s: holds %v and gaps %v, expected %v and %v", name, actual.Holds, actual.Gaps, c.holds, c.gaps)
		}
	}
}
