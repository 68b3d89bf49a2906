package main

import (
	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/internal/terminal"
)

func newReplay(tty *terminal.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Play a recipe with no model, and print what it read",
		Long: `Play a recipe that "bridle run --save" wrote. It reads its data from the page anew, and calls
a model only if --model is given, to heal a step that no longer fits. --save then writes the healed recipe.

The result and the exit codes are those of "bridle run".`,
		Example: `  bridle replay order.yaml --var order=PO-2026-1002 --secret PASSWORD@127.0.0.1:8080 --json`,
		Args:    arguments(1, 1),
	}
	var flags runFlags
	flags.addTo(cmd)
	s := offer(cmd, modelGroup, accessGroup, policyGroup, limitsGroup, outputGroup, remoteGroup,
		tuningGroup, sandboxGroup, browserGroup, resourcesGroup, diagnosticsGroup)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := flags.task(cmd.Context(), nil)
		if err != nil {
			return err
		}
		recipe, err := bridle.LoadRecipe(args[0])
		if err == nil {
			recipe, err = recipe.With(given.URL, given.Schema)
		}
		if err == nil {
			err = s.load(tty)
		}
		if err != nil {
			return err
		}
		if s.server != "" {
			return flags.runOnServer(cmd.Context(), tty, s, client.Submission{Recipe: string(recipe.YAML()), Vars: given.Vars})
		}
		if !cmd.Flags().Changed("model") { // a model that is only the user's default must cost nothing here
			s.Model = ""
		}
		s.attend(cmd.Context(), tty)
		result, err := bridle.Replay(cmd.Context(), recipe, given.Vars, s.Config)
		if err != nil {
			return err
		}
		return flags.report(tty, s, result)
	}
	return cmd
}
