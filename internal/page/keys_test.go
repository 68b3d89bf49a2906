package page

import (
	"slices"
	"strings"
	"testing"
)

// The policy judges the chords that SplitKeys gives, so each must stay one chord.
func FuzzSplitKeys(f *testing.F) {
	for _, seed := range []string{"Control+a Delete", "Shift + Enter", "Control++", "+", " ", "a+b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, keys string) {
		chords, _ := SplitKeys(keys)
		for _, chord := range chords {
			if again, err := SplitKeys(chord); err != nil || !slices.Equal(again, []string{chord}) {
				t.Errorf("%q became %q (%v)", chord, again, err)
			}
			if strings.HasSuffix(strings.ToLower(chord), "enter") && !PressesEnter(chord) {
				t.Errorf("%q is not seen to press Enter", chord)
			}
		}
	})
}
