package console

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/bridle-agent/bridle/internal/ui"
)

//go:embed zh-CN.json
var chinese []byte

var languages = map[string]func() ui.Language{
	"en": func() ui.Language { return nil },
	"zh-CN": sync.OnceValue(func() (l ui.Language) {
		if err := json.Unmarshal(chinese, &l); err != nil {
			panic(err) // the file is embedded
		}
		return l
	}),
}

// languageOf is the visitor's choice, or else the first of their browser's that we speak.
func languageOf(r *http.Request) string {
	for wish := range strings.SplitSeq(cookie(r, "bridle_language")+","+r.Header.Get("Accept-Language"), ",") {
		switch wish = strings.TrimSpace(wish); {
		case strings.HasPrefix(wish, "zh"):
			return "zh-CN"
		case strings.HasPrefix(wish, "en"):
			return "en"
		}
	}
	return "en"
}
