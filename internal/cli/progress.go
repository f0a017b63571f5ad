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
	drawn       time.Time
	done, total int
}

func newProgress(out io.Writer, isTerminal bool) *progress {
	return &progress{out: out, isTerminal: isTerminal}
}

func (p *progress) rendered(done, total int) {
	if !p.isTerminal {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done, p.total = max(p.done, done), total; time.Since(p.drawn) >= barPeriod {
		p.draw()
	}
}

func (p *progress) draw() {
	if p.total == 0 {
		return
	}
	filled := barWidth * min(p.done, p.total) / p.total
	fmt.Fprintf(p.out, "%srendering [%s%s] %d/%d", clearLine, strings.Repeat("#", filled), strings.Repeat(" ", barWidth-filled), p.done, p.total)
	p.isVisible, p.drawn = true, time.Now()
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
	p.done, p.total, p.drawn = 0, 0, time.Time{}
}

func (p *progress) clear() {
	if p.isVisible {
		fmt.Fprint(p.out, clearLine)
		p.isVisible = false
	}
}
