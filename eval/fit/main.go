// Fit trains the scorer's network on corpora, and measures each corpus with a network that
// was trained without it.
//
// usage: fit [-o FILE] [-held-out DIRECTORY] [-measure DIRECTORY] CORPUS...
//
// A CORPUS is a file, or FILE,FILE if the same typists have a second rhythm in the other.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"keytempo/eval/parallel"
)

type options struct {
	output, heldOutDirectory, measureDirectory string
	episodeCount, stepCount                    int
}

func main() {
	log.SetFlags(0)
	debug.SetGCPercent(15) // the examples take gigabytes, and stay live
	var o options
	flag.StringVar(&o.output, "o", "", "train on all corpora, and write the network to `FILE`")
	flag.StringVar(&o.heldOutDirectory, "held-out", "", "train without each corpus in turn, and write the networks to `DIRECTORY`")
	flag.StringVar(&o.measureDirectory, "measure", "", "measure each corpus with its held-out network in `DIRECTORY`")
	flag.IntVar(&o.episodeCount, "episodes", 50_000, "number of training episodes")
	flag.IntVar(&o.stepCount, "steps", 10_000, "number of optimiser steps for each network")
	flag.Parse()
	if err := run(flag.Args(), o, os.Stdout, parallel.NewProgress(os.Stderr, false)); err != nil {
		log.Fatal("fit: ", err)
	}
}

func run(arguments []string, o options, output io.Writer, progress *parallel.Progress) error {
	switch {
	case len(arguments) == 0 || o.output+o.heldOutDirectory+o.measureDirectory == "":
		return errors.New("expected a corpus, and one of -o, -held-out and -measure")
	case o.heldOutDirectory != "" && len(arguments) < 2:
		return errors.New("-held-out needs at least 2 corpora")
	case o.episodeCount < 1 || o.stepCount < 1:
		return fmt.Errorf("-episodes is %d and -steps is %d, expected at least 1 of each", o.episodeCount, o.stepCount)
	}
	corpora, err := parallel.Map(progress, "corpora", len(arguments), func(i int) (*corpus, error) { return readCorpus(arguments[i]) })
	if err == nil && o.output+o.heldOutDirectory != "" {
		err = trainNetworks(corpora, o, progress)
	}
	if err == nil && o.measureDirectory != "" {
		err = measureHeldOut(corpora, o.measureDirectory, output, progress)
	}
	return err
}

// A job is one network to train.
type job struct {
	path       string
	heldOut    *corpus // nil to train on all
	withRecall bool
}

func newHeldOutJob(directory string, c *corpus, withRecall bool) job {
	name := "without-" + c.name
	if !withRecall {
		name += "-and-recall"
	}
	return job{filepath.Join(directory, name+".bin"), c, withRecall}
}

func listJobs(corpora []*corpus, o options) (jobs []job) {
	if o.output != "" {
		jobs = append(jobs, job{path: o.output, withRecall: true})
	}
	if o.heldOutDirectory == "" {
		return jobs
	}
	for _, c := range corpora {
		jobs = append(jobs, newHeldOutJob(o.heldOutDirectory, c, true))
		if c.hasSecondRhythms() {
			jobs = append(jobs, newHeldOutJob(o.heldOutDirectory, c, false))
		}
	}
	return jobs
}

func trainNetworks(corpora []*corpus, o options, progress *parallel.Progress) error {
	totalWeight := 0.0
	for _, c := range corpora {
		totalWeight += c.computeWeight()
	}
	examples := make([][]example, len(corpora))
	for i, c := range corpora {
		var err error
		if examples[i], err = c.buildExamples(1+int(float64(o.episodeCount)*c.computeWeight()/totalWeight), uint64(i), progress); err != nil {
			return err
		}
		if len(examples[i]) == 0 {
			return fmt.Errorf("%s: no sample has enough timings to be scored", c.name)
		}
	}
	normaliser, jobs := normaliseExamples(examples), listJobs(corpora, o)
	_, err := parallel.Map(progress, "networks", len(jobs), func(i int) (struct{}, error) {
		j := jobs[i]
		if err := os.MkdirAll(filepath.Dir(j.path), 0o750); err != nil {
			return struct{}{}, err
		}
		training := slices.Clone(examples)
		if j.heldOut != nil {
			training[slices.Index(corpora, j.heldOut)] = nil
		}
		n := trainNetwork(slices.Concat(training...), o.stepCount, j.withRecall)
		normaliser.foldInto(n)
		return struct{}{}, os.WriteFile(j.path, n.Encode(), 0o644) //nolint:gosec // a source file
	})
	return err
}
