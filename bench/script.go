package main

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
)

// scriptDriver feeds the steps to peers/script.mjs. Its observation is only the text that it waited for.
type scriptDriver struct {
	dialogue
	kit  *kit
	home string
}

func newScript(k *kit, home string) driver { return &scriptDriver{kit: k, home: home} }

func (d *scriptDriver) start(ctx context.Context, t task) (string, error) {
	d.cmd = confine(exec.Command(d.kit.node(), d.kit.path("script.mjs"), d.kit.browser, t.url), d.home)
	if err := d.launch(); err != nil {
		return "", err
	}
	return d.act(ctx, t.opening)
}

func (*scriptDriver) locate(_ string, m move) string { return m.role }

func (d *scriptDriver) act(ctx context.Context, s step) (shown string, err error) {
	defer context.AfterFunc(ctx, d.stop)()
	methods := map[verb]string{click: "click", fill: "fill", choose: "selectOption", tick: "check"}
	moves := []object{}
	for _, m := range s.moves {
		if method := methods[m.verb]; method != "" {
			moves = append(moves, object{"method": method, "role": m.role, "name": m.name, "field": m.field, "text": m.text})
		}
	}
	if d.requests.Encode(object{"moves": moves, "shows": s.shows, "hides": s.hides}) != nil || d.replies.Decode(&shown) != nil {
		d.stop()
		return "", cmp.Or(ctx.Err(), d.failure())
	}
	return shown, nil
}

func (*scriptDriver) lookAgain(context.Context, step) (string, error) {
	return "", errors.New("a script waits, and does not look")
}

func (*scriptDriver) prompts() []string { return nil }
