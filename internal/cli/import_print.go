package cli

import (
	"fmt"

	"platen.dev/platen/internal/adopt"
	"platen.dev/platen/internal/adopt/plan"
	"platen.dev/platen/internal/diag"
)

// importJSON is the output of `import flux` and `import helmfile` with --format json.
type importJSON struct {
	Cluster   string             `json:"cluster"`
	Proved    bool               `json:"proved"`
	Files     []string           `json:"files"`
	Instances []importedJSON     `json:"instances"`
	Equal     int                `json:"equal"`
	Differs   []importRemarkJSON `json:"differs"`
	Unknown   []importRemarkJSON `json:"unknown"`
	Adjusted  []importRemarkJSON `json:"adjusted"`
	Left      []importRemarkJSON `json:"left"`
	Replaced  []importRemarkJSON `json:"replaced"`
	Excepted  []importRemarkJSON `json:"exceptions"`
}

type importedJSON struct {
	Address   string `json:"address"`
	Component string `json:"component"`
	From      string `json:"from"`
	Objects   int    `json:"objects"`
}

type importRemarkJSON struct {
	Subject string `json:"subject"`
	Message string `json:"message"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}

func remarksJSON(remarks []plan.Remark) []importRemarkJSON {
	list := []importRemarkJSON{}
	for _, r := range remarks {
		list = append(list, importRemarkJSON{Subject: r.Subject, Message: r.Text, File: r.Position.File, Line: r.Position.Line})
	}
	return list
}

func (j *importJob) printImport(result *adopt.Result, next string) error {
	if j.format.String() == "json" {
		return j.printJSON(j.importJSON(result))
	}
	verb := "created"
	if j.dryRun {
		verb = "would create"
	}
	for _, file := range result.Files {
		fmt.Fprintf(j.Stdout, "%s %s\n", verb, file.Path)
	}
	if result.IsRepeat {
		fmt.Fprintf(j.Stdout, "the platform has the cluster %s already, so it is only compared\n", j.cluster)
	}
	j.printRemarks("Replaced by the CUE", result.Replaced)
	j.printRemarks("Equal, and then adjusted as in every render", result.Adjusted)
	j.printRemarks("Exceptions to platen's checks, each with a comment in the CUE", result.Exceptions)
	j.printRemarks("Not converted", result.Left)
	j.printRemarks("Could not tell", result.Doubts)
	j.printRemarks("Different", result.Differences)
	fmt.Fprintf(j.Stdout, "\n%s: %s equal, %d different, %d could not tell, %d not converted\n", j.cluster,
		diag.Count(result.Equal, "object"), len(result.Differences), len(result.Doubts), len(result.Left))
	if !j.dryRun && !result.IsRepeat {
		fmt.Fprintf(j.Stdout, "next: platen render, commit and push; then %s\n", next)
	}
	return nil
}

func (a *app) printRemarks(title string, remarks []plan.Remark) {
	if len(remarks) > 0 {
		fmt.Fprintf(a.Stdout, "\n%s:\n", title)
	}
	for _, r := range remarks {
		line := r.Subject + ": " + r.Text
		if r.Position.IsValid() {
			line = r.Position.String() + ": " + line
		}
		fmt.Fprintf(a.Stdout, "  %s\n", diag.Printable(line))
	}
}

func (j *importJob) importJSON(result *adopt.Result) importJSON {
	out := importJSON{
		Cluster: j.cluster, Proved: result.IsProved(), Files: []string{}, Instances: []importedJSON{}, Equal: result.Equal,
		Differs: remarksJSON(result.Differences), Unknown: remarksJSON(result.Doubts), Adjusted: remarksJSON(result.Adjusted),
		Left: remarksJSON(result.Left), Replaced: remarksJSON(result.Replaced), Excepted: remarksJSON(result.Exceptions),
	}
	for _, file := range result.Files {
		out.Files = append(out.Files, file.Path)
	}
	for _, instance := range result.Instances {
		out.Instances = append(out.Instances, importedJSON{
			Address: j.cluster + "/" + instance.Name, Component: instance.Component, From: instance.From, Objects: instance.Objects,
		})
	}
	return out
}
