// Package validator checks data against a JSON Schema, within a bound on the
// work. The library alone follows a $ref for ever, which ends the process.
package validator

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bridle-agent/bridle/internal/plain"
)

// A step is one subschema applied to one value.
const (
	baseSteps    = 100_000
	stepsPerByte = 10 // of data
)

var (
	errLoop    = fmt.Errorf("a $ref refers to itself, or leads through over %d others", plain.MaxDepth)
	errTooLong = fmt.Errorf("the schema takes over %d steps, and %d for each byte of data; simplify its $refs", baseSteps, stepsPerByte)
)

// Validator is a schema that has been found fit to check with.
type Validator struct {
	resolved *jsonschema.Resolved
	// targets has every subschema, with what its $ref leads to or nil.
	targets map[*jsonschema.Schema]*jsonschema.Schema
}

// New resolves a schema, which must not change afterwards.
func New(schema *jsonschema.Schema) (*Validator, error) {
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	v := &Validator{resolved, targetsOf(resolved)}
	w := walk{v, baseSteps}
	for s := range v.targets {
		if s.DynamicRef != "" {
			return nil, errors.New("$dynamicRef is not supported; use $ref")
		}
		if err := w.apply(s, nil, 0); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// targetsOf reads fields that the library does not export. To resolve references
// a second time would leave room for the two readings to differ.
func targetsOf(resolved *jsonschema.Resolved) map[*jsonschema.Schema]*jsonschema.Schema {
	targets := map[*jsonschema.Schema]*jsonschema.Schema{}
	for s, info := range reflect.ValueOf(resolved).Elem().FieldByName("resolvedInfos").Seq2() {
		targets[(*jsonschema.Schema)(s.UnsafePointer())] = (*jsonschema.Schema)(info.Elem().FieldByName("resolvedRef").UnsafePointer())
	}
	return targets
}

// Check validates data. No data is taken for null.
func (v *Validator) Check(data json.RawMessage) error {
	var value any
	if len(data) > 0 {
		if err := json.Unmarshal(data, &value); err != nil {
			return err
		}
	}
	w := walk{v, baseSteps + stepsPerByte*len(data)}
	if err := w.apply(v.resolved.Schema(), value, 0); err != nil {
		return err
	}
	return v.resolved.Validate(value)
}

// walk takes every step that the library might.
type walk struct {
	*Validator
	stepsLeft int
}

// apply is given the number of schemas through which s came to apply to this value.
func (w *walk) apply(s *jsonschema.Schema, value any, chain int) error {
	if s == nil {
		return nil
	}
	if w.stepsLeft--; w.stepsLeft < 0 {
		return errTooLong
	} else if chain > plain.MaxDepth {
		return errLoop
	}
	same := slices.Concat([]*jsonschema.Schema{w.targets[s], s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	same = slices.AppendSeq(slices.AppendSeq(same, maps.Values(s.DependentSchemas)), maps.Values(s.DependencySchemas))
	err := w.applyAll(value, chain+1, same...)
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && err == nil; i++ {
			err = w.applyAll(value[i], 0, s.Items, at(s.PrefixItems, i), at(s.ItemsArray, i), s.AdditionalItems, s.Contains, s.UnevaluatedItems)
		}
	case map[string]any:
		for name, member := range value {
			if err == nil {
				others := []*jsonschema.Schema{s.Properties[name], s.AdditionalProperties, s.UnevaluatedProperties, s.PropertyNames}
				err = w.applyAll(member, 0, slices.AppendSeq(others, maps.Values(s.PatternProperties))...)
			}
		}
	}
	return err
}

func (w *walk) applyAll(value any, chain int, schemas ...*jsonschema.Schema) error {
	for _, s := range schemas {
		if err := w.apply(s, value, chain); err != nil {
			return err
		}
	}
	return nil
}

func at(schemas []*jsonschema.Schema, i int) *jsonschema.Schema {
	if i < len(schemas) {
		return schemas[i]
	}
	return nil
}
