package console

import (
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/timeline"
	"github.com/bridle-agent/bridle/internal/ui"
)

// stepsInFull is how many steps of a run that is going keep their prompts, since its page is sent anew at each change.
const stepsInFull = 5

type runPage struct {
	service.Run
	// Record is nil until the run has a journal, and for a batch.
	Record *ui.Run
	// Shown is the step to open at: the latest with evidence on its picture, or else the last.
	Shown *ui.Step
	Held  []question

	Requests         []request
	Refusals         []refusal
	Downloads, Files []service.Artefact
}

type request struct {
	*timeline.Request
	Step int
}

type refusal struct {
	timeline.Note
	Step int
}

func run(v *visit) page {
	path := "/v1/runs/" + v.id()
	found, trouble := try[service.Run](v, path)
	if trouble != nil && trouble.Status == http.StatusNotFound {
		return sandboxInstead(v, trouble)
	}
	v.fail(trouble)
	data := &runPage{Run: found}
	p := page{Template: "run", Section: "/runs", Title: "Run", Data: data}
	switch record, trouble := try[*timeline.Timeline](v, path+"/timeline"); {
	case trouble == nil:
		data.tell(ui.NewRun(v.language, record))
	case trouble.Status >= http.StatusInternalServerError:
		v.fail(trouble)
	}
	if !data.Ended() {
		p.Events, data.Held = path+"/events", pending(v, data.RunID)
		if len(data.Held) > 0 {
			data.Shown = nil // the question says it all
		}
		return p
	}
	p.Pulse = "/pulse"
	for _, file := range list[service.Artefact](v, path+"/artifacts") {
		// A batch has a folder for each row, of which only the downloads are listed.
		if strings.Contains("/"+file.Name, "/downloads/") {
			data.Downloads = append(data.Downloads, file)
		} else if file.Size > 0 && !strings.HasPrefix(file.Name, "runs/") && !strings.HasSuffix(file.Name, ".jpg") {
			data.Files = append(data.Files, file)
		}
	}
	return p
}

// sandboxInstead is for the links of approvals, whose run may be a sandbox.
func sandboxInstead(v *visit, noRun *problem) page {
	p := sandbox(v)
	if v.problem != nil {
		v.problem = noRun
	}
	return p
}

func (p *runPage) tell(record *ui.Run) {
	p.Record = record
	steps := record.Story.Steps()
	var marked *ui.Step
	for i, step := range steps {
		p.Shown = step
		if step.Screenshot != nil {
			step.Picture = template.URL(artefactPath(p.RunID, step.Screenshot.File))
			if len(step.Screenshot.Marks) > 0 {
				marked = step
			}
		}
		for _, sent := range step.Requests {
			p.Requests = append(p.Requests, request{sent, step.Number})
		}
		for _, note := range step.Notes {
			if note.Tone == timeline.Warning && (note.Kind == journal.KindPolicy || note.Kind == journal.KindApproval) {
				p.Refusals = append(p.Refusals, refusal{note, step.Number})
			}
		}
		if !p.Ended() && i < len(steps)-stepsInFull {
			for _, call := range step.Calls {
				call.Prompt = ""
			}
		}
	}
	if marked != nil && p.Ended() {
		p.Shown = marked
	}
}

func artefactPath(run, name string) string {
	return (&url.URL{Path: "/v1/runs/" + run + "/artifacts/" + name}).EscapedPath()
}

func fileSize(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
