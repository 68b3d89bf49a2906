package sandbox

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

// wire is a site that reports each POST as it came, and lets any origin make one.
func wire(t *testing.T) (*site, <-chan string) {
	posts, boundary := make(chan string, 10), regexp.MustCompile(`WebKitFormBoundary\w+`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		w.Header().Set("Access-Control-Allow-Headers", "content-type, authorization")
		w.Header()["Set-Cookie"] = []string{"strict=1; SameSite=Strict", "lax=1; SameSite=Lax"}
		r.Header.Del("Sec-Fetch-Storage-Access") // the one that a held write to another site lacks
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			posts <- boundary.ReplaceAllString(fmt.Sprintln(r.URL, r.Header, string(body)), "")
		}
		fmt.Fprint(w, "<!doctype html><body>saved")
	}))
	t.Cleanup(server.Close)
	return &site{Server: server}, posts
}

func TestHeldWriteInAttachedBrowser(t *testing.T) {
	home, posts := wire(t)
	api, apiPosts := wire(t)
	s, gate := started(t, Config{CDP: usersBrowser(t, "")}), newGate(home, api)
	s.Lease(gate)
	tab := newTab(t, s)

	otherSite := strings.Replace(api.URL, "127.0.0.1", "localhost", 1)
	tab.open(t, otherSite) // for its cookies

	const form = `(document.body.innerHTML = '<form method=post action=/save enctype=multipart/form-data><input name=a value=WORD>', document.forms[0].submit())`
	for name, write := range map[string]struct {
		script, reply string
		posts         <-chan string
	}{
		"fetch":        {`fetch("/save?a=1", {method: "POST", body: "WORD", headers: {Authorization: "key"}}).then((r) => r.text())`, "saved", posts},
		"other origin": {`fetch("` + api.URL + `/save", {method: "POST", body: "WORD", credentials: "include", headers: {Authorization: "key", "Content-Type": "text/x"}}).then((r) => r.text())`, "saved", apiPosts},
		"other site":   {`fetch("` + otherSite + `/save", {method: "POST", body: "WORD", credentials: "include"}).then((r) => r.text())`, "saved", apiPosts},
		"beacon":       {`navigator.sendBeacon("/save", "WORD")`, "true", posts},
		"form":         {form, "undefined", posts},
	} {
		t.Run("approved "+name+" arrives as one that was not held", func(t *testing.T) {
			var arrived []string
			tab := tab
			for _, word := range []string{"straight", "approved"} {
				if name == "form" { // the last one may still be loading
					tab = newTab(t, s)
				}
				tab.open(t, home.URL+"/page?n=1")
				if got := tab.eval(t, "%s", strings.ReplaceAll(write.script, "WORD", word)); !strings.HasSuffix(got, write.reply) {
					t.Fatalf("the page got %q", got)
				}
				arrived = append(arrived, strings.ReplaceAll(await(t, "the write", write.posts), word, ""))
			}
			if arrived[0] != arrived[1] {
				t.Errorf("not held: %sheld:     %s", arrived[0], arrived[1])
			}
			if got := await(t, "its outcome", gate.outcomes); got != "200 <nil>" {
				t.Errorf("the gate was told %q", got)
			}
		})
	}

	t.Run("is not sent by a page that follows no redirect", func(t *testing.T) {
		for _, mode := range []string{"error", "manual"} {
			tab.open(t, home.URL)
			tab.eval(t, `fetch("/save", {method: "POST", body: "approved", redirect: %q})`, mode)
			if got := await(t, "its outcome", gate.outcomes); !strings.Contains(got, "not sent") || len(posts) > 0 {
				t.Errorf("%s: the gate was told %q, and %d writes arrived", mode, got, len(posts))
			}
		}
	})

	t.Run("is not sent when the connection drops", func(t *testing.T) {
		tab.open(t, home.URL)
		tab.begin(`fetch("/save", {method: "POST", body: "hold"}).finally(() => fetch("/after", {method: "POST"}))`)
		await(t, "the held write", gate.held)
		s.conn.Close()
		if got := await(t, "the page to go on", posts); !strings.HasPrefix(got, "/after") {
			t.Errorf("the site got %s", got)
		}
	})
}
