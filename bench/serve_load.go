package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/internal/demo"
)

// enoughForARate is how many runs each tool is timed over.
const enoughForARate = 40

// atOnce keeps every core busy while a run waits.
func atOnce() int { return 2 * runtime.NumCPU() }

// A rate is how fast some runs went, and the processor time of the whole machine for each.
type rate struct{ perMinute, cpuSeconds float64 }

func rateOf(runs int, do func() error) (rate, error) {
	start, before := time.Now(), busySeconds()
	err := do()
	return rate{float64(runs) / time.Since(start).Minutes(), (busySeconds() - before) / float64(runs)}, err
}

func busySeconds() (seconds float64) {
	text, _ := os.ReadFile("/proc/stat")
	for i, field := range strings.Fields(string(text))[:8] {
		if ticks, _ := strconv.ParseFloat(field, 64); i != 4 && i != 5 { // idle, and waiting for a disk
			seconds += ticks / 100
		}
	}
	return seconds
}

func inParallel(ctx context.Context, runs int, run func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce())
	for i := 0; i < runs && ctx.Err() == nil; i++ {
		group.Go(func() error { return run(ctx, i) })
	}
	return group.Wait()
}

// load signs in and inspects an order many times, each in a fresh browser.
func (b *bench) load(ctx context.Context, s *server, w io.Writer) error {
	runs := min(b.runs, enoughForARate)
	if err := s.idle(ctx); err != nil {
		return err
	}
	oneProcess, err := rateOf(runs, func() error { return b.runPlaywrightTimes(ctx, s, runs) })
	if err != nil {
		return err
	}
	scripts, err := rateOf(runs, func() error {
		return inParallel(ctx, runs, func(ctx context.Context, _ int) error { return b.runPlaywrightTimes(ctx, s, 1) })
	})
	if err != nil {
		return err
	}
	served, err := rateOf(runs, func() error {
		return inParallel(ctx, runs, func(ctx context.Context, _ int) error { return s.inspect(ctx) })
	})
	if err != nil {
		return err
	}
	floor, err := rateOf(runs, func() error {
		return inParallel(ctx, runs, func(ctx context.Context, _ int) error {
			got, err := b.inspectAlone(ctx, s.portalURL, demo.ShippedOrder)
			if err != nil {
				return err
			}
			return got[0].check(s.portal, demo.ShippedOrder)
		})
	})
	if err != nil {
		return err
	}

	lines := [][]string{{"", "Runs a minute", "CPU seconds a run", "Bridle is at least twice as fast"}}
	add := func(name string, r rate, judged string) {
		lines = append(lines, []string{name, number(r.perMinute), fmt.Sprintf("%.2f", r.cpuSeconds), judged})
	}
	twice := func(peer rate) string {
		ratio := served.perMinute / peer.perMinute
		return fmt.Sprintf("%.3g×, %s", ratio, map[bool]string{true: "met", false: "**missed**"}[ratio >= 2])
	}
	add("`bridle serve`", served, "")
	add("Playwright, a script for each run", scripts, twice(scripts))
	add("Playwright, all runs in one process", oneProcess, twice(oneProcess))
	add(chromiumAlone, floor, "")
	printMarkdown(w, fmt.Sprintf("%d replays, each in a fresh browser, %d at a time", runs, atOnce()), lines)
	memory, err := b.endure(ctx, s)
	if err == nil {
		printMemory(w, memory)
	}
	return err
}

func (b *bench) runPlaywrightTimes(ctx context.Context, s *server, runs int) error {
	home, err := b.home()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, b.node(), b.path("inspect-order.mjs"), b.browser, s.portalURL, demo.Username, demo.Password, demo.ShippedOrder)
	text, err := output(confine(cmd, home, fmt.Sprint("RUNS=", runs), fmt.Sprint("AT_ONCE=", atOnce())))
	var all []inspection
	if err != nil || json.Unmarshal([]byte(text), &all) != nil || len(all) != runs {
		return fmt.Errorf("the script gave %.200q: %w", text, err)
	}
	for _, got := range all {
		if err := got.check(s.portal, demo.ShippedOrder); err != nil {
			return err
		}
	}
	return nil
}

// usage is the megabytes of the server's process, and of that with all its sandboxes, once some runs had ended.
type usage struct {
	runs       int
	own, whole float64
	files      int
}

func (s *server) inspect(ctx context.Context) error {
	run, err := s.succeed(ctx, client.Submission{Recipe: inspectOrder, URL: s.portalURL, Vars: map[string]string{"order": demo.ShippedOrder}})
	var got inspection
	if err == nil {
		err = json.Unmarshal(run.Data, &got)
	}
	return cmp.Or(err, got.check(s.portal, demo.ShippedOrder))
}

// glance is a short run, so that a thousand take minutes.
const glance = "{version: 1, steps: [{expect: Next}]}"

// endure samples the memory fifty times, under load. Each tenth run is an inspection.
func (b *bench) endure(ctx context.Context, s *server) (samples []usage, err error) {
	var mu sync.Mutex
	ended := 0
	err = inParallel(ctx, b.runs, func(ctx context.Context, i int) (err error) {
		if i%10 == 0 {
			err = s.inspect(ctx)
		} else {
			_, err = s.succeed(ctx, client.Submission{Recipe: glance, URL: s.linkURL})
		}
		mu.Lock()
		defer mu.Unlock()
		if ended++; ended%max(1, b.runs/50) == 0 {
			files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.pid())) // it has just answered
			own := float64(procFields(fmt.Sprintf("/proc/%d/status", s.pid()))["RssAnon"]) * 1024 / 1e6
			samples = append(samples, usage{runs: ended, own: own, whole: megabytes(s.pid()), files: len(files)})
		}
		if ended%100 == 0 {
			log.Printf("Serve: %d runs", ended)
		}
		return err
	})
	return samples, err
}

// printMemory gives the median of each fifth of the runs.
func printMemory(w io.Writer, samples []usage) {
	lines := [][]string{{"Up to run"}, {"The server's process (MB)"}, {"With its sandboxes (MB)"}, {"Its open files"}}
	medians := make([][]float64, 3)
	for fifth := range slices.Chunk(samples, max(1, len(samples)/5)) {
		lines[0] = append(lines[0], number(float64(fifth[len(fifth)-1].runs)))
		cells := make([]cell, 3)
		for _, u := range fifth {
			for i, value := range []float64{u.own, u.whole, float64(u.files)} {
				cells[i].samples = append(cells[i].samples, value)
			}
		}
		for i, c := range cells {
			lines[i+1], medians[i] = append(lines[i+1], median(c)), append(medians[i], c.value())
		}
	}
	lines[0] = append(lines[0], "Last to first, at most 1.1×")
	for i, m := range medians {
		lines[i+1] = append(lines[i+1], verdict(m[len(m)-1]/m[0], 1.1))
	}
	printMarkdown(w, "Memory under load", lines)
}
