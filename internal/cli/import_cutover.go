package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/adopt/cutover"
	"platen.dev/platen/internal/adopt/fluxtree"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/gitrepo"
	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/spec"
	"platen.dev/platen/internal/tree"
)

// cutoverJob is one `platen import cutover`.
type cutoverJob struct {
	*app
	clusterFlags *clusterFlags
	format       *choice
	dryRun       bool
	allowRestart []string
}

func (a *app) cutoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cutover [SELECTOR...]",
		Short: "Take the next step in handing an imported cluster over to rendered/",
		Long: `Look at the repository and the cluster, and take the next step of the hand-over.
A step either edits files, which you commit and push, or prints commands for you
to run. platen itself changes nothing in the cluster. Run this until it says that
it has finished. It refuses while the last step is not live, or a Pod would restart.

A SELECTOR names whole clusters. Without one, every imported cluster is meant.`,
		Example: "  platen import cutover prod\n  platen import cutover prod --dry-run",
	}
	job := &cutoverJob{app: a, clusterFlags: addClusterFlags(cmd), format: addFormatFlag(cmd, "text", "json")}
	cmd.Flags().BoolVar(&job.dryRun, "dry-run", false, "say what the next step is, and edit no file")
	cmd.Flags().StringSliceVar(&job.allowRestart, "allow-restart", nil, "let the Pods of the workload `NAMESPACE/NAME` restart, or that Job run")
	a.addLimitFlags(cmd)
	cmd.ValidArgsFunction = a.completeSelector
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return job.run(cmd.Context(), args) }
	return cmd
}

func (j *cutoverJob) run(ctx context.Context, selectors []string) error {
	root, unlock, err := j.lockedRoot(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	jobs, err := j.open(ctx, root, selectors)
	if err != nil {
		return err
	}
	// No file changes unless every cluster can take its step.
	steps := make([]*cutover.Step, len(jobs))
	files := map[string][]byte{}
	for i, job := range jobs {
		steps[i], err = job.Next(ctx)
		if err != nil {
			return problemsAt(err, job.Cluster.Name)
		}
		maps.Copy(files, steps[i].Files)
	}
	if !j.dryRun {
		if err := tree.ReplaceFiles(ctx, root, slices.Sorted(maps.Keys(files)), files); err != nil {
			return err
		}
	}
	j.progress.stop()
	return j.print(jobs, steps)
}

// open returns a job for each selected cluster that has the record of an import.
func (j *cutoverJob) open(ctx context.Context, root string, selectors []string) ([]*cutover.Job, error) {
	selection, err := spec.ParseSelection(selectors, nil)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(selection.Selectors, func(s spec.Selector) bool { return len(s) > 1 }) {
		return nil, diag.Errorf(code.Usage, diag.Position{}, "a cluster is handed over as a whole").WithHint("name only the cluster")
	}
	repo, problems := loadRepository(ctx, root, os.DirFS(root), j.renderOptions(&renderFlags{}))
	if repo == nil {
		return nil, problems
	}
	// What the old tree fetches must not count as a change of platen.lock, so it gets a store of its own.
	second, problems := repo.Reopen(ctx, nil)
	if second == nil {
		return nil, problems
	}
	checkout, err := fluxtree.OpenRepository(ctx, root, gitrepo.WorkTree(ctx, root, os.DirFS(root), j.Env), j.Env, second.Charts)
	if err != nil {
		return nil, err
	}
	var jobs []*cutover.Job
	var clusters []*spec.Cluster
	for _, cluster := range repo.Platform.Clusters {
		record, err := fluxtree.ReadRecord(repo.Files, cluster.Name)
		if err != nil {
			return nil, err
		}
		if record != nil && selection.Matches(spec.Address{Cluster: cluster.Name}, nil) {
			clusters = append(clusters, cluster)
			jobs = append(jobs, &cutover.Job{
				Handover:  fluxtree.Handover{Repository: checkout, Record: record},
				Workspace: repo.Workspace, Cluster: cluster, Existing: repo.existing, AllowRestart: j.allowRestart,
			})
		}
	}
	if len(jobs) == 0 {
		return nil, diag.Errorf(code.NothingSelected, diag.Position{}, "no selected cluster is waiting for its cut-over").
			WithHint("`platen import flux` leaves a record in platen.import/, which the last step removes")
	}
	if err := j.clusterFlags.checkContexts(clusters); err != nil {
		return nil, err
	}
	return jobs, j.connectAll(jobs)
}

func (j *cutoverJob) connectAll(jobs []*cutover.Job) error {
	live.SilenceLog()
	for _, job := range jobs {
		access := j.access(j.clusterFlags, job.Cluster)
		client, err := live.Connect(access)
		if err != nil {
			return problemsAt(err, job.Cluster.Name)
		}
		job.Client = client
		job.Kubectl = []string{"kubectl", "--context", client.Context}
		if access.Kubeconfig != "" {
			job.Kubectl = append(job.Kubectl, "--kubeconfig", access.Kubeconfig)
		}
	}
	return nil
}

// cutoverJSON is an item of the output of `import cutover --format json`.
type cutoverJSON struct {
	Cluster  string   `json:"cluster"`
	Step     string   `json:"step"`
	Title    string   `json:"title"`
	Files    []string `json:"files"`
	Commands []string `json:"commands"`
	Notes    []string `json:"notes"`
	Then     string   `json:"then"`
	Back     string   `json:"back"`
}

func (j *cutoverJob) print(jobs []*cutover.Job, steps []*cutover.Step) error {
	var list []cutoverJSON
	for i, step := range steps {
		item := cutoverJSON{
			Cluster: jobs[i].Cluster.Name, Step: string(step.Name), Title: step.Title, Then: step.Then, Back: step.Back,
			Files: append([]string{}, slices.Sorted(maps.Keys(step.Files))...), Commands: []string{}, Notes: append([]string{}, step.Notes...),
		}
		for _, words := range step.Commands {
			item.Commands = append(item.Commands, shellLine(words))
		}
		list = append(list, item)
		if j.format.String() != "json" {
			j.printStep(item, step)
		}
	}
	if j.format.String() == "json" {
		return j.printJSON(list)
	}
	return nil
}

func (j *cutoverJob) printStep(item cutoverJSON, step *cutover.Step) {
	names := cutover.Names()
	fmt.Fprintf(j.Stdout, "%s: step %d of %d, %s: %s\n", item.Cluster, slices.Index(names, step.Name)+1, len(names), step.Name, step.Title)
	for _, name := range item.Files {
		verb := "wrote  "
		switch {
		case j.dryRun:
			verb = "would edit"
		case step.Files[name] == nil:
			verb = "removed"
		}
		fmt.Fprintf(j.Stdout, "%s %s\n", verb, name)
	}
	for _, command := range item.Commands {
		fmt.Fprintf(j.Stdout, "  %s\n", command)
	}
	for _, note := range step.Notes {
		fmt.Fprintf(j.Stdout, "note: %s\n", diag.Printable(note))
	}
	fmt.Fprintf(j.Stdout, "next: %s\nto go back: %s\n", step.Then, step.Back)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine joins words so that a POSIX shell reads the same words.
func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
