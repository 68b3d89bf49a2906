package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// thinking stands for the model's latency. It is not timed, and lets the last
	// tool finish its background work before the next is.
	thinking = 150 * time.Millisecond
	// enough is the timed total after which a tool repeats a step no more.
	enough = 3 * time.Second
)

// A bench takes measurements of the chosen contenders.
type bench struct {
	*kit
	contenders  []contender
	repetitions int
	runs        int // replays on a server
	// patience is how long a step may take.
	patience time.Duration
	// failed is set once any result has been wrong.
	failed bool
	// panels are what the chart is to show.
	panels []panel
}

// An entry is a contender's part in the measurement of one page.
type entry struct {
	stage *stage
	run   *run
	err   error
	times []float64
}

// enter starts the contenders, each with its own server, and takes them through the task.
func (b *bench) enter(ctx context.Context, serve func(context.Context) (*stage, error), oneAtATime bool) []entry {
	patience := b.patience
	if !oneAtATime {
		patience *= 3 // They share the CPU.
	}
	entries := make([]entry, len(b.contenders))
	var starting sync.WaitGroup
	for i, c := range b.contenders {
		starting.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			e := &entries[i]
			if e.stage, e.err = serve(ctx); e.err == nil {
				e.run, e.err = b.begin(ctx, c, e.stage.task)
			}
		})
		if oneAtATime {
			starting.Wait()
		}
	}
	starting.Wait()
	return entries
}

func (e *entry) check(ctx context.Context) error {
	if e.stage.check == nil {
		return nil
	}
	return e.stage.check(ctx)
}

func (e *entry) leave() {
	if e.run != nil {
		e.run.stop()
	}
	if e.stage != nil {
		if err := e.stage.close(); err != nil {
			log.Print(err)
		}
	}
	e.run, e.stage = nil, nil
}

// pageRows are the figures of one page.
type pageRows struct{ time, memory, tokens row }

// measurePage times a page's steps. The contenders take turns, and another goes first each round.
func (b *bench) measurePage(ctx context.Context, p page) pageRows {
	log.Print(p.name)
	entries := b.enter(ctx, p.serve, p.heavy)
	for n := range b.repetitions {
		for i := range entries {
			e := &entries[(i+n)%len(entries)]
			if e.err != nil || sum(e.times) > milliseconds(enough) {
				continue
			}
			if e.err = b.timeStep(ctx, e, p, n); e.err != nil {
				e.leave()
			}
		}
	}

	rows := pageRows{newRow(p.name), newRow(p.name), newRow(p.name)}
	for i, c := range b.contenders {
		e := &entries[i]
		var memory, tokens float64
		early := false
		if e.err == nil {
			memory, early = megabytes(e.run.pid()), e.run.early > 0
			tokens, e.err = b.tokens(ctx, e.run.observation)
		}
		e.leave()
		b.note(p.name, c.name, e.err)
		rows.time.cells[c.name] = cell{samples: e.times, early: early, err: e.err}
		rows.memory.cells[c.name] = cell{samples: []float64{memory}, err: e.err}
		rows.tokens.cells[c.name] = cell{samples: []float64{tokens}, err: e.err}
	}
	return rows
}

func (b *bench) timeStep(ctx context.Context, e *entry, p page, n int) error {
	time.Sleep(thinking)
	ctx, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	took, err := e.run.take(ctx, p.step(n))
	if err != nil {
		return err
	}
	e.times = append(e.times, milliseconds(took))
	if err := e.check(ctx); err != nil || p.reset.moves == nil {
		return err
	}
	early := e.run.early
	_, err = e.run.take(ctx, p.reset)
	e.run.early = early
	return err
}

// plainPlaywright names a script, which has no model to give observations to.
const plainPlaywright = "Playwright"

// measureColdStart times each tool from its launch to its first observation of the form.
func (b *bench) measureColdStart(ctx context.Context) row {
	r := newRow("Launch to first observation")
	log.Print(r.name)
	site := newSite()
	defer site.Close()
	form := site.stage("/form", "Register").task

	sample := func(name string, launch func(context.Context) (float64, error)) {
		c := r.cells[name]
		if c.err != nil || sum(c.samples) > milliseconds(enough) {
			return
		}
		time.Sleep(thinking)
		ctx, cancel := context.WithTimeout(ctx, b.patience)
		defer cancel()
		took, err := launch(ctx)
		b.note(r.name, name, err)
		r.cells[name] = cell{samples: append(c.samples, took), err: err}
	}
	for range b.repetitions {
		sample(plainPlaywright, func(ctx context.Context) (float64, error) { return b.launchPlaywright(ctx, form) })
		for _, c := range b.contenders {
			sample(c.name, func(ctx context.Context) (float64, error) {
				start := time.Now()
				run, err := b.begin(ctx, c, form)
				if err != nil {
					return 0, err
				}
				defer run.stop()
				return milliseconds(time.Since(start)), nil
			})
		}
	}
	return r
}

func (k *kit) launchPlaywright(ctx context.Context, t task) (float64, error) {
	home, err := k.home()
	if err != nil {
		return 0, err
	}
	text, err := output(confine(exec.CommandContext(ctx, k.node(), k.path("launch.mjs"), k.browser, t.url), home))
	if err != nil {
		return 0, err
	}
	var launch struct {
		Snapshot     string
		Milliseconds float64
	}
	if err := json.Unmarshal([]byte(text), &launch); err != nil || !t.opening.doneIn(launch.Snapshot) {
		return 0, fmt.Errorf("want %s in %s", t.opening.effect(), text)
	}
	return launch.Milliseconds, nil
}

// note logs what went wrong. A peer that is only too slow is a result, not a failure.
func (b *bench) note(row, contender string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Printf("%s: %s: %v", row, contender, err)
		b.failed = b.failed || strings.HasPrefix(contender, bridleRun.name) || !errors.Is(err, context.DeadlineExceeded)
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
