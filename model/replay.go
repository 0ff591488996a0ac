package model

import (
	"slices"
	"time"
)

// IsMachineTyped reports a constant pace, or one faster than a person's. A password
// manager or token produces these, whoever operates it.
func (s Sample) IsMachineTyped() bool {
	const minHumanGap, jitter = 20 * time.Millisecond, 2 * time.Millisecond
	// analyse returns the median of times, and whether three quarters of them are within
	// jitter of it.
	analyse := func(times []time.Duration) (median time.Duration, constant bool) {
		var buffer [MaxKeys]time.Duration
		defer clear(buffer[:])
		times = slices.DeleteFunc(append(buffer[:0], times...), func(t time.Duration) bool { return t < 0 })
		if len(times) < MinKeys-1 {
			return time.Hour, false
		}
		slices.Sort(times)
		median, nearCount := times[len(times)/2], 0
		for _, t := range times {
			if (t - median).Abs() <= jitter {
				nearCount++
			}
		}
		return median, 4*nearCount >= 3*len(times)
	}
	gap, constantGaps := analyse(s.Gaps[:max(len(s.Gaps)-1, 0)]) // a person may press Enter
	_, constantHolds := analyse(s.Holds)
	return gap < minHumanGap || constantGaps && constantHolds
}

const (
	// fingerprintKeyCount is enough keys to identify a sample.
	fingerprintKeyCount = 12
	// maxFingerprints covers ten days of logins at the maximum update rate.
	maxFingerprints = 200
)

// A replayFingerprint is the first holds and gaps of an accepted sample, in ticks.
type replayFingerprint [2 * fingerprintKeyCount]uint16

func (s Sample) computeFingerprint() (t replayFingerprint) {
	for i := range fingerprintKeyCount {
		t[2*i], t[2*i+1] = missingTicks, missingTicks
		if i < min(len(s.Holds), len(s.Gaps)) {
			t[2*i], t[2*i+1] = toTicks(s.Holds[i]), toTicks(s.Gaps[i])
		}
	}
	return t
}

func (t *replayFingerprint) toSample(keyCount int) Sample {
	keyCount = min(keyCount, fingerprintKeyCount)
	s := Sample{Holds: make([]time.Duration, keyCount), Gaps: make([]time.Duration, keyCount)}
	for i := range keyCount {
		s.Holds[i], s.Gaps[i] = fromTicks(t[2*i]), fromTicks(t[2*i+1])
	}
	return s
}

// matches reports a closer similarity than a person can produce. It requires
// minTimingCount timings: with fewer, a slowly scanned keyboard would match by chance.
//
//go:norace
func (t *replayFingerprint) matches(other *replayFingerprint) bool {
	const minTimingCount, maxMeanDistance = 12, int(2 * time.Millisecond / tick)
	timingCount, distance := 0, 0
	for i := range t {
		if t[i] != missingTicks && other[i] != missingTicks {
			timingCount, distance = timingCount+1, distance+int(max(t[i], other[i])-min(t[i], other[i]))
		}
		if distance > len(t)*maxMeanDistance {
			return false
		}
	}
	return timingCount >= minTimingCount && distance <= timingCount*maxMeanDistance
}

// RecordReplayFingerprint makes ScoreSample report later copies of s as Replayed. Call
// it for an accepted sample that is not learned; Learn calls it for the others.
func (p *Profile) RecordReplayFingerprint(s Sample) {
	if len(p.fingerprints) == maxFingerprints {
		p.fingerprints = slices.Delete(p.fingerprints, 0, 1)
	}
	p.fingerprints = append(p.fingerprints, s.computeFingerprint())
}

func (p *Profile) isReplay(s Sample) bool {
	t := s.computeFingerprint()
	defer clear(t[:])
	for i := range p.fingerprints {
		if t.matches(&p.fingerprints[i]) {
			return true
		}
	}
	return false
}
