package agent

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	clickAction = `{"action":"click","id":4}`
	clickReply  = `{"actions":[` + clickAction + `]}`
)

func TestParseReplyForgivesTheForm(t *testing.T) {
	for name, text := range map[string]string{
		"plain":                  clickReply,
		"code fence":             "```json\n" + clickReply + "\n```",
		"think block":            `<think>Perhaps {"actions":[{"action":"back"}]}, or {"x</think>` + clickReply,
		"think, no opening tag":  `Perhaps {"actions":[{"action":"back"}]}</think>` + clickReply,
		"prose":                  `I'll press [4] {the "button"}: ` + clickReply + " Done {now}.",
		"other JSON in prose":    `Given {"id": 4} and {"action": ...}: ` + clickReply,
		"a second, imagined one": clickReply + `{"actions":[{"action":"done"}]}`,
		"actions as a string":    fmt.Sprintf(`{"actions":%q}`, "["+clickAction+"]"),
		"each action a string":   fmt.Sprintf(`{"actions":[%q]}`, clickAction),
		"actions as one object":  `{"actions":` + clickAction + `}`,
		"a bare action":          clickAction,
		"a bare list":            "[" + clickAction + "]",
		"keyed by name":          `{"action":[{"click":{"id":4}}]}`,
		"nested parameters":      `{"actions":[{"action":"Click","params":{"id":4}}]}`,
		"null parameters":        `{"memory":null,"actions":[{"action":"click","id":4,"button":null}]}`,
		"trailing commas":        `{"actions":[{"action":"click","id":4,}, ],}`,
		"raw line break":         "{\"memory\":\"a\nb </think>\",\"actions\":[" + clickAction + "]}",
		"endless white space":    clickReply + strings.Repeat(" \n", maxReplyBytes),
	} {
		r, err := parseReply(text)
		if got := fmt.Sprintf("%s", r.Calls); err != nil || got != `[{click {"id":4}}]` {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestParseReplySaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" \n\t ":                     "no JSON",
		"I clicked it.":              "no JSON",
		"<think>" + clickReply:       "no JSON",
		`{"memory":"x"}`:             "at least one action",
		`{"actions":[]}`:             "at least one action",
		`{"actions":null}`:           "at least one action",
		`{"actions":["click 4"]}`:    "action 1 is not an object",
		`{"actions":[{"id":4}]}`:     "action 1 is not an object",
		`{"actions":[` + clickAction: "cut off",
		`{"actions":[` + clickAction + `,{"action":back}]}`: "broken",
		clickAction + `,{"action":"fi`:                      "cut off",
		strings.Repeat("x", 2<<20):                          "1 MiB long",
	} {
		if r, err := parseReply(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %s, %v; want %q", text, r.Calls, err, want)
		}
	}
}

func TestTextSurvivesAndNoCutOffReplyIsActedOn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typed := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(`{}[]",\ 中`)))).Draw(t, "typed")
		whole, _ := json.Marshal(map[string]any{"actions": []any{map[string]any{"action": "fill", "text": typed}, map[string]any{"action": "back"}}})
		r, err := parseReply("Sure:\n" + string(whole))
		var params struct{ Text string }
		if err != nil || len(r.Calls) != 2 || json.Unmarshal(r.Calls[0].Params, &params) != nil || params.Text != typed {
			t.Fatalf("%s gave %s, %v", whole, r.Calls, err)
		}
		cut := whole[:rapid.IntRange(0, len(whole)-1).Draw(t, "cut")]
		if r, err := parseReply(string(cut)); err == nil {
			t.Fatalf("%s gave %s", cut, r.Calls)
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add("<think>a</think>```json\n" + clickReply + "```")
	f.Add(`{"action":[{"done":{"data":null,}}],"memory":{"a":"\ud800"}}`)
	f.Add(`{"actions":"\"\""}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parseReply(text)
		if err != nil {
			return
		}
		if len(r.Calls) == 0 {
			t.Error("accepted a reply with no action")
		}
		for _, c := range r.Calls {
			if !json.Valid(c.Params) {
				t.Errorf("parameters %q are not JSON", c.Params)
			}
		}
	})
}
