package cdpmux

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var downloads = filepath.FromSlash("/box/downloads")

func TestVet(t *testing.T) {
	const refused = ""
	paths := func(path string) string {
		text, _ := json.Marshal(map[string][]string{"files": {filepath.FromSlash(path)}})
		return string(text)
	}
	for _, c := range [][3]string{
		{"Page.navigate", `{"url":"HTTPS://shop.example/"}`, "shop.example"},
		{"Page.navigate", `{"url":"about:blank#top"}`, "top"},
		{"Target.createTarget", ``, "{}"},
		{"Page.navigate", `{"url":" file:///box/x"}`, refused},
		{"Page.navigate", `{"\u0075rl":"devtools://devtools/"}`, refused},
		{"Page.navigate", `{"url":"file:///box/x","url":"https://shop.example/"}`, refused},
		{"Page.navigate", `{"url":"about:version"}`, refused},
		{"Page.navigate", `{"url":"blob:file:///x"}`, refused},
		{"Page.navigate", `{"url":["file:///box/x"]}`, refused},
		{"Fetch.continueRequest", `{"url":"file:///box/x"}`, refused},
		{"Network.loadNetworkResource", `{"url":"file:///box/x"}`, refused},
		{"Target.createBrowserContext", `{"proxyServer":"","disposeOnDetach":false}`, `{"disposeOnDetach":true}`},
		{"Target.createBrowserContext", `{"proxyBypassList":"*"}`, refused},
		{"Target.createBrowserContext", `{"originsWithUniversalNetworkAccess":["https://shop.example"]}`, refused},
		{"Target.sendMessageToTarget", `{}`, refused},
		{"Extensions.loadUnpacked", `{}`, refused},
		{"SomethingNew.enable", `{}`, refused},
		{"Page.addCompilationCache", `{}`, refused},
		{"Page.setDownloadBehavior", `{"behavior":"default"}`, "downloads"},
		{"Browser.setDownloadBehavior", `{"behavior":"deny"}`, "deny"},
		{"DOM.setFileInputFiles", paths("/box/downloads/a1"), "a1"},
		{"DOM.setFileInputFiles", paths("/box/downloads/.."), refused},
		{"DOM.setFileInputFiles", paths("/box/downloads/../profile/Cookies"), refused},
		{"Input.dispatchDragEvent", `{"data":` + paths("/box/profile") + `}`, refused},
		{"Input.dispatchDragEvent", `{"data":{"items":[{"mimeType":"text/uri-list","data":"file:///box/x"}]}}`, refused},
		{"Input.dispatchDragEvent", `{"data":{"items":[{"mimeType":"text/uri-list","data":"https://shop.example/\nfile:///box/x"}]}}`, refused},
		{"Input.dispatchKeyEvent", `{"nativeVirtualKeyCode":72}`, "{}"},
	} {
		params, err := vet(c[0], []byte(c[1]), downloads)
		if (err != nil) != (c[2] == refused) || !strings.Contains(string(params), c[2]) {
			t.Errorf("%s %s: got %s, %v; want %q", c[0], c[1], params, err, c[2])
		}
	}
}

func FuzzOnlyWebURLsPass(f *testing.F) {
	for _, seed := range []string{`{"url":"https://shop.example"}`, `{"URL":"file:///x"}`, `{"url":"fi\tle:x"}`, `null`, `[]`, `{"url":"data:,\ud800"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, params string) {
		passed, err := vet("Page.navigate", []byte(params), downloads)
		if err != nil {
			return
		}
		var fields map[string]any
		if err := json.Unmarshal(passed, &fields); err != nil {
			t.Fatalf("%s is passed on: %v", passed, err)
		}
		address, _ := fields["url"].(string)
		if u, err := url.Parse(address); err == nil && address != "" && !slices.Contains([]string{"http", "https", "data", "blob", "about"}, u.Scheme) {
			t.Errorf("%s is passed on", passed)
		}
	})
}
