package parallel

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	redrawPeriod = 100 * time.Millisecond
	logPeriod    = 10 * time.Second // shows liveness without flooding a log
	eraseLine    = "\r\x1b[K"
)

// A Progress reports the completed jobs of one Map at a time. A nil Progress reports
// nothing.
type Progress struct {
	output   io.Writer
	terminal bool

	mu          sync.Mutex
	stage       string
	done, total int
	lastShownAt time.Time
}

// NewProgress redraws one line if terminal is true, and otherwise appends a line every
// logPeriod.
func NewProgress(output io.Writer, terminal bool) *Progress {
	return &Progress{output: output, terminal: terminal}
}

func (p *Progress) begin(stage string, total int) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stage, p.done, p.total = stage, 0, total
	p.show()
}

func (p *Progress) step() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if since := time.Since(p.lastShownAt); since >= logPeriod || p.terminal && since >= redrawPeriod {
		p.show()
	}
}

func (p *Progress) end() {
	if p != nil && p.terminal {
		p.write(eraseLine)
	}
}

func (p *Progress) show() {
	p.lastShownAt = time.Now()
	text := fmt.Sprintf("%s: %d of %d", p.stage, p.done, p.total)
	if p.terminal {
		p.write(eraseLine + text)
	} else {
		p.write(text + "\n")
	}
}

// write ignores errors: a failed progress display must not stop the jobs.
func (p *Progress) write(text string) { _, _ = io.WriteString(p.output, text) }
