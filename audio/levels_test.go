package audio

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"keytempo/test/waveform"
)

const ms = time.Millisecond

// A typing is ten synthetic strokes in a quiet room, with softer releases.
type typing struct {
	sound   waveform.Signal
	presses []time.Duration
	levels  []float64
}

func synthetic(seed uint64, offset time.Duration) typing {
	random := rand.New(rand.NewPCG(seed, 0))
	t := typing{sound: waveform.NewWhiteNoise(3500*ms, -60)}
	at := 300 * ms
	for range 10 {
		level := -26 + 10*random.Float64()
		t.presses, t.levels = append(t.presses, at), append(t.levels, level)
		t.sound.Mix(at+offset, waveform.NewClick(level))
		t.sound.Mix(at+offset+time.Duration(60+random.IntN(60))*ms, waveform.NewClick(level-12))
		at += time.Duration(90+random.IntN(200)) * ms
	}
	return t
}

// floats is what a server sends of a sound, after a converter and a gain.
func floats(s waveform.Signal, gain float64) []byte {
	data := make([]byte, 0, len(s)*sampleSize)
	for _, sample := range s {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(gain*max(-1, min(sample, 1)))))
	}
	return data
}

// hear delivers a sound in fragments of 10 ms. arrival says when the fragment
// that ends at a given time gets there, or that it is lost.
func hear(s waveform.Signal, gain float64, arrival func(end time.Duration) (time.Duration, bool)) Envelope {
	m, r := newMeter(waveform.SampleRate, 1), new(ring)
	var end time.Duration
	for fragment := range slices.Chunk(floats(s, gain), waveform.SampleRate/100*sampleSize) {
		end += 10 * ms
		if at, delivered := arrival(end); delivered {
			peaks := m.measure(nil, fragment, gain)
			r.add(packet{1, at - m.pending(), peaks})
		}
	}
	return Envelope{frames: r.place()}
}

func onTime(end time.Duration) (time.Duration, bool) { return end, true }

// tally counts the levels that were given, and those more than 2 dB out.
func (t typing) tally(e Envelope) (given, wrong int, err error) {
	levels, err := e.Levels(t.presses)
	for i, level := range levels {
		if !math.IsNaN(level) {
			given++
		}
		if math.Abs(level-t.levels[i]) > 2 {
			wrong++
		}
	}
	return given, wrong, err
}

func (t typing) expect(test *testing.T, what string, e Envelope, want int) {
	test.Helper()
	if given, wrong, err := t.tally(e); given != want || wrong > 0 {
		test.Errorf("%s: %d levels, %d of them wrong (%v); want %d", what, given, wrong, err, want)
	}
}

func TestLevelsAreFoundAtEveryOffset(t *testing.T) {
	for offset := -20 * ms; offset <= 80*ms; offset += 11 * ms {
		typed := synthetic(1, offset)
		typed.expect(t, offset.String(), hear(typed.sound, 1, onTime), 10)
	}
}

func TestTheVolumeSettingAndABiasAreAllowedFor(t *testing.T) {
	typed := synthetic(2, 0)
	for _, gain := range []float64{0.05, 0.25, 4} {
		typed.expect(t, "another volume", hear(typed.sound, gain, onTime), 10)
	}
	typed.sound.Mix(0, slices.Repeat(waveform.Signal{0.05}, len(typed.sound)))
	typed.expect(t, "a bias", hear(typed.sound, 1, onTime), 10)
}

func TestLateOrLostSoundDoesNotMoveTheRest(t *testing.T) {
	typed := synthetic(3, 20*ms)
	from, to := typed.presses[3]-50*ms, typed.presses[5]+50*ms
	typed.expect(t, "a stall", hear(typed.sound, 1, func(end time.Duration) (time.Duration, bool) {
		if from < end && end < to {
			return to, true
		}
		return end, true
	}), 10)
	typed.expect(t, "batches", hear(typed.sound, 1, func(end time.Duration) (time.Duration, bool) {
		return (end + 249*ms).Truncate(250 * ms), true
	}), 10)
	typed.expect(t, "a loss", hear(typed.sound, 1, func(end time.Duration) (time.Duration, bool) {
		return end, end <= from || to <= end
	}), 7)
}

func TestClippedOrCrowdedStrokesAreMissing(t *testing.T) {
	typed := synthetic(4, 0)
	typed.sound.Mix(typed.presses[4], waveform.NewClick(6))
	typed.expect(t, "one clipped", hear(typed.sound, 1, onTime), 9)
	typed.expect(t, "clipped, then turned down", hear(typed.sound, 0.25, onTime), 9)

	typed = synthetic(4, 0)
	typed.presses[5] = typed.presses[4] + 15*ms
	typed.expect(t, "two at once", hear(typed.sound, 1, onTime), 8)
}

func TestWithoutKeysToHearThereIsOnlyAReason(t *testing.T) {
	const length = 3500 * ms
	var rhythms [][]time.Duration
	for seed := range uint64(10) {
		rhythms = append(rhythms, synthetic(seed, 0).presses)
	}
	for name, c := range map[string]struct {
		sound waveform.Signal
		want  Trouble
	}{
		"silence":   {waveform.NewWhiteNoise(length, math.Inf(-1)), ErrUnheard},
		"noise":     {waveform.NewWhiteNoise(length, -10), ErrUnheard},
		"speech":    {waveform.NewSpeech(length, -10, 1), ErrUnheard},
		"music":     {waveform.NewMusic(length, -10, 1), ErrUnheard},
		"too loud":  {synthetic(1, 0).sound.Amplify(32), ErrClipped},
		"cut short": {synthetic(1, 0).sound[:waveform.SampleRate/2], ErrNoSound},
		"nothing":   {nil, ErrNoSound},
	} {
		e := hear(c.sound, 1, onTime)
		for seed, presses := range rhythms {
			if c.want != ErrUnheard && seed != 1 {
				continue
			}
			if levels, err := e.Levels(presses); levels != nil || !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, %v; want %v", name, levels, err, c.want)
			}
		}
	}
}

// The strokes peak at -26 to -16 dB, and the other sound from well below them
// to well above.
func TestSpeechAndMusicMakeLevelsMissingRatherThanWrong(t *testing.T) {
	for name, other := range map[string]func(time.Duration, float64, uint64) waveform.Signal{"speech": waveform.NewSpeech, "music": waveform.NewMusic} {
		var presses, given, wrong int
		for seed := range uint64(4) {
			typed, loud := synthetic(seed, 20*ms), other(3500*ms, 0, seed)
			for _, level := range []float64{-45, -35, -25, -15, -5} {
				both := slices.Clone(loud).Amplify(level)
				both.Mix(0, typed.sound)
				g, w, _ := typed.tally(hear(both, 1, onTime))
				presses, given, wrong = presses+len(typed.presses), given+g, wrong+w
			}
		}
		t.Logf("synthetic %s: of %d presses, %d have a level, and %d a level more than 2 dB out", name, presses, given, wrong)
		if given < presses/5 || wrong > presses/50 {
			t.Errorf("%s: want a level for a fifth of the presses, and a wrong one for 2%% at most", name)
		}
	}
}
