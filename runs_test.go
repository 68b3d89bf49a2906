package bridle_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle"
)

func TestRunThatNeverBeganIsNotListed(t *testing.T) {
	home := t.TempDir()
	for id, journal := range map[string]string{"unbegun": "", "damaged": "{}\n"} {
		dir := filepath.Join(home, "runs", id)
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "journal.jsonl"), []byte(journal), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	var errs []error
	for _, err := range bridle.Runs(home) {
		errs = append(errs, err)
	}
	if len(errs) != 1 || errs[0] == nil || !strings.Contains(errs[0].Error(), "damaged") {
		t.Errorf("it yields %v, want only the damaged run's error", errs)
	}
}
