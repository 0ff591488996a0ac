package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"keytempo/eval/keyboard"
	"keytempo/eval/parallel"
	"keytempo/eval/protocol"
	"keytempo/model"
	"keytempo/model/network"
)

const (
	// These are the most samples of each class in an episode.
	genuineCount, impostorCount = 6, 12
	// impostorOdds is the impostors' weight in the loss, relative to the genuine samples'.
	// It makes the fit most accurate at the low false match rates that the policy uses.
	impostorOdds = 4
	// joinedShare is the share of a corpus's episodes on joined phrases, if it has any.
	joinedShare = 0.12
)

// An episode is a profile's history, and samples to score against it.
type episode struct{ history, genuine, impostor []model.Sample }

// An example is one scored sample of an episode.
type example struct {
	inputs  *network.Inputs
	genuine bool
	weight  float32
}

// buildExamples returns the examples of episodeCount episodes.
func (c *corpus) buildExamples(episodeCount int, seed uint64, progress *parallel.Progress) ([]example, error) {
	// An owner with many samples gives more distinct episodes, so is drawn more often.
	var owners []owner
	for _, o := range c.owners {
		owners = append(owners, slices.Repeat([]owner{o}, 1+min(len(o.samples), 120)/10)...)
	}
	joinedOwners := c.listJoinedOwners()
	examples, err := parallel.Map(progress, "episodes of "+c.name, episodeCount, func(i int) ([]example, error) {
		r := sampler{rand.New(rand.NewPCG(seed, uint64(i)))}
		if len(joinedOwners) >= len(c.owners)/2+1 && r.drawChance(joinedShare) {
			return r.drawEpisode(drawElement(r, joinedOwners)).computeExamples()
		}
		return r.drawEpisode(drawElement(r, owners)).computeExamples()
	})
	return slices.Concat(examples...), err
}

func (r sampler) drawEpisode(o owner) episode {
	var e episode
	keyCount, hasTwoRhythms := len(o.samples[0].Holds), len(o.secondRhythm) > 0 && r.drawChance(0.4)
	if hasTwoRhythms {
		samples := slices.Concat(o.samples, o.secondRhythm)
		r.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
		e.history, e.genuine = r.splitSamples(samples, len(samples)-2-r.IntN(genuineCount), len(samples))
	} else {
		e.history, e.genuine = r.drawHistory(o.typist)
	}
	if !hasTwoRhythms && r.drawChance(0.07) {
		r.addSecondRhythm(&e, r.drawScaling(keyCount, r.drawLogUniform(0.7, 2.5)))
	}
	ownMedian := protocol.ComputeMedianSample(e.history[max(len(e.history)-10, 0):])
	for range impostorCount {
		e.impostor = append(e.impostor, r.drawImpostorSample(o, ownMedian, hasTwoRhythms))
	}
	if len(e.history) >= protocol.EnrolmentSampleCount && r.drawChance(0.12) {
		r.addLearnedImpostor(&e, r.drawImpostor(o))
	}
	r.addForgeries(&e, o.phrase)
	if r.drawChance(0.08) {
		r.switchKeyboard(&e)
	}

	augment := r.drawAugmentation(keyCount)
	// Impostors omit times more often than owners, so that an omission never pays.
	for _, class := range []struct {
		samples      []model.Sample
		omissionRate float64
	}{{e.history, 0.02}, {e.genuine, 0.05}, {e.impostor, 0.07}} {
		for i, s := range class.samples {
			if class.samples[i] = augment(s); r.drawChance(class.omissionRate) {
				class.samples[i] = r.omitTimings(class.samples[i])
			}
		}
	}
	return e
}

// drawHistory returns some of t's samples in time order, and some that follow them.
func (r sampler) drawHistory(t *typist) (history, genuine []model.Sample) {
	days, perDay := t.days, drawElement(r, []int{3, 5, 10, 10, 10, 10, 10, 50, 50})
	if r.drawChance(0.2) {
		days = days[r.IntN(len(days)):]
	}
	var samples []model.Sample
	var dayEnds []int
	fromDayStart := r.drawChance(0.6)
	for _, day := range days {
		if !fromDayStart {
			day = day[r.IntN(max(len(day)-perDay, 0)+1):]
		}
		samples = append(samples, day[:min(perDay, len(day))]...)
		dayEnds = append(dayEnds, len(samples))
	}
	if len(samples) < minOwnerSampleCount {
		samples = t.samples
	}
	count := model.MinSamplesToScore + r.IntN(min(len(samples)-minOwnerSampleCount, 250)+1)
	// Logins are hours apart, so the next day is a better model of them than the next minute.
	if i, _ := slices.BinarySearch(dayEnds, count+1); i > 0 && r.drawChance(0.6) {
		count = dayEnds[i-1]
	}
	// An owner may also return after several days.
	dayLength := max(dayEnds[0], protocol.SamplesPerDay)
	return r.splitSamples(samples, count, dayLength*drawElement(r, []int{1, 1, 1, 1, 2, 4, 6}))
}

// splitSamples returns about count samples as a history, and a few of the next horizon samples.
func (r sampler) splitSamples(samples []model.Sample, count, horizon int) (history, genuine []model.Sample) {
	count = max(count, model.MinSamplesToScore)
	later := samples[count:min(count+horizon, len(samples))]
	for _, i := range r.Perm(len(later))[:min(genuineCount, len(later))] {
		genuine = append(genuine, later[i])
	}
	return slices.Clone(samples[:count]), genuine
}

