package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/internal/flow"
	"github.com/bridle-agent/bridle/internal/terminal"
)

// takenRemotely are the settings that mean something with --server. All others are the server's own.
var takenRemotely = strings.Fields(`server secret profile file site allow writes template
	max-steps timeout max-tokens max-cost max-writes quiet debug no-input`)

// runOnServer has the server do a task, a recipe or a flow, and reports as for a run here.
func (f runFlags) runOnServer(ctx context.Context, tty *terminal.Terminal, s *settings, job client.Submission) error {
	server, run, err := s.submit(ctx, tty, job)
	if err != nil {
		return err
	}
	run.Dir = runPage(server, run.RunID)
	return f.reportWith(tty, s, &run.Result, func() (*bridle.Recipe, error) { return server.Recipe(ctx, run.RunID) })
}

func runPage(server *client.Client, id string) string { return server.URL + "/runs/" + id }

func jobOf(task bridle.Task) client.Submission {
	return client.Submission{Task: task.Text, URL: task.URL, Schema: task.Schema, Vars: task.Vars}
}

// flowJob sends a flow with the recipes and schemas that it names.
func flowJob(path string, given bridle.Task) (job client.Submission, err error) {
	loaded, err := flow.Source{File: path, Dir: filepath.Dir(path), URL: given.URL, Schema: given.Schema}.Load()
	if err != nil {
		return job, err
	}
	job = jobOf(given)
	job.Flow, job.Files = string(loaded.Source.Files[path]), map[string][]byte{}
	for file, content := range loaded.Source.Files {
		if name, err := filepath.Rel(filepath.Dir(path), file); err == nil && file != path {
			job.Files[filepath.ToSlash(name)] = content
		}
	}
	return job, nil
}

// submit returns the job's run once it has ended. The end of ctx cancels it.
func (s *settings) submit(ctx context.Context, tty *terminal.Terminal, job client.Submission) (*client.Client, *client.Run, error) {
	server := &client.Client{URL: strings.TrimRight(s.server, "/"), Token: strings.TrimSpace(os.Getenv(tokenVariable))}
	if server.Token == "" {
		return nil, nil, fmt.Errorf("--server needs a key's token in $%s; `bridle key create` on the server makes one", tokenVariable)
	}
	if err := s.narrow(&job); err != nil {
		return nil, nil, err
	}
	run, err := server.Submit(ctx, job)
	if refusal, is := errors.AsType[*client.Error](err); is && refusal.Status < http.StatusTooManyRequests {
		return nil, nil, err // bad usage
	}
	if err != nil {
		return nil, nil, &bridle.Error{Status: bridle.Errored, Message: err.Error()}
	}
	id := run.RunID
	if !s.quiet || s.debug {
		err = s.follow(ctx, tty, server, id, job.Rows != nil)
	}
	if err == nil {
		run, err = server.Wait(ctx, id)
	}
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx) // a second signal kills
		_, refused := server.Cancel(ctx, id)
		if run, err = server.Wait(ctx, id); err != nil {
			err = cmp.Or(refused, err)
		}
	}
	if err != nil {
		return nil, nil, &bridle.Error{Status: bridle.Errored, Message: fmt.Sprintf("%v; the run may go on: %s", err, runPage(server, id))}
	}
	return server, run, nil
}

// narrow adds the settings to a job. It refuses those that would be ignored, unless they are mere defaults.
func (s *settings) narrow(job *client.Submission) error {
	policy := s.Policy
	guards := map[string]bool{
		"policy": policy.File != "", "role": policy.Role != "", "min-isolation": policy.MinIsolation != "",
		"stop-on-violation": policy.StopOnViolation, "redact-for-model": policy.RedactForModel,
	}
	for _, setting := range s.offered {
		if guards[setting.name] || len(setting.flagged) > 0 && !slices.Contains(takenRemotely, setting.name) {
			return fmt.Errorf("--%s cannot be sent to a server; give it to `bridle serve`", setting.name)
		}
	}
	for _, secret := range s.Secrets {
		if len(secret.Hosts) > 0 {
			return fmt.Errorf("a server uses the secrets that it keeps, with their own hosts; store %s there, and give --secret %[1]s", secret.Name)
		}
		job.Secrets = append(job.Secrets, secret.Name)
	}
	for _, path := range s.Files {
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("--file: %w", err)
		}
		if job.Files == nil {
			job.Files = map[string][]byte{}
		}
		if _, repeated := job.Files[filepath.Base(path)]; repeated {
			return fmt.Errorf("--file: two files are named %s", filepath.Base(path))
		}
		job.Files[filepath.Base(path)] = content
	}
	job.Profile, job.Sites, job.Allow, job.Writes, job.Templates = s.Profile, policy.Sites, policy.Allow, policy.Writes, policy.Templates
	job.Limits = client.Limits{Steps: s.Limits.Steps, Seconds: s.Limits.Time.Seconds(), Tokens: s.Limits.Tokens, CostUSD: s.Limits.CostUSD, Writes: s.Limits.Writes}
	return nil
}

// follow tells a run's progress until it ends.
func (s *settings) follow(ctx context.Context, tty *terminal.Terminal, server *client.Client, id string, isBatch bool) error {
	tty.Printf(terminal.Faint, "watch it at %s", runPage(server, id))
	tty.Busy("queued")
	told := &progress{tty: tty, debug: s.debug}
	rows := &bar{tty: tty}
	for event, err := range server.Events(ctx, id) {
		if err != nil {
			return err
		}
		var asking client.Approval
		var row struct {
			bridle.BatchRow
			Totals bridle.BatchTotals
		}
		switch {
		case event.Kind == "row" && json.Unmarshal(event.Data, &row) == nil:
			if rows.began.IsZero() {
				rows.start(id, row.Totals)
			}
			rows.row(row.BatchRow, row.Totals)
		case event.Kind == "asking" && json.Unmarshal(event.Data, &asking) == nil:
			what := "The agent asks: " + terminal.Line(asking.Question)
			if asking.Request != nil {
				what = asking.Request.String()
			}
			tty.Printf(terminal.Warning, "%s\nIt waits for a person at %s/inbox", what, server.URL)
			tty.Busy("waiting for a person")
		case !isBatch:
			told.show(event)
		}
	}
	return nil
}
