package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"platen.dev/platen/internal/charts"
	"platen.dev/platen/internal/diag"
)

const (
	barWidth  = 24
	barPeriod = 80 * time.Millisecond
	clearLine = "\r\x1b[K"
)

func (a *app) isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && a.getenv("TERM") != "dumb"
}

// progress draws a bar on a terminal, and names downloads anywhere. It is safe
// for concurrent use.
type progress struct {
	mu          sync.Mutex
	out         io.Writer
	isTerminal  bool
	isVisible   bool
	drawnAt     time.Time
	done, total int
}

func newProgress(out io.Writer, isTerminal bool) *progress {
	return &progress{out: out, isTerminal: isTerminal}
}

// rendered moves the bar. It redraws at most once in each barPeriod.
func (p *progress) rendered(done, total int) {
	if !p.isTerminal {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// Workers report in any order, and the bar must not move backwards.
	p.done = max(p.done, done)
	p.total = total
	if time.Since(p.drawnAt) >= barPeriod {
		p.draw()
	}
}

// draw replaces the current line with the bar. The caller holds mu.
func (p *progress) draw() {
	if p.total == 0 {
		return
	}
	filled := barWidth * min(p.done, p.total) / p.total
	bar := strings.Repeat("#", filled) + strings.Repeat(" ", barWidth-filled)
	fmt.Fprintf(p.out, "%srendering [%s] %d/%d", clearLine, bar, p.done, p.total)
	p.isVisible = true
	p.drawnAt = time.Now()
}

func (p *progress) download(event charts.Event) {
	switch event.Kind {
	case charts.Started:
		p.say("fetching " + event.Subject)
	case charts.Retrying:
		p.say("fetching " + event.Subject + " again: " + event.Reason)
	}
}

// say prints a line above the bar.
func (p *progress) say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintln(p.out, diag.Printable(line))
	p.draw()
}

// stop takes the bar away, until the next render.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	p.done = 0
	p.total = 0
	p.drawnAt = time.Time{}
}

// clear erases the bar. The caller holds mu.
func (p *progress) clear() {
	if p.isVisible {
		fmt.Fprint(p.out, clearLine)
		p.isVisible = false
	}
}
