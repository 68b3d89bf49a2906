package timeline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/timeline"
	"github.com/bridle-agent/bridle/internal/timeline/timelinetest"
)

func TestAFlowBecomesPartsAndSteps(t *testing.T) {
	run := timelinetest.Flow(t)
	var got strings.Builder
	for _, part := range run.Parts[1:] {
		fmt.Fprintf(&got, "%s %d %s replayed=%t retries=%d\n", part.Stage, part.Item, part.State, part.Replayed, len(part.Retries))
		for _, step := range part.Steps {
			fmt.Fprintf(&got, "  %d %s: %s", step.Number, step.Tone(), step.Headline())
			if shot := step.Screenshot; shot != nil {
				fmt.Fprintf(&got, ", %s after=%t", shot.File, shot.After)
			}
			for _, r := range step.Requests {
				fmt.Fprintf(&got, ", %s %s %d", r.Method, r.State, r.Status)
			}
			got.WriteString("\n")
		}
	}
	const want = `pay 1 finished replayed=false retries=0
  0 plain: navigate
  1 plain: Pay PRIVATE, step-001.jpg after=false, POST sent 200
  2 plain: The answer checks out against the pages
pay 2 retrying replayed=false retries=1
  0 plain: navigate
  3 warning: no button PRIVATE, step-003.jpg after=true
  4 plain: Read “PRIVATE”
  5 warning: click, PRIVATE unknown 0
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
	call := run.Parts[1].Steps[1].Calls[0]
	if call.Memory != "PRIVATE memory" || run.Usage.InputTokens != 300 || *run.Usage.CostUSD != 0.75 || run.ModelCalls != 2 || run.Flow != "flow.yaml" {
		t.Errorf("%+v\n%+v", call, run)
	}
}

func TestWhatIsNoJournal(t *testing.T) {
	dir := t.TempDir()
	for _, content := range []string{"", "not JSON\n{}\n"} {
		_ = os.WriteFile(filepath.Join(dir, "journal.jsonl"), []byte(content), 0o600)
		if _, err := timeline.Read(dir); err == nil {
			t.Errorf("%q was read", content)
		}
	}
}

func TestAScreenshotIsTheRecordedOne(t *testing.T) {
	const sha256OfA = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
	outer := t.TempDir()
	dir := filepath.Join(outer, "run")
	_ = os.Mkdir(dir, 0o700)
	for name, content := range map[string]string{"run/same.jpg": "a", "run/other.jpg": "b", "outside.jpg": "a"} {
		_ = os.WriteFile(filepath.Join(outer, name), []byte(content), 0o600)
	}
	for name, loads := range map[string]bool{"same.jpg": true, "other.jpg": false, "../outside.jpg": false} {
		if _, err := (&timeline.Screenshot{File: name, SHA256: sha256OfA}).Load(dir); (err == nil) != loads {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// A journal may be anybody's. Whatever its entries hold, in whatever order, the timeline can be shown.
func FuzzBuilder(f *testing.F) {
	f.Add("start 0 {\"run_id\":\"a\"}\nstage 0 {\"state\":\"finished\"}\nobservation 1 {}\nscreenshot 1 {}\nmarks 1 {\"steps\":{\"2\":[]}}\naction 1 {}\naction_result 1 {}\nmodel_request 1 {}\nmodel_reply 2 {}\nwrite_intent -1 {\"id\":1}\nwrite_outcome 1 {\"id\":2}\napproval 1 {}\nhealing 1 null\nend 0 {}")
	f.Fuzz(func(t *testing.T, entries string) {
		var b timeline.Builder
		for line := range strings.Lines(entries) {
			var e journal.Entry
			var data string
			if _, err := fmt.Sscan(line, &e.Kind, &e.Step, &data); err == nil && json.Valid([]byte(data)) {
				e.Data = []byte(data)
				b.Add(e)
			}
		}
		for _, part := range b.Timeline.Parts {
			for _, step := range part.Steps {
				_, _ = step.Tone(), step.Headline()
			}
		}
		if _, err := json.Marshal(b.Timeline); err != nil {
			t.Error(err)
		}
	})
}
