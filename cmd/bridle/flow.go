package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/terminal"
)

func newFlow(tty *terminal.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flow FILE",
		Short: "Run a file of stages that hand JSON to one another",
		Long: `Run a flow: stages with a task, a recipe or fixed steps each, in one browser and with one result.
--url replaces the flow's url, --schema checks its data, and the limits bound the whole of it.
"bridle resume" goes on with a flow that stopped.

The result and the exit codes are those of "bridle run".`,
		Example: `  bridle flow examples/order-inspection/flow.yaml --var orders=PO-2026-1001,PO-2026-1002 \
      --secret PASSWORD@127.0.0.1:8080 --json`,
		Args: arguments(1, 1),
	}
	var flags runFlags
	flags.addTo(cmd)
	cmd.Flag("save").Hidden = true
	s := offer(cmd, modelGroup, accessGroup, policyGroup, notesGroup, limitsGroup, outputGroup, remoteGroup,
		tuningGroup, sandboxGroup, browserGroup, resourcesGroup, diagnosticsGroup)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.save != "" {
			return errors.New(`--save: a flow has no one recipe; save a stage's with "bridle run --save", and name it as that stage's recipe`)
		}
		given, err := flags.task(cmd.Context(), nil)
		if err != nil {
			return err
		}
		flow, err := bridle.LoadFlowWith(args[0], given.URL, given.Schema)
		if err == nil {
			err = s.load(tty)
		}
		if err != nil {
			return err
		}
		if s.server != "" {
			job, err := flowJob(args[0], given)
			if err != nil {
				return err
			}
			return flags.runOnServer(cmd.Context(), tty, s, job)
		}
		if !cmd.Flags().Changed("model") && !flow.NeedsModel() { // as in a replay
			s.Model = ""
		}
		s.attend(cmd.Context(), tty)
		result, err := bridle.RunFlow(cmd.Context(), flow, given.Vars, s.Config)
		if err != nil {
			return err
		}
		return flags.reportFlow(tty, s, result)
	}
	return cmd
}

// reportFlow also says how to go on with a flow that stopped.
func (f runFlags) reportFlow(tty *terminal.Terminal, s *settings, result *bridle.Result) error {
	code := f.report(tty, s, result)
	if result.Status == bridle.Succeeded || s.quiet {
		return code
	}
	next := "bridle resume " + result.RunID
	if i := slices.IndexFunc(result.Writes, func(w bridle.Write) bool { return w.Held != nil }); i >= 0 && result.Status == bridle.NeedsApproval {
		tty.Printf(terminal.Warning, "\n%s\n", result.Writes[i].Held.Question)
		next += " --approve"
	}
	tty.Printf(terminal.Strong, "  %-9s %s", "go on", next)
	return code
}
