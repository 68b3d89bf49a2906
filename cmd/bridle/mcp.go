package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/mcp"
	"github.com/bridle-agent/bridle/internal/terminal"
)

func newMCP(tty *terminal.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the browser to a coding agent, over MCP",
		Long: `Serve the Model Context Protocol on stdin and stdout. The page tools need no model; run_task does.

Only these flags name hosts, never the calling model. A held write is put to you by the client.`,
		Example: `  claude mcp add bridle -- bridle mcp --site localhost:3000`,
		Args:    arguments(0, 0),
	}
	url := cmd.Flags().String("url", "", "open `URL` first")
	recipes := cmd.Flags().String("recipes", "", "the `FOLDER` of the recipes to save and replay (default $BRIDLE_HOME/recipes)")
	s := offer(cmd, modelGroup, accessGroup, policyGroup, notesGroup, limitsGroup, outputGroup,
		tuningGroup, sandboxGroup, browserGroup, resourcesGroup, diagnosticsGroup)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.load(tty); err != nil {
			return err
		}
		if _, err := bridle.CheckPolicy(bridle.Task{URL: *url}, bridle.Question{}, s.Config); err != nil {
			return err
		}
		if *recipes == "" {
			home, err := bridle.HomeDir("")
			if err != nil {
				return err
			}
			*recipes = filepath.Join(home, "recipes")
		}
		if s.debug { // stderr is the client's log
			s.OnEvent = (&progress{tty: tty, debug: true}).show
		}
		return mcp.ServeStdio(cmd.Context(), mcp.Caller{MayApprove: !s.noInput, URL: *url, Config: s.Config, Recipes: mcp.Folder(*recipes)})
	}
	return cmd
}
