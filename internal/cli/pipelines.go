package cli

import "github.com/spf13/cobra"

// pipelineFlags are the flags of `init` that write CI pipelines.
type pipelineFlags struct{}

func (a *app) addPipelineFlags(*cobra.Command) *pipelineFlags { return &pipelineFlags{} }

func (f *pipelineFlags) check() error { return nil }

func (f *pipelineFlags) write(string) error { return nil }
