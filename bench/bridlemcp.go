package main

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
)

// bridleMCPDriver works `bridle mcp`, with the sandbox, the policy and the journal on.
type bridleMCPDriver struct {
	mcpClient
	kit  *kit
	home string
	page []string // its lines, as a model knows them from the replies
}

func newBridleMCP(k *kit, home string) driver { return &bridleMCPDriver{kit: k, home: home} }

func (b *bridleMCPDriver) start(ctx context.Context, t task) (string, error) {
	host := strings.Split(t.url, "/")[2]
	b.cmd = confine(exec.Command(b.kit.path("bridle"), "mcp", "--site", host), b.home, "BRIDLE_HOME="+b.home, "BRIDLE_BROWSER="+b.kit.browser)
	tools, err := b.connect(ctx)
	if err != nil {
		return "", err
	}
	b.open(tools, t)
	return b.follow(b.turn(ctx, toolCall{"navigate", object{"url": t.url}}))
}

func (*bridleMCPDriver) locate(outline string, m move) string { return idIn(outline, m) }

func (b *bridleMCPDriver) act(ctx context.Context, s step) (page string, err error) {
	for _, m := range s.moves {
		arguments := m.action()
		call := toolCall{arguments["action"].(string), arguments}
		delete(arguments, "action")
		if page, err = b.follow(b.turn(ctx, call)); err != nil {
			return "", err
		}
	}
	return page, nil
}

// follow returns the page as it is after a reply.
func (b *bridleMCPDriver) follow(reply string, err error) (string, error) {
	if outline := outlineIn(reply); outline != "" {
		b.page = strings.Split(outline, "\n")
	}
	_, changes, _ := strings.Cut(reply, "<changes>\n")
	for line := range strings.SplitSeq(changes, "\n") {
		if come, came := strings.CutPrefix(line, "+ "); came {
			b.page = append(b.page, come)
		} else if gone, went := strings.CutPrefix(line, "- "); went {
			b.page = slices.DeleteFunc(b.page, func(old string) bool { return strings.Split(old, " ←new")[0] == gone })
		}
	}
	return strings.Join(b.page, "\n"), err
}

func (*bridleMCPDriver) lookAgain(context.Context, step) (string, error) {
	return "", errors.New("a second look is only for the peers")
}
