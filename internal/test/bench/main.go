//go:build unix

// Command bench measures platen beside `helm template` and `cue export`. It is
// what `make bench` runs.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"
)

// bench holds the programs under test and the folder for their workloads.
type bench struct {
	platen, helm, cue string
	charts, dir       string
	workloads         string
	runs, projects    int
}

func main() {
	var b bench
	flag.StringVar(&b.platen, "platen", "platen", "the platen `binary`")
	flag.StringVar(&b.helm, "helm", "helm", "the helm `binary`")
	flag.StringVar(&b.cue, "cue", "cue", "the cue `binary`")
	flag.StringVar(&b.charts, "charts", "", "a `folder` of charts (default: generated ones)")
	flag.StringVar(&b.dir, "keep", "", "generate the workloads in this `folder`, and leave them there")
	flag.StringVar(&b.workloads, "workloads", "releases,projects,waves,teams,base,publish", "the `names` of the workloads to run")
	flag.IntVar(&b.runs, "runs", 5, "runs of each program")
	flag.IntVar(&b.projects, "projects", 1000, "projects in the small workload; the large one has ten times as many")
	flag.Parse()
	if err := b.run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func (b bench) run() error {
	if b.dir == "" {
		dir, err := os.MkdirTemp("", "platen-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		b.dir = dir
	}
	var rows []row
	for _, name := range strings.Split(b.workloads, ",") {
		measured, err := b.rowsOf(name)
		if err != nil {
			return err
		}
		rows = append(rows, measured...)
	}
	fmt.Printf("Medians of %d runs in turn, on %d cores (%s/%s).\n\n", b.runs, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tPLATEN\tCPU\tPEAK\tBASELINE\tTIME\tCPU\tPEAK\tRATIO\tOF CPU")
	for _, r := range rows {
		ours, theirs := r.platen.median(), r.baseline.median()
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.work, r.platen, r.baselineName, r.baseline, ratio(ours.wall, theirs.wall), ratio(ours.cpu, theirs.cpu))
	}
	return table.Flush()
}

// rowsOf generates and measures the named workload.
func (b bench) rowsOf(name string) ([]row, error) {
	switch name {
	case "releases":
		return b.releaseRows()
	case "projects":
		return b.projectRows()
	case "waves":
		return b.waveRows()
	case "teams":
		return b.teamRows()
	case "base":
		return b.baseRows()
	case "publish":
		return b.publishRows()
	}
	return nil, fmt.Errorf("there is no workload %q", name)
}

// row compares platen with a baseline on one piece of work.
type row struct {
	work, baselineName string
	platen, baseline   samples
}

// ratio words how platen's time compares with the baseline's.
func ratio(ours, theirs time.Duration) string {
	if ours > theirs {
		return fmt.Sprintf("%.1fx as long", ours.Seconds()/theirs.Seconds())
	}
	return fmt.Sprintf("%.1fx faster", theirs.Seconds()/ours.Seconds())
}
