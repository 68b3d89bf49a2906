package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/bridle-agent/bridle/internal/api"
	"github.com/bridle-agent/bridle/internal/ui"
)

// visit is one request for a page. After its first problem it reads nothing more, and the page shows that instead.
type visit struct {
	*http.Request
	backend  http.Handler
	language ui.Language
	me       api.Me
	problem  *problem
}

// problem is an error of the API.
type problem struct {
	Status int
	Detail string
}

func (v *visit) fail(p *problem) { v.problem = cmp.Or(v.problem, p) }

// id is the path's, fit to be part of another.
func (v *visit) id() string { return url.PathEscape(v.PathValue("id")) }

// listing is a page of one of the API's lists.
type listing[T any] struct {
	Items []T
	Next  string
}

// get reads a route of the API as the visitor.
func get[T any](v *visit, path string) T {
	body, p := try[T](v, path)
	v.fail(p)
	return body
}

func list[T any](v *visit, path string) []T { return get[listing[T]](v, path).Items }

// try is get for what a page can do without.
func try[T any](v *visit, path string) (body T, _ *problem) {
	if v.problem != nil {
		return body, v.problem
	}
	r, err := http.NewRequestWithContext(v.Context(), http.MethodGet, path, http.NoBody)
	if err != nil {
		return body, &problem{http.StatusBadRequest, err.Error()}
	}
	r.Host, r.RemoteAddr, r.TLS, r.Header = v.Host, v.RemoteAddr, v.TLS, v.Header.Clone()
	r.Header.Set("Accept", "application/json")
	r.Header.Del("Accept-Encoding")
	w := reply{header: http.Header{}, status: http.StatusOK}
	v.backend.ServeHTTP(&w, r)
	if w.status != http.StatusOK {
		p := &problem{Status: w.status}
		_ = json.Unmarshal(w.Bytes(), p) // the status says enough without it
		return body, p
	}
	if err := json.Unmarshal(w.Bytes(), &body); err != nil {
		return body, &problem{http.StatusInternalServerError, "the reply of " + r.URL.Path + " cannot be read: " + err.Error()}
	}
	return body, nil
}

// reply keeps what the API answers.
type reply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
