// Package report writes a run or a suite as one self-contained HTML file, and a
// suite as JUnit XML. A page holds no script and loads nothing, and says so in
// its content security policy.
package report

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"net/http"
	"sync"

	"github.com/bridle-agent/bridle/internal/ui"
)

//go:embed templates/*.html
var templateFiles embed.FS

//go:embed templates/report.css
var ownStyle string

// english is the language of reports.
var english ui.Language

// pages are parsed on first use, so that other commands do not pay for them.
var pages = sync.OnceValue(func() *template.Template {
	style := ui.Style + ownStyle
	digest := sha256.Sum256([]byte(style))
	return ui.Parse(english, template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) },
		"policy": func() string {
			return "default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'; base-uri 'none'; form-action 'none'"
		},
	}, templateFiles, "templates/*.html")
})

// render writes nothing unless the whole page can be made.
func render(w io.Writer, name string, view any) error {
	var page bytes.Buffer
	if err := pages().ExecuteTemplate(&page, name, view); err != nil {
		return err
	}
	_, err := page.WriteTo(w)
	return err
}

// maxPictureBytes keeps a page small enough to open and to attach.
const maxPictureBytes = 24 << 20

// album embeds a page's screenshots until they reach maxPictureBytes, so the
// ones that matter most are added first.
type album struct {
	bytes int
	// LeftOut counts those that did not fit, or that are gone or altered.
	LeftOut int
}

// add returns a data URL, or nothing.
func (a *album) add(load func() ([]byte, error)) template.URL {
	if a.bytes < maxPictureBytes {
		if picture, err := load(); err == nil && http.DetectContentType(picture) == "image/jpeg" {
			a.bytes += len(picture)
			return template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(picture))
		}
	}
	a.LeftOut++
	return ""
}
