package notes

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"Dates are DD/MM.", "---\r\nhosts: [a.example, '*.b.example']\r\n---\r\nText", "---\nhosts: []\n---", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		note, err := parse("example.com_8080.md", content)
		if err != nil && !strings.HasPrefix(err.Error(), "example.com_8080.md:") ||
			err == nil && (!utf8.ValidString(note.Text) || utf8.RuneCountInString(note.Text) > MaxCharacters) {
			t.Errorf("got %+v and %v", note, err)
		}
	})
}
