package main

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"regexp"
	"strings"
)

// bridleDriver is the model of a `bridle run` with its defaults: the sandbox,
// the policy, the journal and the step screenshots are all on.
type bridleDriver struct {
	relay
	kit  *kit
	home string
}

func newBridle(k *kit, home string) driver { return &bridleDriver{kit: k, home: home} }

func (b *bridleDriver) start(ctx context.Context, t task) (string, error) {
	cmd := exec.Command(b.kit.path("bridle"), "run", t.text, "--url", t.url, "--model", "openai/"+modelName,
		"--max-steps", "1000", "--max-writes", "1000")
	message, err := b.launch(ctx, confine(cmd, b.home, "BRIDLE_HOME="+b.home, "BRIDLE_BROWSER="+b.kit.browser))
	return outlineIn(message), err
}

var outlineControl = regexp.MustCompile(`\[(\d+)\] [\w-]+(?: "[^"]*")?`)

func (*bridleDriver) locate(outline string, m move) string { return idIn(outline, m) }

func idIn(outline string, m move) string {
	for _, control := range outlineControl.FindAllStringSubmatch(outline, -1) {
		if m.isIn(control[0]) {
			return control[1]
		}
	}
	return ""
}

func (b *bridleDriver) act(ctx context.Context, s step) (string, error) {
	var actions []object
	for _, m := range s.moves {
		actions = append(actions, m.action())
	}
	message, err := b.reply(ctx, object{"memory": memory, "actions": actions})
	if s.searches() {
		return message, err
	}
	return outlineIn(message), err
}

// action is the move as Bridle takes it.
func (m move) action() object {
	id := json.Number(m.ref)
	return map[verb]object{
		click:  {"action": "click", "id": id},
		fill:   {"action": "fill", "id": id, "text": m.text},
		choose: {"action": "select", "id": id, "options": []string{m.text}},
		tick:   {"action": "check", "id": id, "checked": true},
		scroll: {"action": "scroll", "direction": "down"},
		search: {"action": "find", "text": m.text},
	}[m.verb]
}

func (*bridleDriver) lookAgain(context.Context, step) (string, error) {
	return "", errors.New("a second look is only for the peers")
}

// outlineIn drops the history, in which an effect might be mentioned without being on the page.
func outlineIn(message string) string {
	_, outline, _ := strings.Cut(message, "<page>\n")
	return outline
}
