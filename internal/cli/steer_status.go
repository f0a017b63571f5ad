package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"platen.dev/platen/internal/live"
	"platen.dev/platen/internal/spec"
)

// statusJSON and stageJSON are the output of `status --format json`. Their
// fields are promised to scripts.
type statusJSON struct {
	Address    string      `json:"address"`
	Context    string      `json:"context"`
	Status     live.State  `json:"status"`
	Revision   string      `json:"revision,omitempty"`
	Message    string      `json:"message,omitempty"`
	BlockedBy  string      `json:"blockedBy,omitempty"`
	InPlatform bool        `json:"inPlatform"`
	Stages     []stageJSON `json:"stages"`
}

type stageJSON struct {
	Stage     string     `json:"stage"`
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Status    live.State `json:"status"`
	Revision  string     `json:"revision,omitempty"`
	Message   string     `json:"message,omitempty"`
	BlockedBy string     `json:"blockedBy,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "status [SELECTOR...]",
		Short: "Show how Flux is doing with instances",
		Long: `Show for each selected instance whether Flux has applied it and at which revision,
whether it is suspended, and which dependency blocks it. Nothing is rendered.`,
		Example: `  platen status prod
  platen status '*/web' --format json
  platen status prod --context admin@prod --exit-code`,
	}
	flags := a.addSteerFlags(cmd)
	format := addFormatFlag(cmd, "text", "json")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 1 unless every instance is ready")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection, err := flags.selection(args)
		if err != nil {
			return err
		}
		clusters, problems := a.openSelected(cmd.Context(), flags, selection)
		list := []statusJSON{}
		for _, c := range clusters {
			statuses, warnings, err := c.Status(cmd.Context(), c.picked)
			problems.Add(warnings.At(c.spec.Name)...)
			problems.Add(problemsAt(err, c.spec.Name)...)
			for _, status := range statuses {
				list = append(list, c.statusJSON(status))
			}
		}
		// After errors, an empty list would wrongly say that there are no instances.
		if len(list) > 0 || !problems.HasErrors() {
			if err := a.printStatus(list, format.value); err != nil {
				return err
			}
		}
		if err := a.report(problems, false); err != nil {
			return err
		}
		isNotReady := func(s statusJSON) bool { return s.Status != live.Ready }
		if exitCode && slices.ContainsFunc(list, isNotReady) {
			return exitDifferent
		}
		return nil
	}
	return cmd
}

func (c *liveCluster) statusJSON(s live.Status) statusJSON {
	isGenerated := s.Address.Local() == spec.NamespacesInstance
	status := statusJSON{
		Address:    s.Address.String(),
		Context:    c.Context,
		Status:     s.State,
		Revision:   s.Revision,
		Message:    s.Message,
		BlockedBy:  s.BlockedBy,
		InPlatform: isGenerated || c.instance(s.Address) != nil,
		Stages:     []stageJSON{},
	}
	for _, stage := range s.Stages {
		status.Stages = append(status.Stages, stageJSON{
			Stage:     stage.Stage.String(),
			Namespace: stage.Namespace,
			Name:      stage.Name,
			Status:    stage.State,
			Revision:  stage.Revision,
			Message:   stage.Message,
			BlockedBy: stage.BlockedBy,
		})
	}
	return status
}

func (a *app) printStatus(list []statusJSON, format string) error {
	if format == "json" {
		return a.printJSON(list)
	}
	rows := [][]string{{"ADDRESS", "STATUS", "REVISION", "DETAIL"}}
	for _, status := range list {
		detail := status.Message
		if !status.InPlatform {
			detail = strings.TrimSuffix("not in this platform; "+detail, "; ")
		}
		rows = append(rows, []string{status.Address, string(status.Status), live.ShortRevision(status.Revision), detail})
	}
	return a.printTable(rows)
}
