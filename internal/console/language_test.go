package console

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle/internal/ui"
)

func read(t *testing.T, patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if !strings.HasSuffix(file, "_test.go") {
				all.Write(text)
			}
		}
	}
	return all.String()
}

func TestChineseHasEveryPhrase(t *testing.T) {
	phrases := map[string]bool{}
	collect := func(pattern, text string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			phrases[match[1]] = true
		}
	}
	templates := read(t, "templates/*", "../ui/templates/*")
	collect(`[{( ]t "([^"]+)"`, templates)
	collect(`plural [^"]+"([^"]+)"`, templates)
	collect(`(?:\.T\(|Title: |plot\()"([^"]+)"`, read(t, "*.go", "../ui/*.go"))
	// These reach a page as values.
	names := fmt.Sprint(statuses, kinds) + ` closed unfinished finished skipped locator login model no_data policy environment
		pending approved refused answered expired withdrawn ready ended resting draining viewer operator approver admin`
	for _, name := range regexp.MustCompile(`\w+`).FindAllString(names, -1) {
		phrases[ui.Words(name)] = true
	}
	phrases["sent"], phrases["refused"], phrases["unknown"] = true, true, true

	chinese, verbs := languages["zh-CN"](), regexp.MustCompile(`%[.\d]*[a-z]`)
	for _, phrase := range slices.Sorted(maps.Keys(phrases)) {
		if translated := chinese[phrase]; translated == "" {
			t.Errorf("no Chinese for %q", phrase)
		} else if !slices.Equal(verbs.FindAllString(phrase, -1), verbs.FindAllString(translated, -1)) {
			t.Errorf("%q is not filled in as %q is", translated, phrase)
		}
	}
	retold := read(t, "../timeline/*.go", "../ui/story.go")
	for phrase := range chinese {
		if !phrases[phrase] && !strings.Contains(retold, `"`+strings.TrimSuffix(phrase, "…")) {
			t.Errorf("nothing says %q", phrase)
		}
	}
}

func TestTemplatesHaveNoWordsOfTheirOwn(t *testing.T) {
	text := regexp.MustCompile(`(?s)\{\{.*?\}\}`).ReplaceAllString(read(t, "templates/*", "../ui/templates/*"), "")
	text = regexp.MustCompile(`(?s)<path .*?>`).ReplaceAllString(text, "")
	names := []string{"Bridle", "EN", "Slack", "CDP", "VNC", "Ctrl + Enter"}
	for _, match := range regexp.MustCompile(`(?:>|(?:aria-label|title|alt)=")[^<"A-Za-z]*([A-Za-z][^<"]*)`).FindAllStringSubmatch(text, -1) {
		if words := strings.TrimSpace(match[1]); !slices.Contains(names, words) {
			t.Errorf("%q is not translated", words)
		}
	}
}

func TestLanguageOf(t *testing.T) {
	for _, c := range []struct{ cookie, browser, want string }{
		{"", "", "en"}, {"", "de, zh-TW;q=0.8, en;q=0.5", "zh-CN"}, {"en", "zh-CN", "en"}, {"zh-CN", "en", "zh-CN"}, {"../x", "fr", "en"},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("Cookie", "bridle_language="+c.cookie)
		r.Header.Set("Accept-Language", c.browser)
		if got := languageOf(r); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
