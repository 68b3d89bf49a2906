package template

import (
	"strings"
	"testing"
)

// An instruction stays one line of the prompt.
func FuzzParse(f *testing.F) {
	f.Add([]byte("version: 1\ninstruction: |\n  Change\n  nothing.\npolicy: {writes: {mode: deny}}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		template, err := parse("a", "a.yaml", text)
		if err != nil && !strings.HasPrefix(err.Error(), "a.yaml:") ||
			err == nil && (template.Instruction == "" || strings.ContainsAny(template.Instruction, "\r\n")) {
			t.Errorf("got %+v and %v", template, err)
		}
	})
}
