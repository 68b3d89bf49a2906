package ui

import (
	"cmp"
	"fmt"
	"strings"
)

// Language gives the translation of each English phrase. Nil is English.
type Language map[string]string

// T translates a phrase, and fills it in as fmt.Sprintf does.
func (l Language) T(phrase string, args ...any) string {
	if phrase = cmp.Or(l[phrase], phrase); len(args) == 0 {
		return phrase
	}
	return fmt.Sprintf(phrase, args...)
}

// retell translates what a timeline has already put into English: by a phrase
// that is the whole of it, or else the longest that is but for a … at its end.
func (l Language) retell(text string) string {
	if whole, ok := l[text]; ok {
		return whole
	}
	for end := min(len(text), longestOpening); end > 0; end-- {
		if opening, ok := l[text[:end]+"…"]; ok {
			return strings.Replace(opening, "…", text[end:], 1)
		}
	}
	return text
}

const longestOpening = 40
