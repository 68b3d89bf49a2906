package report

import (
	"io"
	"slices"

	"github.com/bridle-agent/bridle/internal/timeline"
	"github.com/bridle-agent/bridle/internal/ui"
)

// Run writes the run in dir as a step-by-step timeline. It may have crashed, or still be going.
func Run(w io.Writer, dir string) error {
	run, err := timeline.Read(dir)
	if err != nil {
		return err
	}
	page := runPage{Run: ui.NewRun(english, run)}
	page.Album.illustrate(page.Story, dir)
	return render(w, "run.html", page)
}

type runPage struct {
	*ui.Run
	Album album
}

// illustrate adds screenshots from the last step back, since a run's trouble is at its end.
func (a *album) illustrate(story ui.Story, dir string) {
	for _, step := range slices.Backward(story.Steps()) {
		if step.Screenshot != nil {
			step.Picture = a.add(func() ([]byte, error) { return step.Screenshot.Load(dir) })
		}
	}
}
