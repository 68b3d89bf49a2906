package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle/internal/terminal"
)

func newWorker(tty *terminal.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Add this machine to a server's cluster",
		Long: `Run browsers for a cluster. A worker takes the settings of "bridle serve", and needs the same ones, with
the same $BRIDLE_KEY. It serves the API but no console. For live views, other nodes must reach its --listen.`,
		Example: `  bridle worker --listen :7700 --database postgres://db/bridle --bucket s3://bridle`,
		Args:    arguments(0, 0),
	}
	s := offerNode(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.load(tty); err != nil {
			return err
		}
		if s.node.Database == "" {
			return errors.New("a worker needs the cluster's --database postgres://…; on one machine, `bridle serve` is enough")
		}
		s.node.Listen = cmp.Or(s.node.Listen, "127.0.0.1:0")
		node, err := s.startNode(tty)
		if err != nil {
			return err
		}
		if err := printf("The worker %s is at %s", node.Service.Self().ID, node.URL); err != nil {
			return errors.Join(err, node.Close())
		}
		return node.Serve(cmd.Context())
	}
	return cmd
}
