package main

import (
	"context"
	"os/exec"
	"regexp"
	"strings"
)

// stagehandDriver is the model of the loop in peers/stagehand.mjs.
type stagehandDriver struct {
	relay
	kit  *kit
	home string
}

func newStagehand(k *kit, home string) driver { return &stagehandDriver{kit: k, home: home} }

func (s *stagehandDriver) start(ctx context.Context, t task) (string, error) {
	browser := s.kit.browser
	if strings.Contains(browser, "headless-shell") { // Stagehand is an extension, which the shell cannot load.
		var err error
		if browser, err = findBrowser("chromium"); err != nil {
			return "", err
		}
	}
	message, err := s.launch(ctx, confine(exec.Command(s.kit.node(), s.kit.path("stagehand.mjs"), browser, t.url, t.text), s.home))
	return treeIn(message), err
}

// A node of its tree is `[0-7] button: Save`.
var treeNode = regexp.MustCompile(`(?m)^\s*\[(\d+-\d+)\] (?:scrollable, )?([\w-]+)[^:\n]*(?:: (.*))?$`)

func (*stagehandDriver) locate(tree string, m move) string {
	for _, node := range treeNode.FindAllStringSubmatch(tree, -1) {
		role := node[2]
		if role == "select" {
			role = "combobox"
		}
		if role == m.role && m.isCalled(node[3]) {
			return node[1]
		}
	}
	return ""
}

func (s *stagehandDriver) act(ctx context.Context, step step) (string, error) {
	methods := map[verb]string{click: "click", tick: "click", fill: "fill", choose: "selectOptionFromDropdown"}
	elements := []object{}
	for _, m := range step.moves {
		arguments := []string{}
		if m.text != "" {
			arguments = append(arguments, m.text)
		}
		if method := methods[m.verb]; method != "" { // Its tree holds the whole page, so it never scrolls.
			elements = append(elements, object{"elementId": m.ref, "description": m.name, "method": method, "arguments": arguments})
		}
	}
	message, err := s.reply(ctx, object{"elements": elements})
	return treeIn(message), err
}

func (s *stagehandDriver) lookAgain(ctx context.Context, _ step) (string, error) {
	s.sent = s.sent[:len(s.sent)-1]
	return s.act(ctx, step{})
}

// treeIn drops the task, which may mention an effect.
func treeIn(message string) string {
	_, tree, _ := strings.Cut(message, "Accessibility Tree:")
	return tree
}
