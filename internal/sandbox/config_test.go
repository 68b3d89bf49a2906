package sandbox

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle-agent/bridle/internal/outcome"
)

func TestValidate(t *testing.T) {
	check(t, Config{}.Validate())
	check(t, Config{BrowserVersion: "156.0", window: Window{Locale: "zh-Hans-CN", TimeZone: "Etc/GMT+8"}}.Validate())
	for want, config := range map[string]Config{
		"is not a version":           {BrowserVersion: "latest"},
		"is negative":                {window: Window{Width: -1}},
		"is not a language tag":      {window: Window{Locale: "en --no-sandbox"}},
		"is not a name such as":      {window: Window{TimeZone: "/etc/passwd"}},
		"unknown isolation":          {Isolation: "none"},
		"must start with http":       {CDP: "localhost:9222"},
		"need a CDP URL":             {CDPHeader: http.Header{"A": {"b"}}},
		"is not a valid HTTP header": {CDP: "ws://127.0.0.1:1", CDPHeader: http.Header{"A": {"b\r\nC: d"}}},
		"that browser has its own":   {CDP: "ws://127.0.0.1:1", UserDataDir: "."},
		"did not start that browser": {CDP: "ws://127.0.0.1:1", Isolation: IsolationNamespaces},
		"cannot be read":             {UserDataDir: "missing"},
		"is not a browser's":         {UserDataDir: "testdata"},
		"2048 bytes is too low":      {Resources: Resources{Memory: 2048}},
		"-1 CPUs":                    {Resources: Resources{CPUs: -1}},
		"threads count":              {Resources: Resources{Tasks: 10}},
	} {
		wantError(t, config.Validate(), want)
	}
}

func TestVersionPin(t *testing.T) {
	_, number, _ := strings.Cut(started(t, Config{}).Version(), "/")
	major, _, _ := strings.Cut(number, ".")
	started(t, Config{BrowserVersion: major})

	_, err := Start(t.Context(), Config{BrowserVersion: major[:len(major)-1]})
	wantError(t, err, "is version "+number, "is pinned")
	if ending := outcome.Ending(err); ending == nil || ending.Status != outcome.Errored || ending.Kind != outcome.Environment {
		t.Errorf("ending = %+v, want an error of the environment", ending)
	}
}

func TestBrowserSetting(t *testing.T) {
	t.Setenv("BRIDLE_BROWSER", filepath.Join(t.TempDir(), "missing"))
	_, err := Start(t.Context(), Config{})
	wantError(t, err, "missing cannot be used", "BRIDLE_BROWSER")
	if first := Diagnose(t.Context(), Config{})[0]; first.OK || !strings.Contains(first.Fix, "BRIDLE_BROWSER") {
		t.Errorf("the first check is %+v", first)
	}
}

func TestCancelledStartLeavesNothing(t *testing.T) {
	temp := shortTemp(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, Config{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want the context's", err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("%s is left", left[0].Name())
	}
}

func TestLocaleTimeZoneAndWindow(t *testing.T) {
	tab := firstTab(t, started(t, Config{window: Window{Locale: "zh-CN", TimeZone: "Asia/Shanghai", Width: 900, Height: 700}}))
	tab.want(t, "zh-CN,Asia/Shanghai,900,true",
		`[navigator.language, Intl.DateTimeFormat().resolvedOptions().timeZone, outerWidth, matchMedia("(hover: hover)").matches]`)
}

func TestDiagnose(t *testing.T) {
	var names []string
	for _, c := range Diagnose(t.Context(), Config{}) {
		if names = append(names, c.Name); !c.OK || c.Detail == "" {
			t.Errorf("%+v", c)
		}
	}
	for _, name := range []string{"browser", "sandbox", "Chinese fonts", "resources"} {
		if !slices.Contains(names, name) {
			t.Errorf("%q is not among the checks %q", name, names)
		}
	}
}

func TestExplainExitShowsNoWordsOfAPage(t *testing.T) {
	err := explainExit("signal: trap", "[1:FATAL:gpu.cc] \x1b[2Jbroken\n[1:INFO:CONSOLE:1] \"No usable sandbox\"\n")
	if want := "the browser ended (signal: trap): [1:FATAL:gpu.cc] [2Jbroken"; err.Error() != want {
		t.Errorf("error = %q, want %q", err, want)
	}
}

// BenchmarkStart reports the time to a tab that runs scripts, and to Close.
func BenchmarkStart(b *testing.B) {
	for _, variant := range []struct {
		name   string
		config Config
	}{
		{"default", Config{}},
		{"full-browser", Config{Browser: fullBrowser(b)}},
		{"no-sandbox", Config{Isolation: IsolationProxy}},
	} {
		b.Run(variant.name, func(b *testing.B) {
			var closing time.Duration
			for b.Loop() {
				s := started(b, variant.config)
				firstTab(b, s).want(b, "2", "1 + 1")
				b.StopTimer()
				began := time.Now()
				check(b, s.Close())
				closing += time.Since(began)
				b.StartTimer()
			}
			b.ReportMetric(closing.Seconds()*1000/float64(b.N), "close-ms")
		})
	}
}
