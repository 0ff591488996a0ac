package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"keytempo/eval"
	"keytempo/eval/protocol"
	"keytempo/model"
)

// minOwnerSampleCount gives an episode a history and two genuine samples.
const minOwnerSampleCount = model.MinSamplesToScore + 2

// A corpus is one argument: a file, or two files of the same typists with a different
// way of typing in each.
type corpus struct {
	name    string
	records []eval.Record // of the first file
	owners  []owner
}

// A phrase is everybody's samples of one text.
type phrase struct {
	typists []*typist
	median  model.Sample // of the typists' medians
}

// A typist is one person's samples of a phrase.
type typist struct {
	name         string // empty for the unnamed impostors, who form one typist
	days         [][]model.Sample
	samples      []model.Sample
	secondRhythm []model.Sample // from the second file
}

// An owner is a typist with enough samples for a profile, and with impostors.
type owner struct {
	*typist
	phrase *phrase
}

func readCorpus(argument string) (*corpus, error) {
	path, secondPath, hasSecond := strings.Cut(argument, ",")
	records, err := eval.ReadCorpus(path)
	var secondRecords []eval.Record
	if err == nil && hasSecond {
		secondRecords, err = eval.ReadCorpus(secondPath)
	}
	if err != nil {
		return nil, err
	}
	c := newCorpus(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), records, secondRecords)
	if len(c.owners) == 0 {
		return nil, fmt.Errorf("%s: no typist has %d samples of a phrase that someone else typed", path, minOwnerSampleCount)
	}
	return c, nil
}

func newCorpus(name string, records, secondRecords []eval.Record) *corpus {
	type account struct {
		typist string
		text   eval.Text
	}
	secondRhythms := map[account][]model.Sample{}
	for _, r := range secondRecords {
		a := account{r.Typist, r.Text()}
		secondRhythms[a] = append(secondRhythms[a], extractTiming(&r))
	}
	c := &corpus{name: name, records: records}
	for _, typed := range protocol.GroupBy(records, (*eval.Record).Text) {
		var typists []*typist
		for _, own := range protocol.GroupBy(typed, func(r *eval.Record) string { return r.Typist }) {
			t := &typist{name: own[0].Typist, secondRhythm: secondRhythms[account{own[0].Typist, own[0].Text()}]}
			for _, day := range protocol.GroupBy(own, func(r *eval.Record) int { return r.Day }) {
				start := len(t.samples)
				for i := range day {
					t.samples = append(t.samples, extractTiming(&day[i]))
				}
				t.days = append(t.days, t.samples[start:])
			}
			typists = append(typists, t)
		}
		c.owners = append(c.owners, listOwners(typists)...)
	}
	return c
}

func extractTiming(r *eval.Record) model.Sample {
	s, _ := r.Sample() // ReadCorpus validated it
	s.Levels = nil
	return s
}

// listOwners forms a phrase of typists, and returns those who can be its owners.
func listOwners(typists []*typist) (owners []owner) {
	p, medians := &phrase{typists: typists}, make([]model.Sample, len(typists))
	for i, t := range typists {
		if t.name != "" && len(t.samples) >= minOwnerSampleCount && len(typists) > 1 {
			owners = append(owners, owner{t, p})
		}
		medians[i] = protocol.ComputeMedianSample(t.samples)
	}
	// The median of a few typists would reveal the owner's times.
	const minTypistCount = 10
	if len(typists) >= minTypistCount {
		p.median = protocol.ComputeMedianSample(medians)
	}
	return owners
}

// listJoinedOwners returns the owners of long phrases, each made of two consecutive
// phrases that the same people typed.
func (c *corpus) listJoinedOwners() (owners []owner) {
	var phrases []*phrase
	for _, o := range c.owners {
		phrases = append(phrases, o.phrase)
	}
	phrases = slices.Compact(phrases)
	for i := 1; i < len(phrases); i++ {
		var typists []*typist
		for _, first := range phrases[i-1].typists {
			if j := slices.IndexFunc(phrases[i].typists, func(t *typist) bool { return t.name == first.name }); j >= 0 && first.name != "" {
				samples := joinSamples(first.samples, phrases[i].typists[j].samples)
				typists = append(typists, &typist{name: first.name, days: [][]model.Sample{samples}, samples: samples})
			}
		}
		owners = append(owners, listOwners(typists)...)
	}
	return owners
}

func joinSamples(first, second []model.Sample) []model.Sample {
	joined := make([]model.Sample, min(len(first), len(second)))
	for i := range joined {
		a, b := first[i], second[i]
		keyCount := len(a.Gaps) - 1 // the gap after a's last key is unknown, so that key is dropped
		holds, gaps := slices.Concat(a.Holds[:keyCount], b.Holds), slices.Concat(a.Gaps[:keyCount], b.Gaps)
		joined[i] = model.Sample{Holds: holds[:min(len(holds), model.MaxKeys)], Gaps: gaps[:min(len(gaps), model.MaxKeys)]}
	}
	return joined
}

// computeWeight returns the corpus's relative share of the episodes. It grows as the square
// root of the size, so that no corpus dominates.
func (c *corpus) computeWeight() float64 {
	sampleCount := 0
	for _, o := range c.owners {
		sampleCount += len(o.samples)
	}
	return math.Sqrt(float64(sampleCount))
}
