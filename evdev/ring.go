package evdev

import "time"

const (
	// ringSize has room for the longest password with Shift on every key, a
	// recovery code, and corrections.
	ringSize = 512
	// StrokeTTL is long enough to type a password and copy a code from paper.
	StrokeTTL = time.Minute
)

// A Mark is a place in the order in which strokes were read.
type Mark uint64

// A ring holds the strokes from first up to, but not including, next.
type ring struct {
	strokes     [ringSize]Stroke
	first, next Mark
}

func (r *ring) at(m Mark) *Stroke { return &r.strokes[m%ringSize] }

func (r *ring) add(s Stroke) {
	if r.next-r.first == ringSize {
		r.first++
	}
	*r.at(r.next) = s
	r.next++
}

// held returns the stroke of a key that is down on that device, if any.
func (r *ring) held(device int, key Key) *Stroke {
	for m := r.next; m > r.first; m-- {
		s := r.at(m - 1)
		if s.device != device {
			continue
		}
		// Across a loss, a release may belong to a press that was never seen.
		if s.Lost || s.Key == key && s.Up != 0 {
			return nil
		}
		if s.Key == key {
			return s
		}
	}
	return nil
}

// holdsAny reports whether the device has a key down.
func (r *ring) holdsAny(device int) bool {
	for m := r.first; m < r.next; m++ {
		if s := r.at(m); s.device == device && !s.Lost && s.Up == 0 {
			return true
		}
	}
	return false
}

func (r *ring) forget(before Mark) {
	for ; r.first < min(before, r.next); r.first++ {
		*r.at(r.first) = Stroke{}
	}
}

// expire wipes what is too old, and returns how long until more will be.
func (r *ring) expire(now time.Duration) (next time.Duration, pending bool) {
	for r.first < r.next {
		if left := r.at(r.first).Down + StrokeTTL - now; left > 0 {
			return min(left, StrokeTTL), true
		}
		r.forget(r.first + 1)
	}
	return 0, false
}
