package diag

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"platen.dev/platen/internal/diag/code"
)

// List holds the errors and warnings of one step.
type List []Problem

// From turns any error into problems. Those without a position get fallback.
func From(err error, fallback Position) List {
	var (
		list    List
		problem Problem
	)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.Canceled):
		return List{{Severity: Error, Code: code.Interrupted, Message: "interrupted"}}
	case errors.As(err, &list):
		list = slices.Clone(list)
	case errors.As(err, &problem):
		list = List{problem}
	default:
		list = List{{Severity: Error, Code: code.Failed, Message: err.Error()}}
	}
	for i := range list {
		list[i].Position = list[i].Position.Or(fallback)
	}
	return list
}

// Add appends problems to the list.
func (l *List) Add(problems ...Problem) { *l = append(*l, problems...) }

// HasErrors reports whether any problem is an error.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(p Problem) bool { return p.Severity == Error })
}

// Err returns the list if it has errors, and nil otherwise.
func (l List) Err() error {
	if l.HasErrors() {
		return l
	}
	return nil
}

// At returns a copy in which problems without an address have this one.
func (l List) At(address string) List {
	addressed := slices.Clone(l)
	for i, p := range addressed {
		if len(p.Addresses) == 0 {
			addressed[i] = p.At(address)
		}
	}
	return addressed
}

// Strict returns a copy in which every warning is an error. Notes stay notes.
func (l List) Strict() List {
	strict := slices.Clone(l)
	for i := range strict {
		if strict[i].Severity == Warning {
			strict[i].Severity = Error
		}
	}
	return strict
}

// WithoutNotes drops the notes on what a later edition would do. A policy that a
// release fails is a note in every edition, and stays.
func (l List) WithoutNotes() List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return p.Severity == Note && p.Code != code.Policy })
}

// Merged reports each repeated problem once, with all of its addresses. The
// order does not depend on the order in which problems were found: notes and
// warnings come first, so that errors end up next to the prompt.
func (l List) Merged() List {
	sorted := slices.SortedFunc(slices.Values(l), compare)
	var merged List
	// once holds the index in merged of each problem that is shown only once, by its message.
	once := map[string]int{}
	for _, p := range sorted {
		same, isRepeat := once[p.Message]
		if !isRepeat && len(merged) > 0 {
			// Equal problems are neighbours after sorting.
			same = len(merged) - 1
			isRepeat = compare(merged[same], p) == 0
		}
		if isRepeat {
			merged[same].Addresses = append(merged[same].Addresses, p.Addresses...)
			continue
		}
		if p.Once {
			once[p.Message] = len(merged)
		}
		p.Addresses = slices.Clone(p.Addresses)
		merged = append(merged, p)
	}
	for i := range merged {
		slices.Sort(merged[i].Addresses)
		merged[i].Addresses = slices.Compact(merged[i].Addresses)
	}
	return merged
}

// rank grows with how grave a problem is.
func (s Severity) rank() int { return slices.Index([]Severity{Note, Warning, Error}, s) }

func compare(a, b Problem) int {
	return cmp.Or(
		cmp.Compare(a.Severity.rank(), b.Severity.rank()),
		cmp.Compare(a.Position.File, b.Position.File),
		cmp.Compare(a.Position.Line, b.Position.Line),
		cmp.Compare(a.Position.Column, b.Position.Column),
		cmp.Compare(a.Message, b.Message),
		cmp.Compare(a.Hint, b.Hint),
	)
}

// Error gives every problem, each starting a line.
func (l List) Error() string {
	lines := make([]string, len(l))
	for i, p := range l {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}
