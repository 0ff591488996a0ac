package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// decibel is in feature units, which for loudness are log amplitude.
	decibel = math.Ln10 / 20

	// minLevelRange is the smallest human range between a sample's loudest and softest
	// strokes. A smaller one comes from a tone or a limiter.
	minLevelRange = 1.5 * decibel
	// gainChangeThreshold is the deviation of the mean level beyond which the cause is
	// assumed to be a gain change that the sound server did not report.
	gainChangeThreshold = 10 * decibel
	// sameGainProbability is the probability that a smaller deviation is due to the
	// typist.
	sameGainProbability = 0.99
	// samePatternProbability is the probability that the level pattern survives a change
	// of gain or microphone.
	samePatternProbability = 0.75
	// maxAudioLogOdds lets audio decide only scores near the threshold. Much of a
	// pattern may be due to the keyboard, and the user's sound server can forge any
	// pattern.
	maxAudioLogOdds = 3
)

// No corpus has typing sound labelled by typist, so loudness is not an input of the
// network. Its term is a likelihood ratio with these constants, chosen on key pressure.
// Spreads are in feature units.
const (
	// patternWeight converts the pattern's log-likelihood ratio, divided by the square
	// root of the key count, to log odds.
	patternWeight = 1.3
	// sharedPatternRatio is the share of the genuine pattern that is due to the password
	// and the keyboard, and so is in an impostor's pattern too.
	sharedPatternRatio = 0.3
	// impostorSpreadRatio is an impostor's spread on one key, relative to the owner's.
	impostorSpreadRatio = 1.4

	meanLevelWeight                           = 1.2
	meanLevelSpread, betweenTypistLevelSpread = 0.2, 0.6
)

// An audioModel holds the densities that a level pattern is compared under.
type audioModel struct {
	genuine, impostor density
	noise             density // stationary noise has no pattern
}

func newAudioModel(fit *genuineFit, sampleCount int) audioModel {
	prior, inflation := &kindPriors[loudness], math.Sqrt(1+1/float64(sampleCount))
	genuine := density{centre: fit.centre, spread: fit.spread, tempo: prior.tempoSpread, df: prior.df}
	m := audioModel{genuine, genuine, genuine}
	m.impostor.centre, m.impostor.spread = slices.Clone(fit.centre), slices.Clone(fit.spread)
	floats.Scale(sharedPatternRatio, m.impostor.centre)
	floats.Scale(impostorSpreadRatio/inflation, m.impostor.spread)
	m.noise.centre = make([]float64, len(fit.centre))
	return m
}

// wipe erases what m does not share with its fit.
func (m *audioModel) wipe() {
	clear(m.impostor.centre)
	clear(m.impostor.spread)
	*m = audioModel{}
}

// extractLevelPattern fills pattern with each key's level relative to the sample's mean,
// and returns that mean. All are NaN unless two thirds of the keys have a level and the
// levels span minLevelRange.
func (s Sample) extractLevelPattern(pattern []float64) float64 {
	levelCount, softest, loudest := 0, math.Inf(1), math.Inf(-1)
	for i := range pattern {
		pattern[i] = math.NaN()
		if i < len(s.Levels) && !math.IsNaN(s.Levels[i]) {
			pattern[i] = min(max(s.Levels[i], minLevel), maxLevel) * decibel
			levelCount, softest, loudest = levelCount+1, min(softest, pattern[i]), max(loudest, pattern[i])
		}
	}
	meanLevel := computeMeanIgnoringNaN(pattern)
	if 3*levelCount < 2*len(pattern) || loudest-softest < minLevelRange {
		meanLevel = math.NaN()
	}
	for i := range pattern {
		pattern[i] -= meanLevel
	}
	return meanLevel
}

// countAudioSamples returns how many retained samples have levels.
func (p *Profile) countAudioSamples() (count int) {
	for _, meanLevel := range p.meanLevels {
		if !math.IsNaN(meanLevel) {
			count++
		}
	}
	return count
}

// HasAudioFeatures reports whether enough samples have levels for audio to affect the
// score.
func (p *Profile) HasAudioFeatures() bool { return p.countAudioSamples() >= MinSamplesToScore }

// computeAudioLogOdds returns audio's term of the score. Anyone can silence a
// microphone, so missing audio gives zero. A new microphone or gain must not reject
// genuine samples, so the penalty is then bounded.
func (p *Profile) computeAudioLogOdds(source uint32) float64 {
	w := p.workspace
	if !p.HasAudioFeatures() || math.IsNaN(w.meanLevel) {
		return 0
	}
	pattern, recalled := loudness.slice(w.features), p.audio.genuine
	recalled.centre = loudness.slice(w.recalled)
	for i, centre := range p.audio.genuine.centre {
		if math.IsNaN(centre) {
			pattern[i] = math.NaN()
		}
	}
	genuine := (recalled.computeLogLikelihood(pattern) + p.audio.genuine.computeLogLikelihood(pattern)) / 2
	other := max(p.audio.impostor.computeLogLikelihood(pattern), p.audio.noise.computeLogLikelihood(pattern))
	odds := math.Exp(patternWeight * (genuine - other) / math.Sqrt(float64(p.keyCount)))

	meanLevelOdds, confidence := p.computeMeanLevelOdds(w.meanLevel, source)
	return min(math.Log(confidence*odds*meanLevelOdds+(1-confidence)*(samePatternProbability*odds+1-samePatternProbability)), maxAudioLogOdds)
}

// computeMeanLevelOdds compares meanLevel with the learned samples from the same source.
// confidence is the probability that the source's gain is unchanged.
func (p *Profile) computeMeanLevelOdds(meanLevel float64, source uint32) (odds, confidence float64) {
	const priorSampleCount, minSampleCount = 4, 3
	var count, weights, sum, squares float64
	weight, decay := 1.0, math.Exp2(-1/kindPriors[loudness].halfLife)
	for i, earlier := range slices.Backward(p.meanLevels) {
		if d := meanLevel - earlier; p.samples[i].Source == source && !math.IsNaN(d) {
			count, weights, sum, squares = count+1, weights+weight, sum+weight*d, squares+weight*d*d
			weight *= decay
		}
	}
	if count < minSampleCount {
		return 0, 0
	}
	deviation := sum / weights
	variance := (squares - deviation*sum + priorSampleCount*meanLevelSpread*meanLevelSpread) / (weights - 1 + priorSampleCount)
	variance *= 1 + 1/weights
	// The difference between two typists has twice the between-typist variance.
	impostorVariance := variance + 2*betweenTypistLevelSpread*betweenTypistLevelSpread
	likelihood := func(variance float64) float64 {
		df := kindPriors[loudness].df
		return math.Pow(1+deviation*deviation/(variance*df), -(df+1)/2) / math.Sqrt(variance)
	}
	const transitionWidth = decibel / 2
	odds = math.Pow(likelihood(variance)/likelihood(impostorVariance), meanLevelWeight)
	return odds, sameGainProbability / (1 + math.Exp((math.Abs(deviation)-gainChangeThreshold)/transitionWidth))
}
