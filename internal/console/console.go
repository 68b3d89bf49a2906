// Package console is the web console. It has no data and no access rules of its
// own: a page is made from what the API tells its caller, and every change is a
// request from the page to the API.
package console

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"path"
	"sync"

	"github.com/bridle-agent/bridle/internal/api"
	"github.com/bridle-agent/bridle/internal/terminal"
	"github.com/bridle-agent/bridle/internal/ui"
)

// policy lets in our own files only, and lets no script turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed templates/*.html
var templateFiles embed.FS

// Handler serves the console. backend is the API, with all of its checks.
func Handler(backend http.Handler) http.Handler {
	c := &console{backend: backend, templates: map[string]func() *template.Template{}}
	for code, language := range languages {
		c.templates[code] = sync.OnceValue(func() *template.Template {
			return ui.Parse(language(), template.FuncMap{
				"asset":    assetPath,
				"artefact": artefactPath,
				"base":     path.Base,
				"size":     fileSize,
				"plain":    terminal.Escape,
				"list":     func(items ...any) []any { return items },
			}, templateFiles, "templates/*.html")
		})
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /assets/{version}/{name}", serveAsset)
	for pattern, load := range map[string]func(*visit) page{
		"/{$}":          home,
		"/runs":         runs,
		"/runs/{id}":    run,
		"/inbox":        inbox,
		"/schedules":    schedules,
		"/recipes":      recipes,
		"/pool":         pool,
		"/sandbox/{id}": sandbox,
		"/insights":     insights,
		"/profiles":     profiles,
		"/secrets":      secrets,
		"/keys":         keys,
		"/pulse":        pulse,
		"/":             notFound,
	} {
		mux.Handle("GET "+pattern, c.serve(load))
	}
	return mux
}

type console struct {
	backend   http.Handler
	templates map[string]func() *template.Template // by language, parsed on first use
}

// page is what a route shows.
type page struct {
	// Template is its file's name. Section is its entry in the menu, and Title its name in English.
	Template, Section, Title string
	// Pulse is where it asks what has changed, if not at its own address.
	Pulse string
	// Events is a stream that tells when to ask.
	Events string
	Data   any
}

// frame is a page with what surrounds it.
type frame struct {
	page
	Me              api.Me
	Language, Theme string
	// Waiting is how many questions wait for a person, as the menu shows it.
	Waiting string
}

func (c *console) serve(load func(*visit) page) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := frame{Language: languageOf(r), Theme: cookie(r, "bridle_theme")}
		v := &visit{Request: r, backend: c.backend, language: languages[f.Language]()}
		v.me = get[api.Me](v, "/v1/me")
		f.Me, f.Waiting, f.page = v.me, waiting(v), load(v)

		status := http.StatusOK
		if v.problem != nil {
			status, f.page = v.problem.Status, page{Template: "error", Title: "Something went wrong", Data: v.problem}
		}
		if status == http.StatusUnauthorized {
			f.page = page{Template: "sign-in", Title: "Sign in"}
		}
		var text bytes.Buffer
		if err := c.templates[f.Language]().ExecuteTemplate(&text, f.Template+".html", f); err != nil {
			http.Error(w, "the console cannot draw this page: "+err.Error(), http.StatusInternalServerError)
			return
		}
		header := w.Header()
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		_, _ = text.WriteTo(w) // the caller may have gone
	}
}

func notFound(v *visit) page {
	v.fail(&problem{Status: http.StatusNotFound})
	return page{}
}

func cookie(r *http.Request, name string) string {
	if c, err := r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}
