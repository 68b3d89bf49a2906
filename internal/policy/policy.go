// Package policy decides what a run may do: which hosts it reaches, which
// actions it takes and which writes need a person. It holds no state and does no
// I/O beyond reading its file; package gate carries its decisions out.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/host"
	"github.com/bridle-agent/bridle/internal/redact"
)

// Mode says which writes are held.
type Mode string

// The modes.
const (
	RiskyWrites Mode = "risky"
	AskWrites   Mode = "ask"
	DenyWrites  Mode = "deny"
	AllowWrites Mode = "allow"
)

func (m Mode) Check() error {
	return oneOf("write mode", m, RiskyWrites, AskWrites, DenyWrites, AllowWrites)
}

// Limits bound a run. In a Config, zero leaves a limit to the file or the default.
type Limits struct {
	Steps   int
	Time    time.Duration
	Tokens  int
	CostUSD float64
	Writes  int
}

// DefaultLimits apply where neither a flag nor the file sets one.
var DefaultLimits = Limits{Steps: 100, Time: 30 * time.Minute, Tokens: 2_000_000, CostUSD: 5, Writes: 100}

func (l Limits) or(other Limits) Limits {
	return Limits{
		Steps: cmp.Or(l.Steps, other.Steps), Time: cmp.Or(l.Time, other.Time), Tokens: cmp.Or(l.Tokens, other.Tokens),
		CostUSD: cmp.Or(l.CostUSD, other.CostUSD), Writes: cmp.Or(l.Writes, other.Writes),
	}
}

// Config is what a Policy is made from. The zero value gives the defaults.
type Config struct {
	File string // a policy file; the other fields beat it
	Role string // one of the file's roles

	URLs   []string // where the run starts
	Task   string   // the user's own words, before variables are filled in
	Sites  []string // --site, and the hosts of secrets and of the profile
	Allow  []string // --allow
	Writes Mode
	Limits Limits
	// Constraints and Within narrow all of the above.
	Constraints []*Constraint
	Within      Limits
	Confinement *Confinement

	// Isolation is the level of the run's sandbox, if it has one. It must meet MinIsolation, and the file's.
	Isolation, MinIsolation string

	StopOnViolation bool
	// Attended is for a session that a person drives throughout, as in signing in. Hosts
	// are closed as ever, but the named ones do not confine it, and by default no write is held.
	Attended bool
}

// Policy is the rules of one run. It never changes, so it is safe for concurrent use.
type Policy struct {
	url         string
	names       host.List // every named host
	opened      host.List // those that may have a private address
	only        host.List // if not empty, all else is closed
	narrowed    host.List // the same, as a confined job asked
	denied      host.List
	passThrough host.List

	actions     actionList
	forbidden   []phrase
	mode        Mode
	rules       []*rule
	constraints []*Constraint
	ruleOnReads bool // some rule holds or refuses a GET
	limits      Limits
	hidden      []string
	redaction   Redaction
	stop        bool
	attended    bool
	confined    bool
}

// Redaction is the policy's say on personal data.
type Redaction struct {
	Rules redact.Rules
	Model bool // what the model sees is redacted too
}

// New builds a Policy. Its errors are the user's to fix.
func New(c Config) (*Policy, error) {
	s, err := loadSettings(c.File, c.Role)
	if err != nil {
		return nil, err
	}
	if l := c.Limits; l.Steps < 0 || l.Time < 0 || l.Tokens < 0 || l.Writes < 0 || !(l.CostUSD >= 0) || math.IsInf(l.CostUSD, 0) {
		return nil, errors.New("a limit must be a number above zero")
	}
	if c.Role != "" {
		if err := s.bounds(c); err != nil {
			return nil, fmt.Errorf("the role %s %w; a role can only be narrowed", c.Role, err)
		}
	}
	if err := s.MinIsolation.admits(c); err != nil {
		return nil, err
	}
	mode := RiskyWrites
	if c.Attended {
		mode = AllowWrites
	}
	p := &Policy{
		attended:    c.Attended,
		url:         cmp.Or(c.URLs...),
		denied:      patterns(s.Hosts.Deny),
		passThrough: patterns(s.Hosts.PassThrough),
		actions:     s.Actions,
		forbidden:   s.Controls.Forbid,
		mode:        cmp.Or(c.Writes, s.Writes.Mode, mode),
		rules:       s.Writes.Rules,
		ruleOnReads: slices.ContainsFunc(s.Writes.Rules, (*rule).stopsReads),
		limits:      c.Limits.or(s.Limits.limits()).or(DefaultLimits).Within(c.Within),
		hidden:      s.Hidden,
		redaction:   s.Redaction.redaction(),
		stop:        c.StopOnViolation || s.OnViolation == stopRun,
	}
	if err := p.mode.Check(); err != nil {
		return nil, err
	}
	for _, constraint := range c.Constraints {
		p.constrain(constraint)
	}
	if err = p.nameHosts(c, s.Hosts); err == nil && c.Confinement != nil {
		err = p.confine(c, s.Hosts)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Looser reports whether m lets writes go that other would not. An unknown mode is not.
func (m Mode) Looser(other Mode) bool {
	strictness := func(m Mode) int { return slices.Index([]Mode{AllowWrites, RiskyWrites, AskWrites, DenyWrites}, m) }
	return strictness(m) >= 0 && strictness(m) < strictness(other)
}

// bounds refuses a setting that would undo a role, as one left in the environment might.
func (s settings) bounds(c Config) error {
	if c.Writes.Looser(s.Writes.Mode) {
		return fmt.Errorf("has writes set to %s, and --writes says %s", s.Writes.Mode, c.Writes)
	}
	allowed := patterns(s.Hosts.Allow)
	for _, name := range c.Allow {
		u := webURL("https://" + name)
		if len(allowed) > 0 && !slices.Contains(allowed.Strings(), name) && (u == nil || !allowed.MatchesURL(u)) {
			return fmt.Errorf("does not allow %s, which --allow names", clip(name))
		}
	}
	return nil
}

// Limits returns the run's limits, none of which is zero.
func (p *Policy) Limits() Limits { return p.limits }

// Mode says which writes are held.
func (p *Policy) Mode() Mode { return p.mode }

// Hidden returns the CSS selectors of what the model must not see or use.
func (p *Policy) Hidden() []string { return slices.Clone(p.hidden) }

// Redaction says what counts as personal data, and whether the model may see it.
func (p *Policy) Redaction() Redaction { return p.redaction }

// StopsOnViolation reports whether the first refusal ends the run.
func (p *Policy) StopsOnViolation() bool { return p.stop }

func oneOf[T ~string](what string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return fmt.Errorf("unknown %s %q; use one of %s", what, clip(string(value)), strings.Join(names, ", "))
}
