package faults

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
)

var ownMemory = regexp.MustCompile(`Pss_(?:Anon|Shmem): +(\d+) kB`)

func megabytes(pids ...int) (total float64) {
	for _, pid := range pids {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		for _, match := range ownMemory.FindAllSubmatch(text, -1) {
			kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
			total += kibibytes * 1024 / 1e6
		}
	}
	return total
}

// A run keeps its last 100 pages, for its recipe. So it is the last third that must be flat.
func TestLongRunKeepsFlatMemory(t *testing.T) {
	steps, allowance := 30, 15.0 // a short run is still filling up, so this finds only a gross leak
	if *full {
		steps, allowance = 300, 10
	}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Query().Get("page"))
		fmt.Fprintf(w, `<!doctype html><h1>Page %d</h1><a href="?page=%d">Next</a><table><tr><th>Order<th>Supplier<th>`, n, n+1)
		for row := range 100 {
			fmt.Fprintf(w, `<tr><td>PO-%d-%d<td>Supplier %d<td><button>Open</button>`, n, row, n*row)
		}
	}))
	defer site.Close()

	trial := newTrial(t, 0, 0)
	// The least of each third, since garbage comes and goes.
	var own, browser [3]float64
	model := modeltest.New(t, func(turn modeltest.Turn) string {
		<-trial.started
		if turn.N == steps {
			return pb.Play(pb.Step{pb.Done("Read.", fmt.Sprint("Page ", steps))})(turn)
		}
		third, pid := turn.N*3/steps, trial.cmd.Process.Pid
		if turn.N%(steps/3) >= steps/6 { // in its second half, when what was loaded lazily is there
			own[third], browser[third] = least(own[third], megabytes(pid)), least(browser[third], megabytes(descendants(pid)...))
		}
		return pb.Play(pb.Step{pb.Click("link", "Next")})(turn)
	})
	trial.cmd = trial.command(t.Context(), "run", "Read every page", "--url", site.URL, "--model", "openai/script", "--max-steps", "400", "--quiet")
	trial.cmd.Env = append(trial.cmd.Env, "OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=not-checked")
	trial.cmd.Stderr = t.Output()
	err := trial.cmd.Start()
	close(trial.started)
	if err == nil {
		err = trial.cmd.Wait()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("MB in each third of %d steps: Bridle %.0f, the browser %.0f", steps, own, browser)
	if own[2] > own[1]+allowance || *full && browser[2] > browser[1]*1.3 {
		t.Error("its memory grows")
	}
}

func least(soFar, next float64) float64 {
	if soFar == 0 {
		return next
	}
	return min(soFar, next)
}
