package recipe

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/bridle-agent/bridle/internal/yamlfile"
)

// Parse reads a recipe. file names it in errors.
func Parse(file string, text []byte) (*Recipe, error) {
	r := &Recipe{}
	if err := yamlfile.DecodeVersioned("recipe", file, text, Version, r); err != nil {
		return nil, err
	}
	return r, nil
}

// YAML writes the recipe as its file.
func (r *Recipe) YAML() []byte { return toYAML(r) }

func toYAML(value any) []byte {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		panic(err) // every value of a recipe came from YAML or JSON
	}
	return text.Bytes()
}

// MarshalYAML writes the numbers in a recipe's schema as numbers.
func (r Recipe) MarshalYAML() (any, error) {
	type plain Recipe
	r.Schema = withYAMLNumbers(r.Schema)
	return plain(r), nil
}

// MarshalYAML does the same for a step's parameters and maps.
func (s Step) MarshalYAML() (any, error) {
	type plain Step
	s.With, _ = withYAMLNumbers(s.With).(map[string]any)
	s.Map, _ = withYAMLNumbers(s.Map).(map[string]any)
	s.Fields = slices.Clone(s.Fields)
	for i := range s.Fields {
		s.Fields[i].Map, _ = withYAMLNumbers(s.Fields[i].Map).(map[string]any)
	}
	return plain(s), nil
}

func withYAMLNumbers(value any) any {
	return mapLeaves(value, func(leaf any) any {
		if number, is := leaf.(json.Number); is {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: number.String()}
		}
		return leaf
	})
}

// mapLeaves copies a JSON value, with change applied to all that is no object or array.
func mapLeaves(value any, change func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, item := range v {
			copied[key] = mapLeaves(item, change)
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = mapLeaves(item, change)
		}
		return copied
	}
	return change(value)
}

func decodeJSON(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// SetSchema gives the recipe a JSON Schema.
func (r *Recipe) SetSchema(schema json.RawMessage) error {
	r.Schema = nil // which another recipe may share
	return decodeJSON(schema, &r.Schema)
}
