package spsom

import (
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"keytempo/eval/report"
)

// paperRates are its SP-SOM's FRR and FAR for timing, sound and both. The first
// FAR is as printed, though it repeats the FRR and must be a misprint.
var paperRates = [3][2]float64{{0.213, 0.213}, {0.386, 0.0363}, {0.108, 0.0097}}

func (r *results) buildReport() report.Report {
	drifted, noisy := r.drift[learningRate], r.noise[learningRate]
	return report.Report{
		Notes:    r.formatNotes(),
		Tables:   []report.Table{r.buildMapTable(), r.buildTypistTable(), r.buildPassTable(), drifted.buildTable(&drift), noisy.buildTable(&noise), r.buildRateTable()},
		Findings: r.checkFindings(),
		Plots:    []report.Plot{r.buildMapPlot(), drifted.buildPlot(&drift), noisy.buildPlot(&noise)},
	}
}

func (r *results) formatNotes() []string {
	return []string{
		fmt.Sprintf("Nakakuni, Itou and Dozono's own data, key timing and typing sound, is not public. This file's %s "+
			"(%d features) and %s (%d) stand in, so compare the findings, not the figures. The samples are the first %d "+
			"typings of the first %d typists who have that many.",
			r.modalities[0], r.lengths[0], r.modalities[1], r.lengths[1], sampleCount, typistCount),
		fmt.Sprintf("Each map is a %d×%d torus, trained for %d batch cycles. It names one typist for each sample, so a "+
			"false rejection (FRR) is also a false acceptance (FAR) for one of the other %d. The paper's FAR for timing "+
			"repeats its FRR, and looks like a misprint. On one modality, a P-SOM is a conventional map.",
			side, side, cycleCount, typistCount-1),
		fmt.Sprintf("Incremental learning has a rate of %v. Drift and noise start from a map of all the samples, and are "+
			"means of %d runs. The findings take a course's last %d rounds as its end, and %.0f points of FRR as a large change.",
			learningRate, r.repeatCount, finalRoundCount, 100*margin),
	}
}

func (r *results) listInputs() []string { return []string{r.modalities[0], r.modalities[1], "both"} }

func (r *results) buildMapTable() report.Table {
	t := report.Table{
		Title:   fmt.Sprintf("%d samples learned and %[1]d tested, over %d splits", sampleCount/2, len(r.splits)),
		Columns: report.NewColumns(report.Percent, "FRR", "FAR", "paper FRR", "paper FAR"),
	}
	add := func(label string, c *confusionMatrix, paper ...float64) {
		frr, far := c.computeMeanRates()
		t.Add(label, append([]float64{frr, far}, paper...)...)
	}
	for i, w := range weightings {
		add(fmt.Sprintf("weighted SOM, %s %v : %s %v", r.modalities[0], w[0], r.modalities[1], w[1]), &r.weighted[i])
	}
	for i, input := range r.listInputs() {
		add("P-SOM, "+input, &r.pSOM[i])
	}
	for i, input := range r.listInputs() {
		add("SP-SOM, "+input, &r.spSOM[i], paperRates[i][:]...)
	}
	return t
}

func (r *results) buildTypistTable() report.Table {
	t := report.Table{Title: "SP-SOM by typist, numbered as on the map"}
	for _, input := range r.listInputs() {
		t.Columns = append(t.Columns, report.NewColumns(report.Percent, input+" FRR", "FAR")...)
	}
	for typist, name := range r.names {
		var figures []float64
		for i := range r.spSOM {
			frr, far := r.spSOM[i].computeRates(typist)
			figures = append(figures, frr, far)
		}
		t.Add(fmt.Sprintf("%2d %.20q", typist+1, name), figures...) // quoted, since a terminal acts on some bytes
	}
	return t
}

func (r *results) buildPassTable() report.Table {
	t := report.Table{
		Title:   "SP-SOM learning each sample after testing it; later passes retest those samples",
		Columns: report.NewColumns(report.Percent, "FRR", "FAR"),
	}
	frr, far := r.spSOM[2].computeMeanRates()
	t.Add(noLearning.String(), frr, far)
	for pass := range r.incremental {
		frr, far = r.incremental[pass].computeMeanRates()
		t.Add(fmt.Sprintf("pass %d", pass+1), frr, far)
	}
	return t
}

func (c *frrSeries) buildTable(perturb *perturbation) report.Table {
	t := report.Table{Title: perturb.title + " (FRR)"}
	reportedRounds := []int{1, 5, 10, 15, roundCount}
	for _, round := range reportedRounds {
		t.Columns = append(t.Columns, report.Column{Name: fmt.Sprintf("round %d", round), Unit: report.Percent})
	}
	for l := range learningModeCount {
		var figures []float64
		for _, round := range reportedRounds {
			figures = append(figures, c[l][round-1])
		}
		t.Add(l.String(), figures...)
	}
	return t
}

func (r *results) buildRateTable() report.Table {
	t := report.Table{
		Title:   "Supervised learning at other rates, since the paper gives none (FRR at the end)",
		Columns: report.NewColumns(report.Percent, drift.name, noise.name),
	}
	t.Add(noLearning.String(), r.drift[learningRate].computeFinalRate(noLearning), r.noise[learningRate].computeFinalRate(noLearning))
	for _, rate := range r.rates {
		t.Add(fmt.Sprintf("rate %v", rate), r.drift[rate].computeFinalRate(supervised), r.noise[rate].computeFinalRate(supervised))
	}
	return t
}

func (c *frrSeries) buildPlot(perturb *perturbation) report.Plot {
	var series []report.Series
	for l := range learningModeCount {
		series = append(series, report.Series{Name: l.String(), X: floats.Span(make([]float64, roundCount), 1, roundCount), Y: c[l][:]})
	}
	return report.NewRatePlot(perturb.name, perturb.title, "Round", "Owners refused (FRR)", series...)
}

// buildMapPlot labels each unit with the largest entry of its category vector.
func (r *results) buildMapPlot() report.Plot {
	cells, numbers := make([]int, r.fullMap.UnitCount()), make([]string, typistCount)
	for u := range cells {
		_, categories := r.fullMap.Unit(u)
		cells[u] = floats.MaxIdx(categories)
	}
	for t := range numbers {
		numbers[t] = strconv.Itoa(t + 1)
	}
	title := fmt.Sprintf("SP-SOM of %s and %s, labelled by typist (opposite edges meet)", r.modalities[0], r.modalities[1])
	return report.NewGridPlot("map", title, side, cells, numbers)
}
