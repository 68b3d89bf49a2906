package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bridle-agent/bridle/internal/page"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/recipe"
)

// Playwright writes a test for @playwright/test, as an ES module.
func Playwright(r *recipe.Recipe) ([]byte, error) { return write(r, playwright{}, "spec.mjs.tmpl") }

type playwright struct{}

// literal relies on JSON being JavaScript, with the line separators escaped.
func (playwright) literal(value any) string {
	if cells, is := value.(map[string]string); is && cells == nil {
		return "{}"
	}
	return string(plain.MustJSON(value))
}

func (p playwright) filled(value any) string {
	text := fmt.Sprint(value)
	if recipe.Names(text) != nil {
		return "fill(" + p.literal(text) + ")"
	}
	return p.literal(text)
}

func (p playwright) control(t recipe.Target) string { return p.controlIn(t, "") }

func (p playwright) controlIn(t recipe.Target, next string) string {
	role, name, _ := recipe.SplitControl(t.Control) // the recipe has been checked
	scope := "page"
	switch {
	case isInRow(t) && t.Column != "":
		scope = p.call("cellIn", rowOf(p, t, next), p.literal(t.Column))
	case isInRow(t):
		scope = rowOf(p, t, next)
	case t.Under != "":
		return fmt.Sprintf("under(%s, control(page, %s, %s))", p.literal(t.Under), p.literal(role), p.literal(name))
	}
	return fmt.Sprintf("control(%s, %s, %s)", scope, p.literal(role), p.literal(name))
}

func (p playwright) action(step, next *recipe.Step) (string, error) {
	code, err := p.bareAction(step)
	if step.Do == "dialog" {
		return "// It is answered by the step before.", nil
	}
	// Playwright's action does not return while a dialog is open, so the write that the answer sends is this step's.
	var before string
	sends := step.Sends
	if next.Do == "dialog" {
		answer := "dismiss()"
		if text, hasText := next.With["text"]; next.With["accept"] == true && hasText {
			answer = "accept(" + p.filled(text) + ")"
		} else if next.With["accept"] == true {
			answer = "accept()"
		}
		before, sends = `page.once("dialog", (dialog) => dialog.`+answer+"); ", cmp.Or(next.Sends, sends)
	}
	if sends != "" {
		code = fmt.Sprintf("sends(%s, async () => %s)", p.literal(sends), code)
	}
	return before + "await " + code + ";", err
}

func (p playwright) bareAction(step *recipe.Step) (string, error) {
	target, with := p.controlIn(step.Target, step.Next), step.With
	switch step.Do {
	case "click":
		options := map[string]any{}
		for name, option := range map[string]string{"button": "button", "count": "clickCount"} {
			if with[name] != nil {
				options[option] = with[name]
			}
		}
		return target + ".click(" + strings.TrimSuffix(p.literal(options), "{}") + ")", nil
	case "hover":
		return target + ".hover()", nil
	case "fill":
		return target + ".fill(" + p.filled(with["text"]) + ")", nil
	case "check":
		return target + ".setChecked(" + p.literal(with["checked"] != false) + ")", nil
	case "select":
		return "select(" + target + ", " + p.literal(with["options"]) + ")", nil
	case "upload":
		return "upload(" + target + ", " + p.literal(with["files"]) + ")", nil
	case "press":
		if step.Control == "" {
			target = "page.keyboard"
		}
		return p.press(target, fmt.Sprint(with["keys"])), nil
	case "back":
		return "page.goBack()", nil
	case "reload":
		return "page.reload()", nil
	case "dialog":
		return "", nil
	case "wait":
		if with["text"] != nil {
			return "page.getByText(" + p.filled(with["text"]) + ").first().waitFor()", nil
		}
		return "page.waitForLoadState()", nil
	case "drag":
		if step.To != nil {
			return target + ".dragTo(" + p.control(*step.To) + ")", nil
		}
	case "navigate":
		if with["new_tab"] != true {
			return "goto(" + p.literal(fmt.Sprint(with["url"])) + ")", nil
		}
	}
	return "", fmt.Errorf("this %s has no counterpart in the test; export to Go", step.Do)
}

// press respells keys such as "ctrl+a del": Playwright takes one chord at a time, by the DOM's exact names.
func (p playwright) press(target, keys string) string {
	chords, err := page.SplitKeys(keys)
	if err != nil { // they hold a variable
		return target + ".press(" + p.filled(keys) + ")"
	}
	for i, chord := range chords {
		names := strings.Split(chord, "+")
		for i, name := range names {
			names[i] = page.KeyName(name)
		}
		chords[i] = ".press(" + p.literal(strings.Join(names, "+")) + ")"
	}
	code := target + chords[0]
	for _, chord := range chords[1:] {
		code += ".then(() => page.keyboard" + chord + ")"
	}
	return code
}

func (playwright) call(helper string, arguments ...string) string {
	return "await " + helper + "(" + strings.Join(arguments, ", ") + ")"
}

type jsRule struct {
	Name    string         `json:"name,omitempty"`
	Column  string         `json:"column,omitempty"`
	Pattern string         `json:"pattern,omitempty"`
	As      string         `json:"as,omitempty"`
	Format  string         `json:"format,omitempty"`
	Labels  map[string]any `json:"labels,omitempty"`
}

func (p playwright) conversion(pattern string, c recipe.Conversion) string {
	return p.field(recipe.Field{Pattern: pattern, Conversion: c})
}

func (p playwright) field(f recipe.Field) string {
	return p.literal(jsRule{f.Name, f.Column, f.Pattern, f.As, f.Format, f.Map})
}

func (playwright) statement(expression string) string { return expression + ";" }
