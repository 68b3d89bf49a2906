package validator

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func check(schema, data string) error {
	var s jsonschema.Schema
	if err := json.Unmarshal([]byte(schema), &s); err != nil {
		return err
	}
	v, err := New(&s)
	if err != nil {
		return err
	}
	return v.Check([]byte(data))
}

var (
	deepList = strings.Repeat("[", 50) + strings.Repeat("]", 50)
	cases    = []struct {
		schema, data string
		want         error
	}{
		{`{"items":{"$ref":"#"}}`, deepList, nil},
		{`{"$defs":{"a":{"$anchor":"b","type":"string"}},"properties":{"x":{"$ref":"#b"}}}`, `{"x":"y"}`, nil},
		{`{"items":{"anyOf":[{"type":"string"},{"type":"number"}]}}`, "[" + strings.Repeat("1,", 50_000) + "1]", nil},
		{`{"$ref":"#"}`, "1", errLoop},
		{`{"properties":{"x":{"$anchor":"a","not":{"$ref":"#a"}}}}`, "1", errLoop},
		{`{"$id":"https://a.example/","dependentSchemas":{"x":{"$ref":"https://a.example/"}}}`, "1", errLoop},
		{`{"items":{"$ref":"#"},"contains":{"$ref":"#"}}`, deepList, errTooLong},
	}
)

func TestWorkIsBounded(t *testing.T) {
	for _, c := range cases {
		if err := check(c.schema, c.data); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.schema, err, c.want)
		}
	}
}

// Every check ends, and its verdict is the same each time, though maps are walked in any order.
func FuzzCheck(f *testing.F) {
	for _, c := range cases {
		f.Add(c.schema, fmt.Sprintf("%.100s", c.data))
	}
	f.Fuzz(func(t *testing.T, schema, data string) {
		if first, second := check(schema, data), check(schema, data); (first == nil) != (second == nil) {
			t.Errorf("got %v, and then %v", first, second)
		}
	})
}
