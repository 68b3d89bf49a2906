package bridle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bridle-agent/bridle/internal/flow"
	"github.com/bridle-agent/bridle/internal/policy"
	"github.com/bridle-agent/bridle/internal/redact"
)

// Flow is a file of stages that hand JSON to one another. One Flow may serve any
// number of runs at once, and a recipe that one of them learns serves the rest.
type Flow struct {
	file   *flow.Flow
	learnt sync.Map // *Recipe, by the name of its stage
}

// StageResult is how far one stage of a flow got. In a loop, each item counts.
type StageResult struct {
	Name     string `json:"name"`
	Finished int    `json:"finished"`
	// Replayed is how many of those a recipe did in a model's place.
	Replayed int `json:"replayed,omitempty"`
	Skipped  int `json:"skipped,omitempty"`
	// Output is set only if the flow did not succeed, and so has no Data.
	Output json.RawMessage `json:"output,omitempty"`
}

// LoadFlow reads a flow's file, and the recipes and schemas that it names.
func LoadFlow(path string) (*Flow, error) { return LoadFlowWith(path, "", nil) }

// LoadFlowWith is LoadFlow with another url, another schema for the flow's data, or both. What is empty stays the file's.
func LoadFlowWith(path, url string, schema json.RawMessage) (*Flow, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return newFlow(flow.Source{File: path, Dir: dir, URL: url, Schema: schema}.Load())
}

// ParseFlow reads a flow from someone who may not use this machine's files. The recipes and schemas
// that it names are in files. url and schema are as for [LoadFlowWith].
func ParseFlow(text []byte, files map[string][]byte, url string, schema json.RawMessage) (*Flow, error) {
	source := flow.Source{File: "flow", Files: map[string][]byte{}, URL: url, Schema: schema, Foreign: true}
	maps.Copy(source.Files, files)
	source.Files[source.File] = text
	return newFlow(source.Load())
}

func newFlow(file *flow.Flow, err error) (*Flow, error) {
	if err != nil {
		return nil, err
	}
	f := &Flow{file: file}
	_, err = f.urls()
	return f, err
}

// Params returns the names of the variables that a run needs.
func (f *Flow) Params() []string { return slices.Clone(f.file.Params) }

// NeedsModel reports whether the flow has a task or a summary. Any other calls a model only to heal.
func (f *Flow) NeedsModel() bool { return f.file.NeedsModel() }

// urls returns the addresses that name the flow's hosts.
func (f *Flow) urls() (urls []string, err error) {
	add := func(address string) (err error) {
		if address = flow.NamingURL(address); address != "" {
			address, err = webAddress(address)
			urls = append(urls, address)
		}
		return err
	}
	if err := add(f.file.URL); err != nil {
		return nil, fmt.Errorf("%s: %w", f.file.Place, err)
	}
	for _, stage := range f.file.Stages {
		if err := add(stage.URL); err != nil {
			return nil, stage.Explain(err)
		}
	}
	return urls, nil
}

// RunFlow runs a flow's stages in one sandbox, with one journal. cfg's limits bound the
// whole of it. Its error and Result mean what those of [Run] do; the Result's Data
// holds each stage's output by name, unless the flow says which one is its output.
func RunFlow(ctx context.Context, f *Flow, vars map[string]string, cfg Config) (*Result, error) {
	r, err := newFlowRun(f, vars, cfg)
	if err != nil {
		return nil, err
	}
	return r.start(ctx)
}

// newFlowRun refuses all that can be seen to be wrong before a browser starts.
func newFlowRun(f *Flow, vars map[string]string, cfg Config) (r *flowRun, err error) {
	r = &flowRun{flow: f, vars: vars, given: cfg, stages: map[*flow.Stage]settings{}}
	if r.values, err = f.file.NewValues(vars); err != nil {
		return nil, err
	}
	urls, err := f.urls()
	if err != nil {
		return nil, err
	}
	cfg = r.pausing(cfg)
	if _, err := settle(cfg, ""); err != nil { // what is wrong by now is not the file's fault
		return nil, err
	}
	cfg.Policy.Sites = slices.Concat(cfg.Policy.Sites, f.file.Hosts())
	cfg.Policy.Templates = slices.Concat(cfg.Policy.Templates, f.file.Templates)
	whole, err := settle(cfg, f.file.Words(), urls...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.file.Place, err)
	}
	var policies []*policy.Policy
	for _, stage := range f.file.Stages {
		if r.stages[stage], err = settleStage(f.file, stage, cfg, urls); err != nil {
			return nil, stage.Explain(err)
		}
		policies = append(policies, r.stages[stage].policy)
	}
	if whole.policy, err = whole.policy.Over(policies); err != nil {
		return nil, err
	}
	whole.cfg.Policy.RedactForModel = cfg.Policy.RedactForModel || whole.policy.Redaction().Model
	whole.redactor, err = redact.New(whole.policy.Redaction().Rules)
	r.Session, r.whole = newSession(whole), whole.cfg
	return r, err
}

func settleStage(f *flow.Flow, stage *flow.Stage, cfg Config, urls []string) (settings, error) {
	p := &cfg.Policy
	if stage.Role != "" {
		if p.Role != "" && p.Role != stage.Role { // a file must not undo the user's choice
			return settings{}, fmt.Errorf("it asks for the role %s, and the run is given the role %s", stage.Role, p.Role)
		}
		if p.Role == "" && cfg.Hosting != nil {
			return settings{}, fmt.Errorf("it asks for the role %s, which could widen the server's policy; use templates", stage.Role)
		}
		p.Role = stage.Role
	}
	p.Templates, cfg.within = slices.Concat(p.Templates, stage.Templates), stage.Limits.Limits()
	s, err := settle(cfg, f.Words(), urls...)
	if err != nil {
		return s, err
	}
	secrets := s.secrets.Names()
	for _, name := range stage.Secrets {
		if !slices.Contains(secrets, name) {
			return s, fmt.Errorf("{{%s}} is neither one of params nor an earlier stage; if it is a secret, give --secret %[1]s@HOST", name)
		}
	}
	for _, name := range secrets {
		if name == stage.Name || slices.Contains(f.Params, name) {
			return s, errors.New(name + " names both a secret and a stage or a parameter; rename one")
		}
	}
	return s, nil
}
