// Package mcp offers a sandboxed browser to a model over the Model Context Protocol, on standard
// input and output or over HTTP. It is a thin caller of package bridle; see docs/mcp.md.
//
// All that arrives in a tool call is a model's word, not the user's. So nothing in one names a
// host, approves a write, or is a path.
package mcp

import (
	"context"
	_ "embed"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bridle-agent/bridle"
)

//go:embed instructions.md
var instructions string

// Later versions have no session for a browser to belong to. Their clients fall back to these.
var protocolVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// Caller is whom a session works for, and what it may use.
type Caller struct {
	// Key identifies the caller over HTTP. A session answers only the key that opened it.
	Key string
	// MayApprove says that the person at the client may decide what the policy holds.
	MayApprove bool
	// URL is opened with the browser, and its host is named.
	URL     string
	Config  bridle.Config
	Recipes Recipes
	// Lease, if set, takes room for the browser when a tool first needs it, and returns the Config to run under.
	Lease func(context.Context) (cfg bridle.Config, release func(), err error)
}

// ServeStdio serves one session, until its client leaves or ctx ends.
func ServeStdio(ctx context.Context, caller Caller) error {
	server, c, err := newServer(ctx, caller)
	if err != nil {
		return err
	}
	client, err := server.Connect(ctx, &sdk.StdioTransport{}, nil)
	if err != nil {
		return err
	}
	return c.attend(client)
}

// newServer returns the server of one session, whose calls end with ctx.
func newServer(ctx context.Context, caller Caller) (*sdk.Server, *conversation, error) {
	specs, err := bridle.ActionSpecs(caller.Config)
	if err != nil {
		return nil, nil, err
	}
	c := &conversation{Caller: caller, life: ctx}
	c.mayNavigate = slices.ContainsFunc(specs, func(a bridle.ActionSpec) bool { return a.Name == "navigate" })
	server := sdk.NewServer(&sdk.Implementation{Name: "bridle", Version: bridle.Version()}, &sdk.ServerOptions{
		Instructions: caller.instructions(), SupportedProtocolVersions: protocolVersions,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	return server, c, c.addTools(server, specs)
}

func (c Caller) instructions() string {
	text := instructions
	if c.URL != "" {
		text += "The browser starts at the user's page: call observe first.\n"
	}
	for _, secret := range c.Config.Secrets {
		text += offer(secret) + "\n"
	}
	for _, file := range c.Config.Files {
		text += "A file that you may upload: " + filepath.Base(file) + "\n"
	}
	return strings.TrimSpace(text)
}

func offer(secret bridle.Secret) string {
	return "A secret, to be typed just as written: {{" + secret.Name + "}}"
}

// attend waits for the client to leave, and then ends the browser and seals its record.
func (c *conversation) attend(client *sdk.ServerSession) error {
	defer context.AfterFunc(c.life, func() { _ = client.Close() })()
	return errors.Join(client.Wait(), c.close())
}
