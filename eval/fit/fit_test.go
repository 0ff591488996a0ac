package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"keytempo/eval"
	"keytempo/eval/protocol"
	"keytempo/model"
	"keytempo/model/network"
	synthetic "keytempo/test/typist"
)

// newSyntheticCorpus has 12 typists, with two rhythms each.
func newSyntheticCorpus(firstSeed uint64) *corpus {
	var records [2][]eval.Record
	for index := range uint64(24) {
		source := synthetic.NewSynthetic(firstSeed+index, 6)
		for i := range 15 {
			records[index%2] = append(records[index%2], eval.Record{Typist: strconv.FormatUint(index/2, 10), Day: i / 5, KeyTimes: source.NextSample()})
		}
	}
	return newCorpus("synthetic", records[0], records[1])
}

func trainSmallNetwork(t *testing.T, stepCount int) job {
	t.Helper()
	j := job{path: filepath.Join(t.TempDir(), "weights.bin")}
	if err := trainNetworks([]*corpus{newSyntheticCorpus(0)}, options{output: j.path, episodeCount: 60, stepCount: stepCount}, nil); err != nil {
		t.Fatal(err)
	}
	return j
}

func TestTrainedNetworkSeparatesUnseenTypists(t *testing.T) {
	n, err := trainSmallNetwork(t, 30).readNetwork()
	if err != nil {
		t.Fatal(err)
	}
	var all eval.Scores
	for _, o := range newSyntheticCorpus(100).owners {
		scores, err := o.scoreRhythms(n, 1, rand.New(rand.NewPCG(1, 1)))
		if err != nil {
			t.Fatal(err)
		}
		all.Add(scores)
	}
	if rates := all.ComputeCurve().FindByThreshold(0); !(rates.FNMR+rates.FMR < 0.25) {
		t.Errorf("at a likelihood ratio of 1: %+v, expected a sum under 0.25", rates)
	}
}

func TestTrainingIsReproducible(t *testing.T) {
	var files [2][]byte
	for i := range files {
		var err error
		if files[i], err = os.ReadFile(trainSmallNetwork(t, 3).path); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0], files[1]) {
		t.Error("two runs gave different weights")
	}
}

func TestBuildProfileEqualsLearningEachSample(t *testing.T) {
	samples := newSyntheticCorpus(0).owners[0].samples
	for _, count := range []int{7, 14} {
		learned, _ := model.NewProfile(len(samples[0].Holds))
		built, err := buildProfile(samples[:count])
		if err != nil || protocol.LearnAll(learned, samples[:count]) != nil {
			t.Fatalf("%d samples were not learned: %v", count, err)
		}
		if actual, expected := built.ScoreSample(samples[count]), learned.ScoreSample(samples[count]); actual != expected {
			t.Errorf("%d samples: got %+v, expected %+v", count, actual, expected)
		}
	}
}

func TestAblatedNetworkIgnoresRecallInputs(t *testing.T) {
	examples, err := newSyntheticCorpus(0).buildExamples(5, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	keyIndices, sampleIndices := model.ListRecallInputs()
	for _, withRecall := range []bool{false, true} {
		n, inputs, activations := trainNetwork(examples, 2, withRecall), examples[0].inputs, network.NewActivations(model.MaxKeys)
		before := n.Evaluate(inputs, activations)
		for _, i := range keyIndices {
			inputs.Keys[i]++
		}
		for _, i := range sampleIndices {
			inputs.Sample[i]++
		}
		if changed := n.Evaluate(inputs, activations) != before; changed != withRecall {
			t.Errorf("withRecall is %t, but changed is %t", withRecall, changed)
		}
	}
}
