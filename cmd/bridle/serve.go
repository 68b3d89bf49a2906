package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/api"
	web "github.com/bridle-agent/bridle/internal/console"
	"github.com/bridle-agent/bridle/internal/terminal"
)

const (
	tokenVariable = "BRIDLE_TOKEN"
	usualAddress  = "127.0.0.1:7700"
	usualDrain    = 25 * time.Second // under the 30 s that Kubernetes gives

	serverGroup   = "Server"
	capacityGroup = "Capacity"
)

func (s *settings) nodeGroups() []group {
	node, svc, caps := &s.node, &s.node.Service, &s.node.Service.Caps
	return []group{
		{serverGroup, false, []*setting{
			one("listen", "HOST:PORT", &node.Listen, text, "port 0 is any free one (default "+usualAddress+")"),
			one("database", "URL", &node.Database, text, "postgres://…, for a cluster (default: SQLite in $BRIDLE_HOME)"),
			one("bucket", "URL", &svc.Bucket, text, "keep runs' files in s3://NAME or https://HOST/NAME"),
			one("public-url", "URL", &svc.PublicURL, text, "where users reach the server, for links"),
			one("advertise", "URL", &svc.Address, text, "where other nodes reach this one (default: from --listen)"),
			one("tls-cert", "FILE", &node.CertFile, text, "serve HTTPS with this certificate, as PEM").path(),
			one("tls-key", "FILE", &node.KeyFile, text, "and this key").path(),
			many("hostname", "NAME", &node.Door.Hostnames, text, "one more name that the server answers to").commas(),
			many("allow-ip", "CIDR", &node.Door.AllowIPs, addressRange, "refuse clients from any other address").commas(),
			many("trusted-proxy", "CIDR", &node.Door.TrustedProxies, addressRange, "believe the X-Forwarded-For of this address").commas(),
			one("approval-timeout", "TIME", &svc.ApprovalTime, duration, "how long a person has to decide (default 1h)"),
			one("retention", "TIME", &svc.Retention, duration, "how long runs and the audit log are kept (default 720h)"),
			one("drain", "TIME", &node.DrainTime, duration, "how long runs get to finish at a signal (default "+usualDrain.String()+")"),
		}},
		{capacityGroup, true, []*setting{
			one("slots", "N", &svc.Slots, budget, "browsers that this node runs at once; 0 for none (default: the pool's maximum)"),
			one("pool", "MIN,MAX", &node.Pool, poolSize, "warm sandboxes (default 3,20, or fewer on a small machine)"),
			one("max-running", "N", &caps.Running, count, "runs at once, on all nodes"),
			one("max-per-tenant", "N", &caps.PerTenant, count, "runs at once of one tenant"),
			one("max-per-site", "N", &caps.PerSite, count, "runs at once on one site"),
			one("site-rate", "N", &caps.SitePerMinute, count, "runs started on one site in a minute"),
			one("max-queued", "N", &caps.Queued, count, "a tenant's queued runs, beyond which it gets 429 (default 10000)"),
		}},
	}
}

func addressRange(value string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(value); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(value)
	if err != nil {
		return prefix, fmt.Errorf("%q is not an address or a range, such as 192.0.2.0/24", value)
	}
	return prefix, nil
}

func poolSize(value string) (size bridle.PoolSize, err error) {
	least, most, _ := strings.Cut(value, ",")
	if size.Min, err = strconv.Atoi(least); err == nil {
		size.Max, err = count(strings.TrimSpace(most))
	}
	if err != nil || size.Min < 0 || size.Min > size.Max {
		return size, fmt.Errorf("%q is not a minimum and a maximum, such as 3,20", value)
	}
	return size, nil
}

func newServe(tty *terminal.Terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the API, the console and warm sandboxes",
		Long: `Take runs over HTTP, and serve the console. The model, the policy and the limits are the server's own:
a request can narrow them, and never widen them. So a private host is closed unless --site or --allow names it here.

$BRIDLE_TOKEN sets the first admin token. Without it, the first start makes one and prints it.`,
		Example: `  bridle serve --site 127.0.0.1:8080
  bridle serve --listen :7700 --public-url https://bridle.example.com --database postgres://db/bridle --bucket s3://bridle`,
		Args: arguments(0, 0),
	}
	s := offerNode(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := s.load(tty); err != nil {
			return err
		}
		s.node.Listen, s.node.Console = cmp.Or(s.node.Listen, usualAddress), web.Handler
		s.node.FirstToken = strings.TrimSpace(os.Getenv(tokenVariable))
		node, err := s.startNode(tty)
		if err != nil {
			return err
		}
		link, err := node.SignInLink(cmd.Context())
		greeting := "Bridle is at " + node.URL + "\nSign in, once, within 15 minutes: " + link
		if node.NewToken != "" {
			greeting += "\nThe admin token, which is shown only now:\n  export " + tokenVariable + "=" + node.NewToken
		}
		if err := cmp.Or(err, printf("%s", greeting)); err != nil {
			return errors.Join(err, node.Close())
		}
		if model := bridle.CheckModel(cmd.Context(), s.Config); !model.OK {
			node.Log.Warn("recipes will run, but tasks will fail", "reason", model.Detail)
		}
		return node.Serve(cmd.Context())
	}
	return cmd
}

func offerNode(cmd *cobra.Command) *settings {
	return offer(cmd, serverGroup, capacityGroup, modelGroup, accessGroup, policyGroup, notesGroup, limitsGroup,
		tuningGroup, sandboxGroup, browserGroup, resourcesGroup, diagnosticsGroup)
}

func (s *settings) startNode(tty *terminal.Terminal) (*api.Node, error) {
	node := s.node
	node.Service.Run, node.Service.Log = s.Config, slog.New(slog.NewTextHandler(tty, nil))
	node.Pool, node.DrainTime = cmp.Or(node.Pool, bridle.DefaultPoolSize()), cmp.Or(node.DrainTime, usualDrain)
	return api.StartNode(s.command.Context(), node)
}
