package session

import (
	"slices"

	"github.com/bridle-agent/bridle/internal/policy"
)

// actions is all that a session can do, in the order that the prompt lists it.
var actions = []*Action{
	Define("navigate", "", navigate),
	Define("back", "", back),
	Define("reload", "", reload),
	Define("click", "", click),
	Define("click_at", "in pixels; for what has no id", clickAt),
	Define("hover", "", hover),
	Define("drag", "onto the id to, or to x,y", drag),
	Define("fill", "replaces the content of a field, date, slider or editor", fill),
	Define("press", "such as Enter or Control+a", press),
	Define("select", "by label; opens any list itself", choose),
	Define("check", "", check),
	Define("scroll", "with id, the pane that it is in", scroll),
	Define("upload", "", upload),
	Define("switch_tab", "", switchTab),
	Define("close_tab", "", closeTab),
	Define("dialog", "answers the browser's own", answerDialog),
	Define("wait", "until text shows, or for seconds", wait),
	Define("find", "the lines with text, anywhere on the page", find),
	Define("read", "the whole page, or a downloaded file, as Markdown; from is a character offset", read),
	Define("screenshot", "", screenshot),
	Define("ask_human", "for a CAPTCHA, a code or a missing fact", askHuman),
}

// Actions lists the actions that the policy allows and that this session has a use for.
func (s *Session) Actions() []*Action { return s.config.Actions(s.gate.Policy()) }

// Actions is [Session.Actions] for a session whose policy in force is p.
func (c Config) Actions(p *policy.Policy) []*Action {
	return slices.DeleteFunc(slices.Concat(actions, c.Custom), func(a *Action) bool {
		if a.isCustom {
			return !c.Policy.AllowsAction(policy.CustomPrefix + a.Name)
		}
		return !p.AllowsAction(a.Name) || a.Name == "upload" && len(c.Files) == 0
	})
}

// Builtin returns the action of that name, or nil if there is none.
func Builtin(name string) *Action {
	if i := slices.IndexFunc(actions, func(a *Action) bool { return a.Name == name }); i >= 0 {
		return actions[i]
	}
	return nil
}
