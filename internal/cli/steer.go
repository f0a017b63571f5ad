package cli

import "github.com/spf13/cobra"

func (a *app) steerCommands() []*cobra.Command { return nil }
