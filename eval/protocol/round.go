package protocol

import (
	"slices"

	"keytempo/eval"
	"keytempo/model"
)

// A Round is one test of an account: more samples are learned, then some are scored.
type Round struct {
	Training          []model.Sample // in addition to earlier rounds'
	Genuine, Impostor []model.Sample
}

// Score scores the round's samples.
func (r *Round) Score(score func(model.Sample) float64) eval.Scores {
	scoreAll := func(samples []model.Sample) []float64 {
		scores := make([]float64, len(samples))
		for i, s := range samples {
			scores[i] = score(s)
		}
		return scores
	}
	return eval.Scores{Genuine: scoreAll(r.Genuine), Impostor: scoreAll(r.Impostor)}
}

// BuildBenchmarkRounds is Killourhy and Maxion's protocol: the first 200 samples are
// learned, and the last 200 are scored with the first samples of one round's impostors.
// An account with fewer than 400 samples has no round.
func (a *Account) BuildBenchmarkRounds() []Round {
	const half = 200
	if len(a.Genuine) < 2*half {
		return nil
	}
	return []Round{{a.Genuine[:half], a.Genuine[len(a.Genuine)-half:], slices.Concat(a.SelectImpostorSessions(0, false)...)}}
}

// BuildDailyRounds scores each day's samples with a profile of the earlier days.
// Impostors alternate daily between their first and their most practised samples.
func (a *Account) BuildDailyRounds() []Round {
	var rounds []Round
	var training []model.Sample
	for round, day := range a.Days {
		if rounds != nil || len(training) >= SamplesPerDay {
			rounds = append(rounds, Round{training, day, slices.Concat(a.SelectImpostorSessions(round, round%2 == 1)...)})
			training = nil
		}
		training = append(training, day...)
	}
	return rounds
}

// EarlySampleCount is how many samples the SP-SOM paper learns, and how many it tests.
const EarlySampleCount = 5

// BuildEarlyRounds learns the first EarlySampleCount samples, and scores as many more
// with impostors' first and last samples.
func (a *Account) BuildEarlyRounds() []Round {
	return []Round{{a.Genuine[:EarlySampleCount], a.Genuine[EarlySampleCount : 2*EarlySampleCount], slices.Concat(slices.Concat(a.SelectImpostorSessions(0, false), a.SelectImpostorSessions(1, true))...)}}
}

// LearnAll makes profile learn each of samples.
func LearnAll(profile *model.Profile, samples []model.Sample) error {
	for _, s := range samples {
		if err := profile.Learn(s); err != nil {
			return err
		}
	}
	return nil
}

// NewScorer returns a function that gives profile's eval.RankScore for a sample.
func NewScorer(profile *model.Profile) func(model.Sample) float64 {
	return func(s model.Sample) float64 { return eval.RankScore(profile.ScoreSample(s)) }
}
