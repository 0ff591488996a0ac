package som

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestParetoMapIsLabelledOnlyAfterTraining(t *testing.T) {
	examples := generateClusters(1, 0)
	m, err := TrainPareto(clusterShape, examples, 10)
	if err != nil {
		t.Fatal(err)
	}
	// Either modality alone would give about 40.
	if correctCount := countCorrectRecalls(m, generateClusters(2, 0)); correctCount < 64 {
		t.Errorf("recalled %d of 80 unseen examples", correctCount)
	}

	for i := range examples {
		examples[i].Category = 3
	}
	relabelled, err := TrainPareto(clusterShape, examples, 10)
	if err != nil {
		t.Fatal(err)
	}
	for u := range m.UnitCount() {
		features, _ := m.Unit(u)
		relabelledFeatures, label := relabelled.Unit(u)
		if !floats.Equal(features, relabelledFeatures) || !slices.Equal(label, []float64{0, 0, 0, 1}) {
			t.Fatalf("unit %d was %v, and with other categories is %v, labelled %v", u, features, relabelledFeatures, label)
		}
	}
}

func TestWeightedMapDependsOnItsWeights(t *testing.T) {
	correctCount := func(weights ...float64) int {
		m, err := TrainWeighted(clusterShape, weights, generateClusters(1, 0), 10)
		if err != nil {
			t.Fatal(err)
		}
		return countCorrectRecalls(m, generateClusters(2, 0))
	}
	if balanced, equal := correctCount(1000, 1), correctCount(1, 1); balanced < 76 || equal > 56 {
		t.Errorf("of 80, recalled %d with weights that balance the modalities and %d with equal ones", balanced, equal)
	}
	if _, err := TrainWeighted(clusterShape, []float64{1}, generateClusters(1, 0), 1); err == nil {
		t.Error("accepted one weight for two modalities")
	}
}
