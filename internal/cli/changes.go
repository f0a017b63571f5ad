package cli

import (
	"fmt"
	"strings"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// This file words changes to files, for all commands that write them.

// tally counts changes by their action.
type tally map[tree.Action]int

func tallyOf(changes []tree.Change) tally {
	counts := tally{}
	for _, change := range changes {
		counts[change.Action]++
	}
	return counts
}

// String gives a text such as "2 files added, 1 removed", or "" for no changes.
func (t tally) String() string {
	var parts []string
	for _, action := range []tree.Action{tree.Added, tree.Changed, tree.Removed} {
		if t[action] == 0 {
			continue
		}
		count := fmt.Sprint(t[action])
		if len(parts) == 0 {
			count = diag.Count(t[action], "file")
		}
		parts = append(parts, count+" "+string(action))
	}
	return strings.Join(parts, ", ")
}

// staleWord says, for --check, what is wrong with a file that needs this action.
func staleWord(action tree.Action) string {
	switch action {
	case tree.Added:
		return "missing"
	case tree.Removed:
		return "surplus"
	default:
		return "differs"
	}
}

// changeJSON is a changed file in JSON output. Its fields are promised to scripts.
type changeJSON struct {
	Path   string      `json:"path"`
	Action tree.Action `json:"action"`
}

// changesJSON gives changes within rendered/ their paths from the root.
func changesJSON(changes []tree.Change) []changeJSON {
	var list []changeJSON
	for _, change := range changes {
		list = append(list, changeJSON{Path: tree.Dir + "/" + change.Path, Action: change.Action})
	}
	return list
}

// printHeld names the frozen instances whose files were left as they are.
func (a *app) printHeld(addresses []string) {
	if len(addresses) > 0 {
		fmt.Fprintf(a.Stderr, "holding the files of %s: %s\n", diag.Count(len(addresses), "frozen instance"), diag.Enumerate(addresses, 10))
	}
}

func addressTexts(addresses []spec.Address) []string {
	texts := make([]string, len(addresses))
	for i, address := range addresses {
		texts[i] = address.String()
	}
	return texts
}
