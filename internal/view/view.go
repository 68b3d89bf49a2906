// Package view lets people watch a browser and take it over. One screencast
// serves the console, VNC and recordings, and runs only while one of them looks.
//
// Whoever only watches gets pictures with the secrets painted over. Whoever has
// a Hand on the browser sees it as it is, and what they type stays out of the record.
package view

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"sync"

	"github.com/bridle-agent/bridle/internal/page"
)

// ErrEnded means that the view's browser is gone for good.
var ErrEnded = errors.New("the browser has ended")

// Stage is the browser that a View shows, with what its session must know of.
type Stage struct {
	Browser *page.Browser
	// Mask takes out of text all that the record may not hold.
	Mask func(string) string
	// Still returns the last masked screenshot, if there is one.
	Still func(context.Context) []byte
	// Judge has the policy judge what a person is about to do, and puts later requests down to it.
	Judge func(context.Context, Act) error
	// Record journals a change of Mode.
	Record func(Event)
}

// Act is something that a person or an outside client does, named as the model's action would be.
type Act struct {
	Action string     // click, press (of Enter), navigate, back, reload or dialog
	At     page.Point // of a click
	URL    string     // to navigate to
}

// View is one session's screen, across rebuilt browsers. It is safe for concurrent use.
type View struct {
	stopClock func() (resume func())
	life      context.Context
	end       context.CancelFunc
	typed     typed

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever the state below changes
	stage   *Stage        // nil until the browser has started
	turns   turns
	cast    cast
}

// New returns a View that calls stopClock for as long as it is paused.
func New(stopClock func() (resume func())) *View {
	v := &View{stopClock: stopClock, changed: make(chan struct{})}
	v.life, v.end = context.WithCancel(context.Background())
	return v
}

// Show puts a browser on the view, in place of any other.
func (v *View) Show(stage Stage) { v.update(func() { v.stage = &stage }) }

// Close ends all that watches the view.
func (v *View) Close() { v.end() }

func (v *View) update(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
	v.wake()
}

func (v *View) wake() {
	close(v.changed)
	v.changed = make(chan struct{})
}

// await calls ready, under the lock and at each change, until it says yes.
func (v *View) await(ctx context.Context, ready func() bool) error {
	for v.life.Err() == nil {
		v.mu.Lock()
		isReady, changed := ready(), v.changed
		v.mu.Unlock()
		if isReady {
			return nil
		}
		select {
		case <-changed:
		case <-v.life.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return ErrEnded
}

// screens yields the screen whenever it or the view may have changed. The Stage is nil before the browser starts.
func (v *View) screens(ctx context.Context) iter.Seq2[*Stage, page.Screen] {
	return func(yield func(*Stage, page.Screen) bool) {
		for ctx.Err() == nil && v.life.Err() == nil {
			v.mu.Lock()
			stage, changed := v.stage, v.changed
			v.mu.Unlock()
			var screen page.Screen
			var stirred <-chan struct{}
			if stage != nil {
				screen, stirred = stage.Browser.Screen()
			}
			if !yield(stage, screen) {
				return
			}
			select {
			case <-changed:
			case <-stirred:
			case <-v.life.Done():
			case <-ctx.Done():
			}
		}
	}
}

// State is what a view shows beside the page. Its text is masked, but comes from pages.
type State struct {
	Mode   Mode           `json:"mode"`
	URL    string         `json:"url"`
	Tabs   []page.OpenTab `json:"tabs"`
	Dialog Dialog         `json:"dialog,omitzero"`
}

// Dialog is an open dialog of the browser's own, which no picture shows.
type Dialog struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// States yields the state now and at each change, until ctx or the view ends.
func (v *View) States(ctx context.Context) iter.Seq[State] {
	return func(yield func(State) bool) {
		var last State
		for stage, screen := range v.screens(ctx) {
			state := State{Mode: v.mode(), Tabs: []page.OpenTab{}}
			for _, tab := range screen.Tabs {
				if tab.URL = stage.Mask(tab.URL); tab.Current {
					state.URL = tab.URL
				}
				state.Tabs = append(state.Tabs, tab)
			}
			if d := screen.Dialog; d.Kind != "" {
				state.Dialog = Dialog{d.Kind, stage.Mask(d.Message)}
			}
			if !reflect.DeepEqual(state, last) && !yield(state) {
				return
			}
			last = state
		}
	}
}
