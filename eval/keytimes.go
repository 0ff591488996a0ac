// Package eval runs the detector on recorded typing: it reads corpora and
// serves the replay protocol. It is never linked into the daemon.
package eval

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"keytempo/model"
)

// KeyTimes are one recorded entry of a password, in milliseconds.
type KeyTimes struct {
	Down  []Millis  `json:"down"`
	Up    []Millis  `json:"up,omitempty"`
	Enter *Millis   `json:"enter,omitempty"`
	Keys  []string  `json:"keys,omitempty"`
	Level []float64 `json:"level,omitempty"`
}

// Millis is an instant, in milliseconds from any origin.
type Millis float64

// UnmarshalJSON parses a number. encoding/json alone would decode null as zero.
func (m *Millis) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return fmt.Errorf("a time must be a number of milliseconds, not %.20s", text)
	}
	*m = Millis(value)
	return nil
}

// Since returns the duration from earlier to m, clamped to ±1 hour.
func (m Millis) Since(earlier Millis) time.Duration {
	const hour = 3_600_000
	return time.Duration(math.Round(max(-hour, min(float64(m-earlier), hour)) * float64(time.Millisecond)))
}

// Minus returns the milliseconds from earlier to m. Intervals recorded as equal compare
// equal, which floating-point subtraction does not guarantee.
func (m Millis) Minus(earlier Millis) float64 {
	return float64(m.Since(earlier)) / float64(time.Millisecond)
}

// Sample validates t and returns its holds, gaps and levels.
func (t *KeyTimes) Sample() (model.Sample, error) {
	keyCount := len(t.Down)
	if keyCount < model.MinKeys || keyCount > model.MaxKeys {
		return model.Sample{}, fmt.Errorf(`"down" has %d times; it must have %d to %d`, keyCount, model.MinKeys, model.MaxKeys)
	}
	for _, field := range []struct {
		name   string
		length int
	}{{"up", len(t.Up)}, {"keys", len(t.Keys)}, {"level", len(t.Level)}} {
		if field.length != 0 && field.length != keyCount {
			return model.Sample{}, fmt.Errorf(`%q has %d entries, but "down" has %d`, field.name, field.length, keyCount)
		}
	}

	s := model.Sample{Holds: make([]time.Duration, keyCount), Gaps: make([]time.Duration, keyCount)}
	for i, level := range t.Level {
		if level < 0 {
			return model.Sample{}, fmt.Errorf(`key %d has a negative "level"; levels are linear, not decibels`, i+1)
		}
		s.Levels = append(s.Levels, 20*math.Log10(level))
		if level == 0 {
			s.Levels[i] = math.NaN()
		}
	}
	for i, down := range t.Down {
		s.Holds[i], s.Gaps[i] = model.Missing, model.Missing
		if len(t.Up) > 0 {
			if t.Up[i] < down {
				return model.Sample{}, fmt.Errorf("key %d is released before it is pressed", i+1)
			}
			s.Holds[i] = t.Up[i].Since(down)
		}
		switch {
		case i+1 < keyCount && t.Down[i+1] < down:
			return model.Sample{}, fmt.Errorf("key %d is pressed before key %d", i+2, i+1)
		case i+1 < keyCount:
			s.Gaps[i] = t.Down[i+1].Since(down)
		case t.Enter != nil && *t.Enter < down:
			return model.Sample{}, errors.New("the press of Enter comes before the last key's")
		case t.Enter != nil:
			s.Gaps[i] = t.Enter.Since(down)
		}
	}
	return s, nil
}
