package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keytempo/eval"
	"keytempo/test/typist"
)

// A demoTypist is a source of consecutive samples.
type demoTypist struct {
	nextSample func() (eval.KeyTimes, error)
	loudness   *typist.Loudness // nil for a recorded typist: no corpus has audio
}

type typists struct {
	introduction      string
	password          string
	genuine, impostor demoTypist
	isRecorded        bool
}

func newSyntheticTypists() typists {
	const password = "plum-Harbour7"
	synthetic := func(seed uint64, level float64) demoTypist {
		s := typist.NewSynthetic(seed, len(password))
		return demoTypist{func() (eval.KeyTimes, error) { return s.NextSample(), nil }, typist.NewLoudness(seed, len(password), level)}
	}
	return typists{
		introduction: "Both typists are synthetic, and so is the sound of their keys, which goes through\n" +
			"a real, private PulseAudio. For recorded people: make demo CORPUS=file.jsonl",
		password: password,
		genuine:  synthetic(1, -26),
		impostor: synthetic(2, -20),
	}
}

// minSampleCount is enough to settle a profile, with samples left for later logins.
const minSampleCount = 40

// loadRecordedTypists selects the corpus's first typist with minSampleCount samples of a phrase
// that another typist also typed, and the first such other typist as the impostor.
func loadRecordedTypists(path string) (typists, error) {
	records, err := eval.ReadCorpus(path)
	if err != nil {
		return typists{}, err
	}
	type series struct {
		typist, phrase string
		keys           int
	}
	var order []series
	samples := map[series][]eval.KeyTimes{}
	for _, r := range records {
		s := series{r.Typist, r.Phrase, len(r.Down)}
		if samples[s] == nil {
			order = append(order, s)
		}
		samples[s] = append(samples[s], r.KeyTimes)
	}
	for _, genuine := range order {
		if genuine.typist == "" || len(samples[genuine]) < minSampleCount {
			continue
		}
		i := slices.IndexFunc(order, func(s series) bool {
			return s != genuine && s.phrase == genuine.phrase && s.keys == genuine.keys
		})
		if i < 0 {
			continue
		}
		return typists{
			introduction: fmt.Sprintf("The typists are recorded people: %q owns the account, and %q is the impostor.\nSound is off: none was recorded.",
				genuine.typist, cmp.Or(order[i].typist, "unnamed")),
			// Corpora often withhold the text. Only its length matters here.
			password:   strings.Repeat("abcdefghijklmnopqrstuvwxyz", 5)[:genuine.keys],
			genuine:    newRecordedTypist(samples[genuine]),
			impostor:   newRecordedTypist(samples[order[i]]),
			isRecorded: true,
		}, nil
	}
	return typists{}, fmt.Errorf("%s: the demo needs a typist with %d samples of a phrase that someone else typed too", path, minSampleCount)
}

var errNoMoreSamples = errors.New("the corpus has no more samples of this typist")

func newRecordedTypist(samples []eval.KeyTimes) demoTypist {
	return demoTypist{nextSample: func() (next eval.KeyTimes, err error) {
		if len(samples) == 0 {
			return next, errNoMoreSamples
		}
		next, samples = samples[0], samples[1:]
		return next, nil
	}}
}
