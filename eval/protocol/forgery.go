package protocol

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"keytempo/model"
)

// ComputeMedianSample returns each key's median hold and gap in samples.
func ComputeMedianSample(samples []model.Sample) model.Sample {
	times := make([]time.Duration, len(samples))
	computeMedians := func(selectTimes func(model.Sample) []time.Duration) []time.Duration {
		medians := make([]time.Duration, len(samples[0].Holds))
		for key := range medians {
			for i, s := range samples {
				times[i] = selectTimes(s)[key]
			}
			medians[key] = computeMedian(times)
		}
		return medians
	}
	return model.Sample{
		Holds: computeMedians(func(s model.Sample) []time.Duration { return s.Holds }),
		Gaps:  computeMedians(func(s model.Sample) []time.Duration { return s.Gaps }),
	}
}

// computeMedian sorts times.
func computeMedian(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// FlattenPace returns a sample with the median hold and gap of s on every key.
func FlattenPace(s model.Sample) model.Sample {
	flatten := func(times []time.Duration) []time.Duration {
		median := computeMedian(slices.Clone(times))
		return mapTimes(times, func(int, time.Duration) time.Duration { return median })
	}
	return model.Sample{Holds: flatten(s.Holds), Gaps: flatten(s.Gaps)}
}

// AddNoise returns a copy of s with log-normal noise of the given spread on each time.
func AddNoise(s model.Sample, spread float64, random *rand.Rand) model.Sample {
	draw := func(int) float64 { return math.Exp(spread * random.NormFloat64()) }
	return ScaleTimes(s, draw, draw)
}

// ScaleTimes returns a copy of s with each key's hold and gap multiplied by its factor.
func ScaleTimes(s model.Sample, getHoldFactor, getGapFactor func(key int) float64) model.Sample {
	scale := func(times []time.Duration, getFactor func(int) float64) []time.Duration {
		return mapTimes(times, func(key int, t time.Duration) time.Duration { return time.Duration(float64(t) * getFactor(key)) })
	}
	s.Holds, s.Gaps = scale(s.Holds, getHoldFactor), scale(s.Gaps, getGapFactor)
	return s
}

// ReplaceGaps returns a copy of s in which count random gaps are gap.
func ReplaceGaps(s model.Sample, count int, gap time.Duration, random *rand.Rand) model.Sample {
	s.Gaps = slices.Clone(s.Gaps)
	for _, key := range random.Perm(len(s.Gaps))[:min(count, len(s.Gaps))] {
		s.Gaps[key] = gap
	}
	return s
}

// mapTimes returns a copy of times in which transform replaces those that are not missing.
func mapTimes(times []time.Duration, transform func(key int, t time.Duration) time.Duration) []time.Duration {
	mapped := slices.Clone(times)
	for key, t := range mapped {
		if t != model.Missing {
			mapped[key] = transform(key, t)
		}
	}
	return mapped
}
