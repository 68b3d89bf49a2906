package yamlfile

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decoder fills a value from YAML. The library's own would read a key with no
// value as absent and "1.5" as 1, and does not give a bad value's line.
type decoder struct{ file string }

func (d *decoder) fail(n *yaml.Node, key string, err error) error {
	if key != "" {
		err = fmt.Errorf("%s: %w", strings.TrimPrefix(key, "."), err)
	}
	return fmt.Errorf("%s:%d: %w", d.file, n.Line, err)
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value, key string) (err error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if v.Kind() == reflect.Interface { // any JSON value, null too
		return d.anyValue(n, v, key)
	}
	if n.ShortTag() == "!!null" {
		return d.fail(n, key, errors.New("it has no value; give one, or remove it"))
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	_, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case v.Kind() == reflect.Slice:
		err = d.sequence(n, v, key)
	case !isText && (v.Kind() == reflect.Struct || v.Kind() == reflect.Map):
		err = d.mapping(n, v, key)
	default:
		if err = scalar(n, v); err != nil {
			err = d.fail(n, key, err)
		}
	}
	if err != nil {
		return err
	}
	if placed, ok := v.Addr().Interface().(interface{ SetPlace(string) }); ok {
		placed.SetPlace(fmt.Sprintf("%s:%d", d.file, n.Line))
	}
	if checked, ok := v.Addr().Interface().(interface{ Check() error }); ok {
		if err := checked.Check(); err != nil {
			return d.fail(n, key, err)
		}
	}
	return nil
}

// anyValue keeps a date, and digits that start with 0, as the text that they are.
func (d *decoder) anyValue(n *yaml.Node, v reflect.Value, key string) error {
	var value any = n.Value
	var err error
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode && len(n.Content) == 2 && n.Content[0].Kind == yaml.MappingNode:
		return d.fail(n, key, errors.New("put quotes around text that begins with {{"))
	case n.Kind == yaml.MappingNode:
		fields := map[string]any{}
		err = d.mapping(n, reflect.ValueOf(&fields).Elem(), key)
		value = fields
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			err = d.decode(n.Content[i], reflect.ValueOf(&items[i]).Elem(), key)
		}
		value = items
	case tag == "!!null":
		return nil
	case tag == "!!bool":
		value = strings.EqualFold(n.Value, "true")
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(n.Value)):
		value = json.Number(n.Value)
	}
	v.Set(reflect.ValueOf(value))
	return err
}

func scalar(n *yaml.Node, v reflect.Value) error {
	if n.Kind != yaml.ScalarNode {
		return errors.New("expected a single value; put quotes around text with brackets or a colon")
	}
	if !strings.HasPrefix(n.ShortTag(), "!!") {
		return errors.New("text that begins with ! needs quotes around it")
	}
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(n.Value))
	case *bool:
		if n.Decode(target) != nil {
			return fmt.Errorf("%.120q is not true or false", n.Value)
		}
	case *int:
		number, err := strconv.Atoi(n.Value)
		if err != nil {
			return fmt.Errorf("%.120q is not a whole number", n.Value)
		}
		*target = number
	case *float64:
		number, err := strconv.ParseFloat(n.Value, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("%.120q is not a number", n.Value)
		}
		*target = number
	default:
		v.SetString(n.Value)
	}
	return nil
}

func (d *decoder) sequence(n *yaml.Node, v reflect.Value, key string) error {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if item.Kind == yaml.ScalarNode && strings.TrimSpace(item.Value) == "" {
			return d.fail(item, key, errors.New("an item is empty; put quotes around text that begins with #"))
		}
		if err := d.decode(item, v.Index(i), key); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(n *yaml.Node, v reflect.Value, key string) error {
	var keys []string // in the order of the struct's fields
	fields := map[string][]int{}
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	} else {
		for _, field := range reflect.VisibleFields(v.Type()) {
			if name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" && (option != "top" || key == "") {
				keys, fields[name] = append(keys, name), field.Index
			}
		}
	}
	if n.Kind != yaml.MappingNode {
		return d.fail(n, key, errors.New(strings.TrimSuffix("expected keys with values: "+strings.Join(keys, ", "), ": ")))
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		name := pair[0].Value
		if pair[0].Kind != yaml.ScalarNode || pair[0].ShortTag() == "!!merge" {
			return d.fail(pair[0], key, errors.New("a key must be plain text"))
		}
		if line, repeated := lines[name]; repeated {
			return d.fail(pair[0], key, fmt.Errorf("the key %.120q is already on line %d", name, line))
		}
		lines[name] = pair[0].Line

		var value reflect.Value
		switch {
		case v.Kind() == reflect.Map:
			value = reflect.New(v.Type().Elem()).Elem()
		case fields[name] == nil:
			return d.fail(pair[0], key, fmt.Errorf("unknown key %.120q; use one of %s", name, strings.Join(keys, ", ")))
		default:
			value = v.FieldByIndex(fields[name])
		}
		if err := d.decode(pair[1], value, key+"."+name); err != nil {
			return err
		}
		if v.Kind() == reflect.Map {
			v.SetMapIndex(reflect.ValueOf(name), value)
		}
	}
	return nil
}
