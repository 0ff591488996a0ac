package audio

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"
)

// ringFrames is about 33 s, more than any password takes.
const ringFrames = 8192

type frame struct {
	end  time.Duration
	peak peak
}

// A ring is the latest frames from one microphone. Until they are placed, a
// frame's end is only when it had arrived by.
type ring struct {
	frames [ringFrames]frame
	count  uint64
	source uint32
}

func (r *ring) add(p packet) {
	// Levels from two microphones cannot be compared.
	if p.source != r.source {
		r.count, r.source = 0, p.source
	}
	for _, b := range p.peaks {
		r.frames[r.count%ringFrames] = frame{p.by, peak(b)}
		r.count++
	}
}

func (r *ring) wipe() { *r = ring{} }

// place puts the frames on the clock. The protocol has no timestamps, but sound
// can only be late: a frame ended no later than it arrived, and no later than
// its successor began. So each prompt delivery corrects all the late ones
// before it, and sound that the server lost leaves a hole in the right place.
func (r *ring) place() []frame {
	frames := make([]frame, min(r.count, ringFrames))
	for i, n := len(frames)-1, r.count; i >= 0; i, n = i-1, n-1 {
		frames[i] = r.frames[(n-1)%ringFrames]
		if i+1 < len(frames) {
			frames[i].end = min(frames[i].end, frames[i+1].end-frameLength)
		}
	}
	return frames
}

// An Envelope is how loud a microphone was through one recording. It tells
// when keys were struck, so it must be wiped.
type Envelope struct {
	// Source identifies the microphone and its port. It is zero without one.
	Source uint32
	// Trouble is why the recording ended early or never began, or nil.
	Trouble error

	frames []frame // in time order
}

// Format prints nothing of the envelope.
func (Envelope) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[envelope]") }

// Wipe erases the envelope.
func (e Envelope) Wipe() { clear(e.frames) }

// loudest returns the highest peak of the frames that are centred between two
// times, and whether nearly all of that stretch was recorded.
func (e Envelope) loudest(from, to time.Duration) (p peak, recorded bool) {
	from, to = from+frameLength/2, to+frameLength/2
	first, _ := slices.BinarySearchFunc(e.frames, from, func(f frame, t time.Duration) int { return cmp.Compare(f.end, t) })
	var covered time.Duration
	for _, f := range e.frames[first:] {
		if f.end >= to {
			break
		}
		p, covered = max(p, f.peak), covered+frameLength
	}
	return p, covered > 0 && covered >= to-from-frameLength
}