// addSecondRhythm applies change to a share of the owner's samples.
func (r sampler) addSecondRhythm(e *episode, change transform) {
	share := 0.25 + 0.25*r.Float64()
	for _, samples := range [][]model.Sample{e.history, e.genuine} {
		for i, s := range samples {
			if r.drawChance(share) {
				samples[i] = change(s)
			}
		}
	}
}

// switchKeyboard moves the scored samples to a keyboard with another key travel, which
// the history has seldom or never seen.
func (r sampler) switchKeyboard(e *episode) {
	const maxOffsetMillis, minHoldMillis = 30, 10
	effect := keyboard.NewDebounce(maxOffsetMillis*(2*r.Float64()-1), minHoldMillis)
	for _, samples := range [][]model.Sample{e.history[len(e.history)-r.IntN(3):], e.genuine, e.impostor} {
		for i, s := range samples {
			samples[i] = keyboard.Apply(s, r.Rand, effect)
		}
	}
}

// addLearnedImpostor puts a few samples of t in the history, and others among the
// impostors', so that one false match does not become a second rhythm.
func (r sampler) addLearnedImpostor(e *episode, t *typist) {
	if t.name == "" || len(t.samples) < 2*impostorCount {
		return
	}
	order := r.Perm(len(t.samples))
	for _, i := range order[:1+r.IntN(3)] {
		e.history[len(e.history)-1-r.IntN(protocol.EnrolmentSampleCount)] = t.samples[i]
	}
	for i := range impostorCount / 3 {
		e.impostor[impostorCount-1-i] = t.samples[order[len(order)-1-i]]
	}
}

func (r sampler) drawImpostor(o owner) *typist {
	for {
		if t := drawElement(r, o.phrase.typists); t != o.typist {
			return t
		}
	}
}

func (r sampler) drawImpostorSample(o owner, ownMedian model.Sample, hasTwoRhythms bool) model.Sample {
	t := r.drawImpostor(o)
	samples := t.samples
	if hasTwoRhythms && len(t.secondRhythm) > 0 && r.drawChance(0.5) {
		samples = t.secondRhythm
	} else if t.name != "" && r.drawChance(0.25) {
		samples = samples[:min(protocol.MaxAttempts, len(samples))] // without practice
	}
	s := drawElement(r, samples)
	if r.drawChance(0.1) { // an impostor whose overall tempo is the owner's
		own, other := protocol.FlattenPace(ownMedian), protocol.FlattenPace(s)
		getRatio := func(a, b []time.Duration) func(int) float64 {
			return func(int) float64 { return float64(a[0]+time.Millisecond) / float64(b[0]+time.Millisecond) }
		}
		s = protocol.ScaleTimes(s, getRatio(own.Holds, other.Holds), getRatio(own.Gaps, other.Gaps))
	}
	return s
}

// addForgeries adds impostor samples that need no knowledge of the owner.
func (r sampler) addForgeries(e *episode, p *phrase) {
	median := p.median
	if median.Holds == nil || r.drawChance(0.25) {
		median = protocol.ComputeMedianSample(e.impostor)
	}
	e.impostor = append(e.impostor, protocol.AddNoise(median, r.drawLogUniform(0.005, 0.15), r.Rand))
	other := drawElement(r, []model.Sample{median, e.impostor[0]})
	if r.drawChance(0.5) {
		other = protocol.AddNoise(protocol.FlattenPace(other), r.drawLogUniform(0.01, 0.2), r.Rand)
	} else {
		pause := time.Duration(r.drawLogUniform(0.6, 16) * float64(time.Second))
		other = protocol.ReplaceGaps(other, int(r.drawLogUniform(1, float64(len(other.Gaps)+1))), pause, r.Rand)
	}
	e.impostor = append(e.impostor, other)
}

func (e episode) computeExamples() ([]example, error) {
	profile, err := buildProfile(e.history)
	if err != nil {
		return nil, err
	}
	var examples []example
	for i, s := range slices.Concat(e.genuine, e.impostor) {
		// An episode with few genuine samples counts less, and keeps the same odds.
		genuine, weight := i < len(e.genuine), float32(1)
		if !genuine {
			weight = impostorOdds * float32(len(e.genuine)) / float32(len(e.impostor))
		}
		if inputs := profile.ComputeInputs(s); inputs != nil {
			examples = append(examples, example{inputs, genuine, weight})
		}
	}
	return examples, nil
}

// buildProfile returns the profile that learning each of history would give. It skips the
// steps before the map's last batch training, which do not affect the result.
func buildProfile(history []model.Sample) (*model.Profile, error) {
	count := len(history)
	if count > model.RetrainPeriod {
		count -= count % model.RetrainPeriod
	}
	profile, err := model.Restore(model.State{KeyCount: len(history[0].Holds), SampleCount: count, Samples: history[:count]})
	for i := count; i < len(history) && err == nil; i++ {
		err = profile.Learn(history[i])
	}
	return profile, err
}

// computeSlope returns the derivative of the example's unweighted logistic loss by its
// score. The prior odds are subtracted, so that the score is a log-likelihood ratio.
func (e *example) computeSlope(score float32) float32 {
	slope := float32(1 / (1 + impostorOdds*math.Exp(-float64(score))))
	if e.genuine {
		slope--
	}
	return slope
}
