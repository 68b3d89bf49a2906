package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/demo"
)

//go:embed inspect-order.yaml
var inspectOrder string

// inspectedOrders are read in one browser: the first cold, the others warm.
var inspectedOrders = []string{demo.ShippedOrder, demo.BlockedOrder, "PO-2026-1100", "PO-2026-1200"}

// An inspection is what was read of an order, and how long that took.
type inspection struct {
	Status, ETA  string
	Milliseconds float64
}

func (got inspection) check(portal *demo.Portal, order string) error {
	if !slices.ContainsFunc(portal.Orders(), func(o demo.Order) bool {
		return o.Number == order && strings.EqualFold(o.Status, got.Status) && o.ETA == got.ETA
	}) {
		return fmt.Errorf("%s is not %q, due %q", order, got.Status, got.ETA)
	}
	return nil
}

// An inspector reads inspectedOrders from the portal at url.
type inspector func(ctx context.Context, url, home string) ([]inspection, error)

// replay compares a recipe with the same steps written in Playwright. Both are timed as commands and as libraries.
func (b *bench) replay(ctx context.Context, w io.Writer) {
	command, cold, warm := newRow("Command: from start to exit"), newRow("Library, cold: launch, sign in, inspect"), newRow("Library, warm: inspect another")
	log.Print("Replay")
	portal := demo.New(demo.Options{})
	server := httptest.NewServer(portal)
	defer server.Close()

	inspectors := map[string]inspector{bridleRun.name: b.replayRecipe, plainPlaywright: b.playwrightScript(inspectedOrders)}
	inspectors[chromiumAlone] = func(ctx context.Context, url, _ string) ([]inspection, error) {
		return b.inspectAlone(ctx, url, inspectedOrders...)
	}
	columns := []string{bridleRun.name, plainPlaywright, chromiumAlone}
	for n := range b.repetitions {
		for i := range columns {
			name := columns[(i+n)%len(columns)]
			first, rest := cold.cells[name], warm.cells[name]
			if first.err != nil || sum(first.samples) > milliseconds(enough) {
				continue
			}
			times, err := b.inspect(ctx, inspectors[name], portal, server.URL)
			b.note("Replay", name, err)
			if first.err, rest.err = err, err; err == nil {
				first.samples, rest.samples = append(first.samples, times[0]), append(rest.samples, times[1:]...)
			}
			cold.cells[name], warm.cells[name] = first, rest
		}
	}
	commands := map[string]inspector{bridleRun.name: asCommand(b.runReplayCommand), plainPlaywright: asCommand(b.playwrightScript(inspectedOrders[:1]))}
	for n := range b.repetitions {
		for i := range len(commands) {
			name := columns[(i+n)%len(commands)]
			if c := command.cells[name]; c.err == nil {
				times, err := b.inspect(ctx, commands[name], portal, server.URL)
				b.note("Replay", name, err)
				command.cells[name] = cell{samples: append(c.samples, times...), err: err}
			}
		}
	}
	printTable(w, "Replay of an order inspection (ms)", columns, []row{command, cold, warm},
		target{"At most 1/2 of Playwright", 1.0 / 2, []string{plainPlaywright}})
}

// inspect returns the time of each order, if all that was read is what the portal holds.
func (b *bench) inspect(ctx context.Context, read inspector, portal *demo.Portal, url string) (times []float64, err error) {
	home, err := b.home()
	if err != nil {
		return nil, err
	}
	time.Sleep(thinking)
	ctx, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	inspections, err := read(ctx, url+"/orders", home)
	if err != nil {
		return nil, err
	}
	for i, got := range inspections {
		if err := got.check(portal, inspectedOrders[i]); err != nil {
			return nil, err
		}
		times = append(times, got.Milliseconds)
	}
	return times, nil
}

func (k *kit) replayRecipe(ctx context.Context, url, home string) (inspections []inspection, err error) {
	recipe, err := bridle.ParseRecipe([]byte(inspectOrder + "url: " + url + "\n"))
	if err != nil {
		return nil, err
	}
	start := time.Now()
	session, err := bridle.Open(ctx, "", bridle.Config{
		Home: home, Sandbox: bridle.Sandbox{Browser: k.browser},
		Secrets: []bridle.Secret{{Name: "PASSWORD", Value: demo.Password, Hosts: []string{hostOf(url)}}},
	})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for _, order := range inspectedOrders {
		result, err := session.Replay(ctx, recipe, map[string]string{"order": order})
		if err != nil {
			return nil, err
		}
		if result.Error != nil {
			return nil, result.Error
		}
		read := inspection{Milliseconds: milliseconds(time.Since(start))}
		if err := json.Unmarshal(result.Data, &read); err != nil {
			return nil, err
		}
		inspections, start = append(inspections, read), time.Now()
	}
	return inspections, nil
}

func (k *kit) runReplayCommand(ctx context.Context, url, home string) ([]inspection, error) {
	file := filepath.Join(home, "inspect-order.yaml")
	if err := os.WriteFile(file, []byte(inspectOrder), 0o600); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, k.path("bridle"), "replay", file, "--url", url, "--var", "order="+inspectedOrders[0], "--secret", "PASSWORD@"+hostOf(url), "--json")
	text, err := output(confine(cmd, home, "BRIDLE_HOME="+home, "BRIDLE_BROWSER="+k.browser, "PASSWORD="+demo.Password))
	var result struct{ Data inspection }
	if err == nil {
		err = json.Unmarshal([]byte(text), &result)
	}
	return []inspection{result.Data}, err
}

func hostOf(url string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
	return host
}

func (k *kit) playwrightScript(orders []string) inspector {
	return func(ctx context.Context, url, home string) (inspections []inspection, err error) {
		args := append([]string{k.path("inspect-order.mjs"), k.browser, url, demo.Username, demo.Password}, orders...)
		text, err := output(confine(exec.CommandContext(ctx, k.node(), args...), home))
		if err == nil {
			err = json.Unmarshal([]byte(text), &inspections)
		}
		return inspections, err
	}
}

// asCommand puts the time of a whole command in place of any that it reports.
func asCommand(run inspector) inspector {
	return func(ctx context.Context, url, home string) ([]inspection, error) {
		start := time.Now()
		inspections, err := run(ctx, url, home)
		for i := range inspections {
			inspections[i].Milliseconds = milliseconds(time.Since(start))
		}
		return inspections, err
	}
}
