package report

import (
	"fmt"
	"math"
	"time"

	"keytempo/daemon/api"
	"keytempo/daemon/policy"
	"keytempo/eval/axis"
)

// The plot area within the SVG, whose size is set in page.go.
const (
	left, right = 50.0, 880.0
	top, bottom = 14.0, 300.0
	// minPlottedScore keeps one outlier from compressing the other scores. Lower scores
	// are clamped to it.
	minPlottedScore = -20.0
)

type chart struct {
	Left, Right, Top, Bottom, Threshold float64
	Points                              []point
	Scores, Times                       []tick
}

type point struct {
	X, Y         float64
	Kind, Legend string
}

type tick struct {
	Position float64
	Label    string
}

// newScale returns a linear map from [from, to] to [start, end], rounded to 0.1 pixel.
func newScale(from, to, start, end float64) func(float64) float64 {
	return func(v float64) float64 { return math.Round(10*(start+(v-from)/(to-from)*(end-start))) / 10 }
}

// newChart returns nil if there is no score to draw.
func newChart(r Report) *chart {
	low, high, first, last := r.Threshold, r.Threshold, math.Inf(1), math.Inf(-1)
	for _, s := range r.Scores {
		if s.Verdict != policy.NoEvidence.String() {
			low, high = min(low, max(s.Score, minPlottedScore)), max(high, s.Score)
			first, last = min(first, float64(s.Time)), max(last, float64(s.Time))
		}
	}
	if first > last {
		return nil
	}
	margin := max((last-first)/50, 60)
	first, last, low, high = first-margin, last+margin, low-1, high+1
	x, y := newScale(first, last, left, right), newScale(low, high, bottom, top)

	c := &chart{Left: left, Right: right, Top: top, Bottom: bottom, Threshold: y(r.Threshold)}
	for _, s := range r.Scores {
		if s.Verdict == policy.NoEvidence.String() {
			continue
		}
		kind := s.Verdict
		if !s.Settled {
			kind = "learning"
		}
		legend := fmt.Sprintf("%s, %s: %.2f, %s", time.Unix(s.Time, 0).Format(api.TimeFormat), s.Service, s.Score, s.Verdict)
		c.Points = append(c.Points, point{x(float64(s.Time)), y(max(s.Score, minPlottedScore)), kind, legend})
	}
	for _, score := range axis.ComputeTicks(low, high, 1) {
		c.Scores = append(c.Scores, tick{y(score), fmt.Sprintf("%.0f", score)})
	}
	const timeTickCount, day = 5, 24 * 60 * 60
	layout := time.DateOnly
	if last-first < timeTickCount*day {
		layout = api.TimeFormat
	}
	for i := range timeTickCount {
		at := first + (float64(i)+0.5)/timeTickCount*(last-first)
		c.Times = append(c.Times, tick{x(at), time.Unix(int64(at), 0).Format(layout)})
	}
	return c
}
