package cli

import "github.com/spf13/cobra"

func (a *app) chartsCommands() []*cobra.Command { return nil }
