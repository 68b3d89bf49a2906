package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/api"
	"github.com/bridle-agent/bridle/internal/store"
	"github.com/bridle-agent/bridle/internal/terminal"
)

func newKey(tty *terminal.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use: "key", Short: "Make and revoke a server's API keys",
		Long: `Make and revoke a server's API keys, straight in its database, whether it runs or not.
That needs no token, so it is also the way back in after the last one is lost.`,
		Example: `  bridle key create ci --as operator
  bridle key create me --as admin --database postgres://db/bridle`,
	}
	add := func(sub *cobra.Command, do func(ctx context.Context, db *store.Store, tenant string, args []string) error) {
		tenant := sub.Flags().String("tenant", store.DefaultTenant, "the tenant's `NAME` (default "+store.DefaultTenant+")")
		s := offer(sub, "database")
		sub.RunE = func(sub *cobra.Command, args []string) error {
			db, err := s.openStore(tty)
			if err != nil {
				return err
			}
			defer db.Close()
			return do(sub.Context(), db, *tenant, args)
		}
		cmd.AddCommand(sub)
	}

	role := api.Operator
	create := &cobra.Command{Use: "create NAME", Short: "Make a key, and print its token", Args: arguments(1, 1)}
	create.Flags().Func("as", "its `ROLE`: viewer, operator (default), approver or admin", choice("", "", &role, "", "viewer", "operator", "approver", "admin").take)
	add(create, func(ctx context.Context, db *store.Store, tenant string, args []string) error {
		key, token, err := db.NewKey(ctx, tenant, args[0], string(role))
		if err != nil {
			return err
		}
		tty.Printf(terminal.Good, "%s is %s in %s. Its token is shown only now.", key.ID, key.Role, key.Tenant)
		return printf("%s", token)
	})
	add(&cobra.Command{Use: "list", Short: "List the keys", Args: arguments(0, 0)}, func(ctx context.Context, db *store.Store, tenant string, _ []string) error {
		keys, err := db.Keys(ctx, tenant)
		for _, key := range keys {
			if err := printf("%-16s  %-8s  %s", key.ID, key.Role, terminal.Line(key.Name)); err != nil {
				return err
			}
		}
		return err
	})
	add(&cobra.Command{Use: "revoke ID", Short: "Revoke a key", Args: arguments(1, 1)}, func(ctx context.Context, db *store.Store, tenant string, args []string) error {
		if err := db.RevokeKey(ctx, tenant, args[0]); err != nil {
			return fmt.Errorf("revoke the key: %w; `bridle key list` has the ids", err)
		}
		return nil
	})
	return cmd
}

func (s *settings) openStore(tty *terminal.Terminal) (*store.Store, error) {
	home, err := bridle.HomeDir("")
	if err == nil {
		err = s.load(tty)
	}
	if err != nil {
		return nil, err
	}
	return store.Open(s.command.Context(), s.node.Database, home)
}
