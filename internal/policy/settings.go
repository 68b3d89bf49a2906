package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/host"
	"github.com/bridle-agent/bridle/internal/redact"
)

// settings are the top of a policy file, or one of its roles.
type settings struct {
	Hosts    hostSettings `yaml:"hosts"`
	Actions  actionList   `yaml:"actions"`
	Controls struct {
		Forbid list[phrase] `yaml:"forbid"`
	} `yaml:"controls"`
	Writes struct {
		Mode  Mode        `yaml:"mode"`
		Rules list[*rule] `yaml:"rules"`
	} `yaml:"writes"`
	Limits       limitSettings       `yaml:"limits"`
	Hidden       list[string]        `yaml:"hidden"`
	Redaction    redactionSettings   `yaml:"redaction"`
	OnViolation  reaction            `yaml:"on_violation"`
	MinIsolation isolation           `yaml:"min_isolation"`
	Roles        map[string]settings `yaml:"roles,top"`
}

// A list may be written as its one item. It is nil only if its key is absent.
type list[T any] []T

func (l list[T]) or(other list[T]) list[T] {
	if l == nil {
		return other
	}
	return l
}

// with applies a role. What forbids adds up; what permits is the role's, if it says.
func (s settings) with(role settings) settings {
	s.Hosts = hostSettings{
		Sites:       role.Hosts.Sites.or(s.Hosts.Sites),
		Allow:       role.Hosts.Allow.or(s.Hosts.Allow),
		Deny:        slices.Concat(s.Hosts.Deny, role.Hosts.Deny),
		PassThrough: role.Hosts.PassThrough.or(s.Hosts.PassThrough),
	}
	s.Actions = actionList{Allow: role.Actions.Allow.or(s.Actions.Allow), Deny: slices.Concat(s.Actions.Deny, role.Actions.Deny)}
	s.Controls.Forbid = slices.Concat(s.Controls.Forbid, role.Controls.Forbid)
	s.Hidden = slices.Concat(s.Hidden, role.Hidden)
	if role.Writes.Mode != "" || role.Writes.Rules != nil {
		s.Writes.Mode = cmp.Or(role.Writes.Mode, s.Writes.Mode)
		// A rule that asks would soften a role that denies.
		stopping := slices.DeleteFunc(slices.Clone(s.Writes.Rules), func(ru *rule) bool { return ru.Decision == Allow })
		for i, ru := range stopping {
			if ru.Decision == Ask && s.Writes.Mode == DenyWrites {
				harder := *ru
				harder.Decision = Deny
				stopping[i] = &harder
			}
		}
		s.Writes.Rules = slices.Concat(stopping, role.Writes.Rules)
	}
	l := role.Limits
	s.Limits = limitSettings{
		Steps: cmp.Or(l.Steps, s.Limits.Steps), Time: cmp.Or(l.Time, s.Limits.Time), Tokens: cmp.Or(l.Tokens, s.Limits.Tokens),
		Cost: cmp.Or(l.Cost, s.Limits.Cost), Writes: cmp.Or(l.Writes, s.Limits.Writes),
	}
	patterns := map[string]string{}
	maps.Copy(patterns, s.Redaction.Patterns)
	maps.Copy(patterns, role.Redaction.Patterns)
	s.Redaction = redactionSettings{Keep: role.Redaction.Keep.or(s.Redaction.Keep), Patterns: patterns, Model: s.Redaction.Model || role.Redaction.Model}
	s.MinIsolation = s.MinIsolation.orStronger(role.MinIsolation)
	s.OnViolation = cmp.Or(role.OnViolation, s.OnViolation)
	return s
}

type hostSettings struct {
	Sites       list[hostName] `yaml:"sites"`
	Allow       list[hostName] `yaml:"allow"`
	Deny        list[hostName] `yaml:"deny"`
	PassThrough list[hostName] `yaml:"pass_through"`
}

