// Package rental gets a browser for one run from somewhere else: a paid service, another
// Bridle, a list of running browsers or the user's own commands. It gives it back at the end.
package rental

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/cdp"
)

const (
	releaseTime = 30 * time.Second
	maxLifetime = 6 * time.Hour // Browserbase's and AgentRun's
)

// Config says where browsers come from. Keys come from the environment.
type Config struct {
	// Provider is agentrun, bridle, browserbase, browserless, cdp or command. Empty, or local, is none.
	Provider string
	// URLs are the browsers of cdp, or the one address of a service.
	URLs []string
	// Template is what agentrun or bridle makes a sandbox from.
	Template string
	// Lifetime is how long bridle, browserbase or browserless keeps a browser. Zero leaves that to the service.
	Lifetime time.Duration
	// Start and Stop are the shell commands of command.
	Start, Stop string
}

// Connect opens the CDP connection to the browser at url.
type Connect func(ctx context.Context, url string, header http.Header) error

// Rental is one rented browser.
type Rental struct {
	// Shared means that other runs use the same browser, so this one needs a context of its own.
	Shared bool

	config   Config
	client   *http.Client
	connect  Connect
	liveView func(ctx context.Context, tab *cdp.Session) string
	release  func(context.Context) error // set as soon as there is something to give back
}

type provider struct {
	takes, needs []string // of the settings in given
	keys         [][]string
	rent         func(*Rental, context.Context) error
}

func providerNamed(name string) (provider, error) {
	switch name {
	case "", "local":
		return provider{}, nil
	case "agentrun":
		return provider{[]string{"url"}, []string{"template"}, [][]string{agentRunAccount, agentRunKeyID, agentRunSecret}, (*Rental).fromAgentRun}, nil
	case "bridle":
		return provider{[]string{"template", "lifetime"}, []string{"url"}, [][]string{bridleKey}, (*Rental).fromBridle}, nil
	case "browserbase":
		return provider{[]string{"url", "lifetime"}, nil, [][]string{browserbaseKey}, (*Rental).fromBrowserbase}, nil
	case "browserless":
		return provider{[]string{"url", "lifetime"}, nil, nil, (*Rental).fromBrowserless}, nil
	case "cdp":
		return provider{nil, []string{"url"}, nil, (*Rental).fromList}, nil
	case "command":
		return provider{nil, []string{"start", "stop"}, nil, (*Rental).fromCommand}, nil
	}
	return provider{}, fmt.Errorf("unknown sandbox %q: use local, agentrun, bridle, browserbase, browserless, cdp or command", name)
}

// IsSet reports whether browsers are rented at all.
func (c Config) IsSet() bool { return c.Provider != "" && c.Provider != "local" }

// Validate reports bad usage, without contacting anything.
func (c Config) Validate() error {
	p, err := providerNamed(c.Provider)
	if err != nil || c.Provider == "local" { // which overrides a file's provider, whatever else that file sets
		return err
	}
	if err := c.validateGiven(p); err != nil {
		return err
	}
	for _, names := range p.keys {
		if variable(names) == "" {
			return fmt.Errorf("--sandbox %s needs the environment variable %s", c.Provider, names[0])
		}
	}
	if len(c.URLs) > 1 && c.Provider != "cdp" {
		return fmt.Errorf("--sandbox %s takes one --sandbox-url", c.Provider)
	}
	if c.Lifetime != 0 && (c.Lifetime < time.Minute || c.Lifetime > maxLifetime) {
		return fmt.Errorf("a sandbox's lifetime is %s; it must be from 1m to 6h", c.Lifetime)
	}
	sockets := c.Provider == "cdp" || c.Provider == "browserless"
	if slices.ContainsFunc(c.URLs, func(address string) bool { return !isURL(address) || !sockets && strings.HasPrefix(address, "ws") }) {
		// The URL may hold a token, so it is not repeated.
		return errors.New("a --sandbox-url must start with https:// or http://, or for cdp and browserless with wss:// or ws://")
	}
	return nil
}

func (c Config) validateGiven(p provider) error {
	for _, setting := range []struct {
		name  string
		given bool
	}{{"url", len(c.URLs) > 0}, {"template", c.Template != ""}, {"lifetime", c.Lifetime != 0}, {"start", c.Start != ""}, {"stop", c.Stop != ""}} {
		switch needed := slices.Contains(p.needs, setting.name); {
		case needed && !setting.given:
			return fmt.Errorf("--sandbox %s needs --sandbox-%s", c.Provider, setting.name)
		case setting.given && c.Provider == "":
			return fmt.Errorf("--sandbox-%s needs --sandbox", setting.name)
		case setting.given && !needed && !slices.Contains(p.takes, setting.name):
			return fmt.Errorf("--sandbox %s takes no --sandbox-%s", c.Provider, setting.name)
		}
	}
	return nil
}

// Rent gets a browser and calls connect for it, until that works. It leaves nothing rented if it fails.
func Rent(ctx context.Context, config Config, client *http.Client, connect Connect) (*Rental, error) {
	p, err := providerNamed(config.Provider)
	if err != nil {
		return nil, err
	}
	r := &Rental{config: config, client: client, connect: connect}
	if err := p.rent(r, ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("no sandbox from %s: %w", config.Provider, err), r.Release())
	}
	return r, nil
}

// LiveView returns the address at which a person can watch tab, or "". It may hold a token.
func (r *Rental) LiveView(ctx context.Context, tab *cdp.Session) string {
	if r == nil || r.liveView == nil || tab == nil {
		return ""
	}
	if link := r.liveView(ctx, tab); isURL(link) { // and so holds no control character
		return link
	}
	return ""
}

// Release gives the browser back. A nil *Rental has none.
func (r *Rental) Release() error {
	if r == nil || r.release == nil {
		return nil
	}
	defer r.client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), releaseTime)
	defer cancel()
	if err := r.release(ctx); err != nil {
		return fmt.Errorf("the sandbox from %s may still be running: %w", r.config.Provider, err)
	}
	return nil
}

// address is the service's, as the user gave it or as usual.
func (r *Rental) address(usual string) string {
	if len(r.config.URLs) > 0 {
		usual = r.config.URLs[0]
	}
	return strings.TrimRight(usual, "/")
}

// variable is the value of the first of names that is set.
func variable(names []string) string {
	for _, name := range names {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return value
		}
	}
	return ""
}

func isURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme)
}

// poll is for a browser that gives no sign when it is up.
func poll(ctx context.Context, try func() error) error {
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fmt.Errorf("it did not come up in time: %w", err)
		}
	}
}
