// Package diagnostics records what helps to debug a run: its traffic, console
// errors, XHR calls, heap and screen. Nothing reaches the disk unmasked.
//
// Text is masked as it arrives and again when it is written, because a token is
// often seen before it is known to be one. It is never cut short before it is
// masked, since half a secret would not be recognised.
package diagnostics

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/disk"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/view"
)

// The files in a run's folder.
const (
	HARFile     = "traffic.har"
	ConsoleFile = "console.json"
	XHRFile     = "xhr.json"
	HeapFile    = "page.heapsnapshot"
	VideoFile   = "video.avi"
)

// Kinds says what to leave in the run's folder besides the journal.
type Kinds struct{ HAR, Console, XHR, Heap, Video bool }

// Config is what a Recorder works with.
type Config struct {
	Kinds
	Dir  string
	Mask func(text string) string
	// Private says that a person is typing. No request or message is kept meanwhile.
	Private func() bool
	// Film starts the video.
	Film func(path string) *view.Film
}

// Recorder keeps the diagnostics of one session, across a rebuilt browser.
// A nil *Recorder records nothing.
type Recorder struct {
	config  Config
	traffic *traffic
	console *console
	film    *view.Film
}

// New starts to record. It returns nil when there is nothing to record, or no folder for it.
func New(config Config) *Recorder {
	if config.Kinds == (Kinds{}) || config.Dir == "" {
		return nil
	}
	r := &Recorder{config: config}
	if config.HAR || config.XHR {
		r.traffic = newTraffic(config.Mask, config.Private, config.HAR)
	}
	if config.Console {
		r.console = &console{mask: config.Mask, private: config.Private, index: map[origin]int{}}
	}
	if config.Video {
		r.film = config.Film(filepath.Join(config.Dir, VideoFile))
	}
	return r
}

// Watch records a tab, frame or worker that has not yet run, and whose Network
// domain is enabled. It never waits, so an event handler may call it.
func (r *Recorder) Watch(target *cdp.Session) {
	if r != nil && r.traffic != nil {
		r.traffic.watch(target)
	}
	if r != nil && r.console != nil {
		r.console.watch(target)
	}
}

// Restarted says that the browser was replaced. The new one reuses its request ids.
func (r *Recorder) Restarted() {
	if r != nil && r.traffic != nil {
		r.traffic.forgetIDs()
	}
}

// Pause keeps frames out of the video while a person may be at the window.
func (r *Recorder) Pause() (resume func()) {
	if r == nil || r.film == nil {
		return func() {}
	}
	return r.film.Pause()
}

// Acted gives the video a frame of what an action left.
func (r *Recorder) Acted() {
	if r != nil {
		r.film.Shoot()
	}
}

// Close takes the heap snapshot of tab, which may be nil, and writes the files.
// Call it before the browser is closed.
func (r *Recorder) Close(tab *cdp.Session) error {
	if r == nil {
		return nil
	}
	var errs []error
	keep := func(name string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot keep %s: %w", name, err))
		}
	}
	keep(VideoFile, r.film.Stop())
	if r.config.Heap {
		keep(HeapFile, saveHeap(tab, filepath.Join(r.config.Dir, HeapFile), r.config.Mask))
	}
	if r.traffic != nil {
		exchanges, missed := r.traffic.stop()
		if r.config.HAR {
			keep(HARFile, r.write(HARFile, newHAR(exchanges, missed, r.config.Mask)))
		}
		if r.config.XHR {
			keep(XHRFile, r.write(XHRFile, summarize(exchanges)))
		}
	}
	if r.console != nil {
		keep(ConsoleFile, r.write(ConsoleFile, r.console.list()))
	}
	return errors.Join(errs...)
}

func (r *Recorder) write(name string, value any) error {
	document, err := plain.Indented(value, " ")
	if err != nil {
		return err
	}
	return disk.Replace(filepath.Join(r.config.Dir, name), journal.MaskJSON(document, r.config.Mask))
}
