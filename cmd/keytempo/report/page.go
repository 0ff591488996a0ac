package report

import (
	"html/template"
	"io"
)

// WritePage writes one HTML page with no external resources or scripts.
func (r Report) WritePage(w io.Writer) error {
	page, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Report
		Chart    *chart
		MinScore float64
	}{r, newChart(r), minPlottedScore})
}

const pageText = `<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>keytempo: {{.User}}</title>
<style>
:root { color-scheme: light dark; --match: #2a7fc1; --mismatch: #d9590b; --faint: #8884 }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 900px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.6em; margin-bottom: 0 } h1 small { font-weight: normal; opacity: .7 }
h2 { font-size: 1.15em; margin: 1.4em 0 .4em }
figure { margin: 0; overflow-x: auto } figcaption, footer { font-size: .875em }
svg { min-width: 600px; font-size: 13px; fill: currentColor } line { stroke: var(--faint) }
.threshold { stroke: currentColor; stroke-dasharray: 6 4 }
.match { color: var(--match) } .mismatch { color: var(--mismatch) } .learning { color: #888 }
circle.learning { fill: none; stroke: currentColor } path { stroke: currentColor; stroke-width: 2 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em 0 .25em 2em; text-align: right; border-bottom: 1px solid var(--faint) }
tr > :first-child { padding-left: 0; text-align: left } footer { margin-top: 1.5em; opacity: .7 }
</style>
<h1>{{.User}} <small>{{.State}}</small></h1>
<p>{{.FormatSummary}}</p>
{{with .Chart}}{{$c := .}}
<h2>Scores over time</h2>
<figure>
<svg viewBox="0 0 900 330" role="img" aria-label="Each attempt's score over time, against the threshold">
{{range .Scores}}<line x1="{{$c.Left}}" x2="{{$c.Right}}" y1="{{.Position}}" y2="{{.Position}}"/><text x="{{$c.Left}}" y="{{.Position}}" dx="-8" dy="4" text-anchor="end">{{.Label}}</text>
{{end}}{{range .Times}}<line x1="{{.Position}}" x2="{{.Position}}" y1="{{$c.Top}}" y2="{{$c.Bottom}}"/><text x="{{.Position}}" y="{{$c.Bottom}}" dy="20" text-anchor="middle">{{.Label}}</text>
{{end}}<line class="threshold" x1="{{.Left}}" x2="{{.Right}}" y1="{{.Threshold}}" y2="{{.Threshold}}"/>
{{range .Points}}{{if eq .Kind "mismatch"}}<path class="mismatch" d="M{{.X}} {{.Y}}m-4 -4l8 8m0 -8l-8 8"><title>{{.Legend}}</title></path>
{{else}}<circle class="{{.Kind}}" cx="{{.X}}" cy="{{.Y}}" r="3.5"><title>{{.Legend}}</title></circle>
{{end}}{{end}}</svg>
<figcaption><span class="match">●</span> match &emsp; <span class="mismatch">✕</span> mismatch &emsp; <span class="learning">○</span> before the rhythm settled &emsp; ╌ threshold, {{$.Threshold}}<br>
A score is the log of the odds that the owner typed it. Scores below {{$.MinScore}} are drawn at {{$.MinScore}}.</figcaption>
</figure>
{{end}}{{with .Services}}
<h2>By service</h2>
<table>
<tr><th>Service<th>Passed<th>Refused<th>No evidence
{{range .}}<tr><td>{{.Service}}<td>{{.Accepted}}<td>{{.Rejected}}<td>{{.NoEvidence}}
{{end}}</table>
{{end}}{{with .UnscoredServices}}
<h2>Tried without keystrokes in the last month</h2>
<p>These would need a recovery code, unless listed in <code>exempt_services</code>:
{{range $i, $service := .}}{{if $i}}, {{end}}<code>{{$service}}</code>{{end}}</p>
{{end}}
<footer>keytempo cannot tell the owner's misses from an impostor's. Keep this page private: scores would help an impostor practise.</footer>
</html>
`
