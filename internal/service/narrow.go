package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/policy"
	"github.com/bridle-agent/bridle/internal/profile"
	"github.com/bridle-agent/bridle/internal/secret"
	"github.com/bridle-agent/bridle/internal/template"
)

// serverPolicy returns the policy of the server's flags, and the hosts that they name.
func serverPolicy(cfg bridle.Config) (rules *policy.Policy, open []string, err error) {
	if _, err := bridle.CheckPolicy(bridle.Task{}, bridle.Question{}, cfg); err != nil {
		return nil, nil, err
	}
	p := cfg.Policy
	open = slices.Clone(p.Sites)
	for _, s := range cfg.Secrets {
		if len(s.Hosts) == 0 { // it has the hosts that it was stored with
			if s, err = secret.NewStore(cfg.Home).Get(s.Name); err != nil {
				return nil, nil, err
			}
		}
		open = append(open, s.Hosts...)
	}
	if cfg.Profile != "" {
		login, err := profile.NewStore(cfg.Home).Load(cfg.Profile)
		if err != nil {
			return nil, nil, err
		}
		open = append(open, login.Hosts...)
	}
	rules, err = policy.New(policy.Config{
		File: p.File, Role: p.Role, Allow: p.Allow, Writes: p.Writes, Limits: policy.Limits(cfg.Limits), Confinement: &policy.Confinement{Open: open},
	})
	return rules, open, err
}

// narrow is the one way from a submission to a Config. Its Hosting keeps the hosts that
// the job, its secrets and its profile name from being opened by that.
func (s *Service) narrow(ctx context.Context, tenant string, sub Submission) (cfg bridle.Config, err error) {
	cfg = s.cfg.Run
	cfg.Agent.NoCache = true // one folder would serve all tenants
	cfg.Hosting = &bridle.Hosting{Open: s.open, Only: sub.Allow}
	switch mode := s.rules.Mode(); {
	case sub.Writes.Looser(mode):
		return cfg, refuse(ErrForbidden, "the server has writes set to %s, and %s is looser; start it with --writes %[2]s", mode, sub.Writes)
	case slices.ContainsFunc(sub.Templates, template.IsPath):
		return cfg, refuse(ErrForbidden, "a template is given by its name, and not as a file of the server")
	}
	p := &cfg.Policy
	p.Writes, p.Sites, p.Templates = cmp.Or(sub.Writes, p.Writes), slices.Concat(p.Sites, sub.Sites), slices.Concat(p.Templates, sub.Templates)
	if cfg.Limits, err = sub.Limits.under(cfg.Limits, s.rules.Limits()); err != nil {
		return cfg, err
	}
	if cfg.Secrets, err = s.secretsFor(ctx, tenant, sub); err != nil {
		return cfg, err
	}
	if sub.Profile != "" {
		login, err := profiles.get(ctx, s, tenant, sub.Profile)
		if err != nil {
			return cfg, unknown(err)
		}
		cfg.Profile, cfg.Hosting.LoadProfile = sub.Profile, func(string) ([]byte, error) { return encode(login.value), nil }
	}
	return cfg, nil
}

// under returns the server's limits as they were given, lowered by l. most is what those come to.
func (l RunLimits) under(given bridle.Limits, most policy.Limits) (bridle.Limits, error) {
	switch {
	case min(l.Steps, l.Tokens, l.Writes) < 0 || min(l.Seconds, l.CostUSD) < 0:
		return given, refuse(ErrInvalid, "a limit must be a number above zero")
	case l.Steps > most.Steps || l.Seconds > most.Time.Seconds() || l.Tokens > most.Tokens || l.CostUSD > most.CostUSD || l.Writes > most.Writes:
		return given, refuse(ErrForbidden, "a limit is above the server's, which are %d steps, %g seconds, %d tokens, $%g and %d writes",
			most.Steps, most.Time.Seconds(), most.Tokens, most.CostUSD, most.Writes)
	}
	return bridle.Limits{
		Steps: cmp.Or(l.Steps, given.Steps), Time: cmp.Or(time.Duration(l.Seconds*float64(time.Second)), given.Time),
		Tokens: cmp.Or(l.Tokens, given.Tokens), CostUSD: cmp.Or(l.CostUSD, given.CostUSD), Writes: cmp.Or(l.Writes, given.Writes),
	}, nil
}

// secretsFor returns the server's secrets, and those of the tenant that the submission names.
// Each of the tenant's has its value, so none is looked for in the server's environment.
func (s *Service) secretsFor(ctx context.Context, tenant string, sub Submission) ([]bridle.Secret, error) {
	stored, err := secrets.list(ctx, s, tenant)
	if err != nil {
		return nil, err
	}
	mentioned := sub.mentions()
	chosen := slices.Clone(s.cfg.Run.Secrets)
	has := func(name string) bool {
		return slices.ContainsFunc(chosen, func(other bridle.Secret) bool { return other.Name == name })
	}
	for _, item := range stored {
		_, isVar := sub.Vars[item.name]
		if !has(item.name) && (slices.Contains(sub.Secrets, item.name) || !isVar && mentioned[item.name]) {
			chosen = append(chosen, item.value)
		}
	}
	for _, name := range sub.Secrets {
		if !has(name) {
			return nil, refuse(ErrInvalid, "there is no secret %.80q; store it first", name)
		}
	}
	return chosen, nil
}

// mentions returns the name in each {{NAME}} of the job.
func (sub Submission) mentions() map[string]bool {
	texts, names := []string{sub.Task, sub.Recipe, sub.Flow}, map[string]bool{}
	for name, file := range sub.Files {
		if sub.Flow != "" && strings.Contains(sub.Flow, name) {
			texts = append(texts, string(file))
		}
	}
	for _, text := range texts {
		for rest := range strings.SplitSeq(text, "{{") {
			if name, _, closed := strings.Cut(rest, "}}"); closed {
				names[strings.TrimSpace(name)] = true
			}
		}
	}
	return names
}

// unknown makes it the submission's fault that what it names is not there.
func unknown(err error) error {
	if errors.Is(err, ErrNotFound) {
		return refuse(ErrInvalid, "%v", err)
	}
	return err
}

// ConfigFor narrows the server's Config for a session that is no run, and so has no job and no files.
// Its held writes go to the tenant's approvals under id, and Session.SaveProfile saves to the tenant.
func (s *Service) ConfigFor(ctx context.Context, tenant, id string, sub Submission) (bridle.Config, error) {
	cfg, err := s.narrow(ctx, tenant, sub)
	if err != nil {
		return cfg, err
	}
	cfg.Hosting.SaveProfile = func(name string, state []byte) error { return s.saveProfile(tenant, name, state) }
	asker{Service: s, tenant: tenant, run: id, task: clip(sub.URL)}.attach(&cfg)
	_, err = bridle.CheckPolicy(bridle.Task{URL: sub.URL}, bridle.Question{}, cfg)
	return cfg, invalid(err)
}