func (h *hostSettings) Check() error {
	if h.Allow != nil && len(h.Allow) == 0 {
		return errors.New("allow is empty: list the hosts that the run may reach, or remove the key")
	}
	return nil
}

type hostName host.Pattern

func (h *hostName) UnmarshalText(text []byte) error {
	p, err := host.Parse(string(text))
	*h = hostName(p)
	return err
}

func patterns(names []hostName) host.List {
	l := make(host.List, len(names))
	for i, name := range names {
		l[i] = host.Pattern(name)
	}
	return l
}

type actionList struct {
	Allow list[actionName] `yaml:"allow"`
	Deny  list[actionName] `yaml:"deny"`
}

type actionName string

func (a actionName) Check() error {
	if name, isCustom := strings.CutPrefix(string(a), CustomPrefix); isCustom && name != "" {
		return nil
	}
	return oneOf("action", string(a), append(slices.Clone(Actions), CustomPrefix+"NAME")...)
}

// A phrase is words that a control's label may hold.
type phrase struct {
	text  string
	words []string
}

func (p *phrase) UnmarshalText(text []byte) error {
	if *p = (phrase{string(text), words(string(text))}); len(p.words) == 0 {
		return fmt.Errorf("%q has no word to look for", clip(p.text))
	}
	if strings.ContainsAny(p.text, ",，、;；") { // read as one phrase, it would forbid neither
		return fmt.Errorf("%q looks like several labels; write them as a list, [a, b], or leave the punctuation out", clip(p.text))
	}
	return nil
}

type method string

func (m *method) UnmarshalText(text []byte) error {
	*m = method(strings.ToUpper(string(text)))
	return oneOf("method", *m, "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", MethodMessage, MethodAction)
}

func (p *urlPattern) UnmarshalText(text []byte) (err error) {
	*p, err = parseURLPattern(string(text))
	return err
}

func (d Decision) Check() error { return oneOf("decision", d, Allow, Ask, Deny, Drop) }

type reaction string

const stopRun reaction = "stop"

func (r reaction) Check() error { return oneOf("choice", r, "continue", stopRun) }

type limitSettings struct {
	Steps  count    `yaml:"steps"`
	Time   duration `yaml:"time"`
	Tokens count    `yaml:"tokens"`
	Cost   dollars  `yaml:"cost"`
	Writes count    `yaml:"writes"`
}

func (l limitSettings) limits() Limits {
	return Limits{Steps: int(l.Steps), Time: time.Duration(l.Time), Tokens: int(l.Tokens), CostUSD: float64(l.Cost), Writes: int(l.Writes)}
}

type (
	count    int
	duration time.Duration
	dollars  float64
)

func (c *count) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(strings.ReplaceAll(string(text), "_", ""))
	if *c = count(n); err != nil || n <= 0 {
		return fmt.Errorf("%q is not a whole number above zero", clip(string(text)))
	}
	return nil
}

func (d *duration) UnmarshalText(text []byte) error {
	t, err := time.ParseDuration(string(text))
	if *d = duration(t); err != nil || t <= 0 {
		return fmt.Errorf("%q is not a time above zero, such as 90s or 10m", clip(string(text)))
	}
	return nil
}

func (d *dollars) UnmarshalText(text []byte) error {
	f, err := strconv.ParseFloat(string(text), 64)
	if *d = dollars(f); err != nil || !(f > 0) || math.IsInf(f, 0) {
		return fmt.Errorf("%q is not an amount of US dollars above zero, such as 0.50", clip(string(text)))
	}
	return nil
}

type redactionSettings struct {
	Keep     list[string]      `yaml:"keep"`
	Patterns map[string]string `yaml:"patterns"`
	Model    bool              `yaml:"model"`
}

func (r *redactionSettings) Check() error {
	_, err := redact.New(r.redaction().Rules)
	return err
}

func (r *redactionSettings) redaction() Redaction {
	return Redaction{Rules: redact.Rules{Keep: r.Keep, Patterns: r.Patterns}, Model: r.Model}
}
