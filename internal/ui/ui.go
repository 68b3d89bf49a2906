// Package ui is what reports and the console draw alike: the style sheet, a
// run's steps and figures, the bars of charts, and their words in each language.
package ui

import (
	"embed"
	"html/template"
	"io/fs"
)

//go:embed templates/*.html
var templateFiles embed.FS

// Style is the style sheet that the templates need.
//
//go:embed style.css
var Style string

// Parse returns the shared templates, speaking l, with those of files that match pattern.
func Parse(l Language, funcs template.FuncMap, files fs.FS, pattern string) *template.Template {
	shared := template.Must(template.New("").Option("missingkey=error").Funcs(l.formats()).Funcs(funcs).ParseFS(templateFiles, "templates/*.html"))
	return template.Must(shared.ParseFS(files, pattern))
}
