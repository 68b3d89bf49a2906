package main

import (
	"cmp"
	"context"
	"os/exec"
)

// mcpDriver works Playwright MCP.
type mcpDriver struct {
	mcpClient
	ariaSnapshots
}

var snapshotCall = toolCall{"browser_snapshot", object{}}

// newPlaywrightMCP turns off the snapshot and the code that follow each action,
// so that a step of several actions pays for one snapshot.
func newPlaywrightMCP(flags ...string) func(*kit, string) driver {
	return func(k *kit, home string) driver {
		args := append([]string{
			k.path("node_modules/@playwright/mcp/cli.js"), "--executable-path", k.browser, "--headless", "--isolated",
			"--no-sandbox", "--viewport-size", "1280x720", "--snapshot-mode", "none", "--codegen", "none",
		}, flags...)
		return &mcpDriver{mcpClient: mcpClient{dialogue: dialogue{cmd: confine(exec.Command(k.node(), args...), home)}}}
	}
}

func (d *mcpDriver) start(ctx context.Context, t task) (string, error) {
	tools, err := d.connect(ctx)
	if err != nil {
		return "", err
	}
	d.open(tools, t)
	navigate := toolCall{"browser_navigate", object{"url": t.url}}
	if t.startsWithSearch() {
		return d.turn(ctx, navigate)
	}
	return d.turn(ctx, navigate, snapshotCall)
}

func (d *mcpDriver) act(ctx context.Context, s step) (string, error) {
	var fields []object
	var calls []toolCall
	for _, m := range s.moves {
		switch m.verb {
		case fill, choose, tick:
			fields = append(fields, object{"target": m.ref, "name": m.name, "type": m.fieldType(), "value": cmp.Or(m.text, "true")})
		case click:
			calls = append(calls, toolCall{"browser_click", object{"target": m.ref}})
		case search:
			return d.turn(ctx, toolCall{"browser_find", object{"text": m.text}})
		case scroll: // Its snapshots hold the whole page.
		}
	}
	if fields != nil { // Every step fills before it clicks.
		calls = append([]toolCall{{"browser_fill_form", object{"fields": fields}}}, calls...)
	}
	return d.turn(ctx, append(calls, snapshotCall)...)
}

func (m move) fieldType() string {
	return map[verb]string{fill: "textbox", choose: "combobox", tick: "checkbox"}[m.verb]
}

func (d *mcpDriver) lookAgain(ctx context.Context, _ step) (string, error) {
	observation, err := d.call(ctx, snapshotCall)
	d.replace(observation)
	return observation, err
}
