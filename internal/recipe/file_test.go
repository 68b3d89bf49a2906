package recipe

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestBrokenFileIsNamedWithItsLine(t *testing.T) {
	const head = "version: 1\nsteps:\n"
	for text, want := range map[string]string{
		"":                                    "r.yaml:1: the recipe is empty",
		"version: 2\nnovelty: 1":              "upgrade Bridle",
		"steps: [{do: back}]":                 "lacks `version: 1`",
		head + "- do: click":                  "r.yaml:3: steps: click needs a control",
		head + "- {do: click, control: Save}": "write its role and name",
		head + "- {do: back, colour: red}":    `r.yaml:3: steps: unknown key "colour"`,
		head + "- {read: a, column: B}":       "needs a row",
		head + "- {read: a, label: A, as: x}": "no conversion",
		head + "- {do: fill, control: 'a \"b\"', with: {text: {{x}}}}": "put quotes around",
		head + "- {read: a, label: A}\n- {read: a.b, label: B}":        "read twice",
	} {
		if _, err := Parse("r.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	stored, err := os.ReadFile("testdata/order-v1.yaml")
	if _, parseErr := Parse("order-v1.yaml", stored); err != nil || parseErr != nil {
		f.Fatal(err, parseErr)
	}
	f.Add(string(stored))
	f.Add("version: 1\nsteps: {do: fill, control: 'a \"b\"', with: {text: 007}}")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := Parse("r.yaml", []byte(text)); err == nil {
			if again, err := Parse("r.yaml", r.YAML()); err != nil || string(again.YAML()) != string(r.YAML()) {
				t.Errorf("%v after writing\n%s", err, r.YAML())
			}
		}
	})
}

func FuzzPatternMatchesItsOwnText(f *testing.F) {
	f.Add(`Order PO-1001: 5 * {} \ 订单`, "PO-1001")
	f.Fuzz(func(t *testing.T, text, value string) {
		text, vars := fold(strings.ToValidUTF8(text, "")), params{"v": strings.ToValidUTF8(value, "")}
		for _, source := range []string{vars.exactly(text), vars.roughly(text)} {
			if !strings.Contains(text, "{{") && !vars.pattern(source).matches(text) {
				t.Errorf("%q does not match %q", source, text)
			}
		}
	})
}

// A number that is read is one in JSON, with the very digits of the page.
func FuzzNumber(f *testing.F) {
	f.Add("-$1,234.50", false)
	f.Add("1.234,5 €", true)
	f.Fuzz(func(t *testing.T, text string, withComma bool) {
		digitsOf := func(text string) string {
			return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' }), "")
		}
		if number, ok := numberIn(text, withComma); ok && (!json.Valid([]byte(number)) || digitsOf(number) != digitsOf(text)) {
			t.Errorf("%q was read as %s", text, number)
		}
	})
}
