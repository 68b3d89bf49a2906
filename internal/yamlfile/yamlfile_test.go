package yamlfile

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle/internal/plain"
)

// What is read has a JSON form within the limits, and what is refused names its file.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"any: {a: [1, 01, 2026-01-01, ~]}\nlist: one", "any: &a [*a]", "any: [&a [x, x], &b [*a, *a], *b]", "version: 2\nnew: 1", "\xff\xfea\x00:\x00", "any: {? [a] : b}\n---\na"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var file struct {
			Version int                `yaml:"version"`
			Any     any                `yaml:"any"`
			List    []string           `yaml:"list"`
			Map     map[string]float64 `yaml:"map"`
			Switch  *bool              `yaml:"switch"`
		}
		if err := DecodeVersioned("file", "a.yaml", text, 1, &file); err != nil {
			if !strings.HasPrefix(err.Error(), "a.yaml:") {
				t.Errorf("the error lacks its file: %v", err)
			}
			return
		}
		encoded, err := json.Marshal(file)
		if depth, _ := plain.Measure(encoded); err != nil || depth > plain.MaxDepth || file.Version > 1 {
			t.Errorf("read %s (%v)", encoded, err)
		}
	})
}
