package spsom

// A confusionMatrix counts test samples by true typist (row) and predicted typist
// (column).
type confusionMatrix [typistCount][typistCount]int

func (c *confusionMatrix) add(other *confusionMatrix) {
	for i := range c {
		for j := range c[i] {
			c[i][j] += other[i][j]
		}
	}
}

// computeRates returns the fraction of typist's samples that were misclassified, and the
// fraction of the other typists' samples that were classified as typist's.
func (c *confusionMatrix) computeRates(typist int) (frr, far float64) {
	var genuineCount, others, falseAccepts int
	for i := range c {
		for j, count := range c[i] {
			switch {
			case i == typist:
				genuineCount += count
			case j == typist:
				falseAccepts += count
				fallthrough
			default:
				others += count
			}
		}
	}
	return float64(genuineCount-c[typist][typist]) / float64(genuineCount), float64(falseAccepts) / float64(others)
}

// computeMeanRates averages computeRates over the typists.
func (c *confusionMatrix) computeMeanRates() (frr, far float64) {
	for typist := range c {
		rejectRate, falseAccepts := c.computeRates(typist)
		frr, far = frr+rejectRate/typistCount, far+falseAccepts/typistCount
	}
	return frr, far
}

func (c *confusionMatrix) computeFRR() float64 {
	frr, _ := c.computeMeanRates()
	return frr
}
