//go:build unix

// Command bench measures platen beside `helm template` and `cue export`. It is
// what `make bench` runs.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
)

// bench holds the programs under test and the folder for their workloads.
type bench struct {
	platen, helm, cue string
	charts, dir       string
	runs, projects    int
}

func main() {
	var b bench
	flag.StringVar(&b.platen, "platen", "platen", "the platen `binary`")
	flag.StringVar(&b.helm, "helm", "helm", "the helm `binary`")
	flag.StringVar(&b.cue, "cue", "cue", "the cue `binary`")
	flag.StringVar(&b.charts, "charts", "", "a `folder` of charts (default: generated ones)")
	flag.StringVar(&b.dir, "keep", "", "generate the workloads in this `folder`, and leave them there")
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
	releases, err := b.releaseRows()
	if err != nil {
		return err
	}
	projects, err := b.projectRows()
	if err != nil {
		return err
	}
	waves, err := b.waveRows()
	if err != nil {
		return err
	}
	fmt.Printf("Medians of %d runs in turn, on %d cores (%s/%s).\n\n", b.runs, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tPLATEN\tCPU\tPEAK\tBASELINE\tTIME\tCPU\tPEAK\tRATIO")
	for _, r := range slices.Concat(releases, projects, waves) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", r.work, r.platen, r.baselineName, r.baseline, r.ratio())
	}
	return table.Flush()
}

// row compares platen with a baseline on one piece of work.
type row struct {
	work, baselineName string
	platen, baseline   samples
}

func (r row) ratio() string {
	ratio := r.baseline.median().wall.Seconds() / r.platen.median().wall.Seconds()
	if ratio < 1 {
		return fmt.Sprintf("%.1fx as long", 1/ratio)
	}
	return fmt.Sprintf("%.1fx faster", ratio)
}
