package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/plain"
)

const schemaPrefix = "#/components/schemas/"

// maxValues bounds a body's, as each is decoded twice and may get an error of its own.
const maxValues = 500_000

var boundedJSON = huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: func(body []byte, into any) error {
	switch depth, values := plain.Measure(body); {
	case depth > plain.MaxDepth:
		return plain.ErrTooDeep
	case values > maxValues:
		return fmt.Errorf("the body has over %d values", maxValues)
	}
	return json.Unmarshal(body, into)
}}

// humaConfig leaves out huma's page of docs, which loads scripts from a CDN.
func humaConfig() huma.Config {
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "Bridle", Version: bridle.Version(), Description: "Run plain-language tasks in sandboxed browsers."},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry(schemaPrefix, schemaNamer()),
				SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}},
			},
		},
		Formats:                      map[string]huma.Format{"application/json": boundedJSON, "json": boundedJSON},
		Transformers:                 []huma.Transformer{withoutValues},
		RejectUnknownQueryParameters: true, // a misspelt filter must not mean no filter
	}
}

// schemaNamer puts the package before the name of a type that is not the first to bear it.
func schemaNamer() func(reflect.Type, string) string {
	var first sync.Map
	return func(t reflect.Type, hint string) string {
		name := huma.DefaultSchemaNamer(t, hint)
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return name
		}
		if bearer, _ := first.LoadOrStore(name, t); bearer == t || t.Name() == "" {
			return name
		}
		room := path.Base(t.PkgPath())
		return strings.ToUpper(room[:1]) + room[1:] + name
	}
}

// documentRoutes comes after all others.
func (s *Server) documentRoutes() {
	markNullable(s.huma.OpenAPI().Components.Schemas)
	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(s.huma.OpenAPI()) })
	s.handleRaw(route{method: "GET", path: "/openapi.json", role: Anyone, hidden: true}, func(w http.ResponseWriter, _ *http.Request) error {
		text, err := document()
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(text) // the caller has gone
		}
		return err
	})
}

// markNullable says of fields such as a result's error that they may be null, which huma does not.
func markNullable(schemas huma.Registry) {
	for name, schema := range schemas.Map() {
		for _, field := range reflect.VisibleFields(schemas.TypeFromRef(schemaPrefix + name)) {
			key := field.Tag.Get("json") // with omitempty, it names no property
			if property := schema.Properties[key]; property != nil && property.Ref != "" && field.Type.Kind() == reflect.Pointer {
				schema.Properties[key] = &huma.Schema{AnyOf: []*huma.Schema{property, {Type: "null"}}}
			}
		}
	}
}
