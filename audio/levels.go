package audio

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// A stroke is loudest 13 ms before its timestamp to 62 ms after, depending
	// on the keyboard and the microphone. A server's buffers add a little.
	minOffset, maxOffset = -36 * time.Millisecond, 92 * time.Millisecond
	// reach is how far one stroke's peak lies from the set-up's offset.
	reach = 24 * time.Millisecond
	// Keys that are closer than this make one sound.
	minGap = 32 * time.Millisecond

	// A lull is as long as the period of a deep voice or of mains hum, so that
	// it cannot fall between their pulses. One is sought on each side of a stroke.
	lull                  = 20 * time.Millisecond
	lullBefore, lullAfter = 100 * time.Millisecond, 130 * time.Millisecond
)

// Margins, in dB above the background.
const (
	// A soft stroke on a laptop's microphone is no further above its hiss.
	overHiss = 6
	// Any other sound must be a fifth of the peak, to move it by less than 2 dB.
	overSound = 14
	// Nor is it a keyboard that is heard, unless the typical stroke is this far up.
	typicalMargin = 11
)

// A stroke is what was heard around one press.
type stroke struct {
	recorded         bool
	peak, background peak
}

func (s stroke) margin() float64 { return s.peak.decibels() - s.background.decibels() }

// Levels returns the peak of each press, in dB relative to full scale with the
// microphone's volume at 100%. Presses are in order, on CLOCK_BOOTTIME. A level
// that cannot be trusted is NaN. If over a third are, there is only a Trouble.
func (e Envelope) Levels(presses []time.Duration) ([]float64, error) {
	if len(presses) == 0 {
		return nil, ErrUnheard
	}
	strokes := e.strokes(presses, e.offset(presses))
	defer clear(strokes)
	hiss := e.hiss(presses[0]+minOffset-lullBefore, presses[len(presses)-1]+maxOffset+lullAfter)

	levels := make([]float64, len(strokes))
	var unrecorded, tooLoud, heard, distinct int
	for i, s := range strokes {
		levels[i] = math.NaN()
		needed := float64(overHiss)
		if s.background.decibels() > hiss.decibels()+overHiss {
			needed = overSound
		}
		switch {
		case !s.recorded:
			unrecorded++
		case s.peak == clipped:
			tooLoud++
		case s.margin() >= needed && !crowded(presses, i):
			levels[i] = s.peak.decibels()
			heard++
			if s.margin() >= typicalMargin {
				distinct++
			}
		}
	}
	// With fewer, the offset may have been fitted to some other sound.
	if 2*distinct > len(levels) && 3*heard >= 2*len(levels) {
		return levels, nil
	}
	clear(levels)
	switch unheard := len(levels) - heard - unrecorded - tooLoud; {
	case unrecorded > max(tooLoud, unheard):
		return nil, cmp.Or(e.Trouble, error(ErrNoSound))
	case tooLoud > unheard:
		return nil, ErrClipped
	}
	return nil, ErrUnheard
}

// offset finds how long after their presses strokes are loudest on average.
// Releases and other sounds are not in step with the presses, and average out.
func (e Envelope) offset(presses []time.Duration) time.Duration {
	best, bestMean := time.Duration(0), 0.0
	for offset := minOffset; offset <= maxOffset; offset += frameLength {
		var sum, count float64
		for _, press := range presses {
			if p, recorded := e.loudest(press+offset-frameLength, press+offset+frameLength); recorded {
				sum, count = sum+float64(p), count+1
			}
		}
		if mean := sum / count; mean > bestMean { // false for NaN
			best, bestMean = offset, mean
		}
	}
	return best
}

func (e Envelope) strokes(presses []time.Duration, offset time.Duration) []stroke {
	strokes := make([]stroke, len(presses))
	for i, press := range presses {
		before, after := reach, reach
		if i > 0 {
			before = min(before, (press-presses[i-1])/2)
		}
		if i+1 < len(presses) {
			after = min(after, (presses[i+1]-press)/2)
		}
		s, at := &strokes[i], press+offset
		s.peak, s.recorded = e.loudest(at-before, at+after)
		// A stroke rises and dies away. A syllable or a note fills one side at least.
		earlier, began := e.quietest(at-lullBefore, at)
		later, _ := e.quietest(at, at+lullAfter)
		s.background, s.recorded = max(earlier, later), s.recorded && began
	}
	return strokes
}

func crowded(presses []time.Duration, i int) bool {
	return i > 0 && presses[i]-presses[i-1] < minGap || i+1 < len(presses) && presses[i+1]-presses[i] < minGap
}

// quietest returns the peak of the quietest lull between two times.
func (e Envelope) quietest(from, to time.Duration) (quietest peak, found bool) {
	for ; from+lull <= to; from += frameLength {
		if p, recorded := e.loudest(from, from+lull); recorded && (!found || p < quietest) {
			quietest, found = p, true
		}
	}
	return quietest, found
}

// hiss is the level of the quietest tenth of the time.
func (e Envelope) hiss(from, to time.Duration) peak {
	var peaks []peak
	for from = max(from, to-ringFrames*frameLength); from < to; from += lull {
		if p, recorded := e.loudest(from, from+lull); recorded {
			peaks = append(peaks, p)
		}
	}
	if peaks == nil {
		return 0
	}
	slices.Sort(peaks)
	return peaks[len(peaks)/10]
}
