package timeline

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bridle-agent/bridle/internal/journal"
)

// noteOf puts an entry into words, or returns a Note with no text.
func noteOf(e journal.Entry) Note {
	d := decode[struct {
		What, Decision, Reason, Hint string
		Of, Step, Diff               string
		Path, URL, Error             string
		File, State, Text, Event, By string
		OK, Approved                 bool
		Bytes                        uint64
		Problems                     []string
		Question                     struct{ Method, URL, Host, Control string }
	}](e)
	switch e.Kind {
	case journal.KindPolicy:
		if d.Decision == "drop" {
			return Note{Tone: Plain, Text: "Dropped " + d.What, Detail: d.Reason}
		}
		if d.Hint != "" {
			d.Reason += "; to allow it, " + d.Hint
		}
		return Note{Tone: Warning, Text: "The policy refused " + d.What, Detail: d.Reason}
	case journal.KindApproval:
		q := d.Question
		what := cmp.Or(strings.TrimSpace(q.Method+" "+q.URL), q.Control, q.Host)
		if d.Approved {
			return Note{Tone: Good, Text: "Approved: " + what, Detail: d.Reason}
		}
		return Note{Tone: Warning, Text: "Not approved: " + what, Detail: d.Reason}
	case journal.KindValidation:
		return validation(d.Of, d.OK, d.Problems)
	case journal.KindHealing:
		return Note{Tone: Warning, Text: "A model healed " + d.Step, Detail: d.Diff}
	case journal.KindDownload:
		if d.Error != "" {
			return Note{Tone: Warning, Text: "The download of " + d.URL + " failed", Detail: d.Error}
		}
		return Note{Tone: Plain, Text: fmt.Sprintf("Downloaded %s, %s", filepath.Base(d.Path), humanize.Bytes(d.Bytes))}
	case journal.KindRecovery:
		return Note{Tone: Warning, Text: "Recovery: " + d.What}
	case journal.KindTakeover:
		return Note{Tone: Plain, Text: takeoverWords[d.Event], Detail: d.By}
	case journal.KindNote:
		return Note{Tone: Plain, Text: fmt.Sprintf("Note %s: %s", cmp.Or(d.File, "for the site"), d.State), Detail: d.Text}
	}
	return Note{}
}

var takeoverWords = map[string]string{"paused": "A person paused the run", "taken": "A person took over", "resumed": "A person let the run go on"}

func validation(of string, ok bool, problems []string) Note {
	note := Note{Tone: Warning, Detail: strings.Join(problems, "\n")}
	isAnswer := of == "done" || of == "extract"
	switch {
	case ok && isAnswer:
		note.Tone, note.Text = Good, "The answer checks out against the pages"
	case ok:
		note.Tone, note.Text = Good, "Checked: "+of
	case isAnswer:
		note.Text = "The answer was rejected"
	case of == "reply":
		note.Text = "The reply could not be used"
	default:
		note.Text = "A check failed: " + of
	}
	return note
}
