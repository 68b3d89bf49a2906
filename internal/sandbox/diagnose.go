package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// Check is one line of `bridle doctor`.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Fix is what to run or do. A check that is OK may have one that would make it better.
	Fix string `json:"fix,omitempty"`
}

// fixable is a problem whose remedy Diagnose shows apart.
type fixable struct {
	problem error
	fix     string
}

func (f fixable) Error() string { return f.problem.Error() + "; " + f.fix }

func (f fixable) Unwrap() error { return f.problem }

func failed(name string, err error) Check {
	if f, ok := errors.AsType[fixable](err); ok {
		return Check{Name: name, Detail: f.problem.Error(), Fix: f.fix}
	}
	return Check{Name: name, Detail: err.Error()}
}

// Diagnose checks what config's sandbox needs and, if all is there, starts it.
func Diagnose(ctx context.Context, config Config) []Check {
	if err := config.Validate(); err != nil {
		return []Check{failed("sandbox", err)}
	}
	var checks []Check
	if !config.IsRemote() {
		checks = diagnoseParts(ctx, config.withDefaults())
	}
	if slices.ContainsFunc(checks, func(c Check) bool { return !c.OK }) {
		return checks
	}
	s, err := Start(ctx, config)
	if err != nil {
		return append(checks, failed("sandbox", err))
	}
	defer s.Close()
	checks = append(checks, Check{Name: "sandbox", OK: true, Detail: s.Version() + " with isolation " + s.Isolation()}, s.diagnoseFonts(ctx))
	if s.Attached() {
		return checks
	}
	mechanism, fix := enforcement()
	r := s.limits
	return append(checks, Check{Name: "resources", OK: true, Fix: fix, Detail: fmt.Sprintf("%d CPUs, %s of memory, %d tasks, %s of temp, %s a download; %s",
		r.CPUs, size(r.Memory), r.Tasks, size(r.Temp), size(r.Download), mechanism)})
}

func diagnoseParts(ctx context.Context, config Config) []Check {
	path, err := findBrowser(config)
	checks := []Check{{Name: "browser", OK: true, Detail: path}}
	if err != nil {
		checks[0] = failed("browser", err)
	}
	if config.Isolation == IsolationNamespaces {
		checks = append(checks, diagnoseNamespaces(ctx)...)
	}
	return checks
}

// drawsChinese is false when two characters come out as the same empty box.
const drawsChinese = `new Set([..."订单"].map((character) => {
	const canvas = document.createElement("canvas");
	canvas.getContext("2d").fillText(character, 0, 20);
	return canvas.toDataURL();
})).size === 2`

// diagnoseFonts asks the browser itself, which does not see the user's own fonts.
func (s *Sandbox) diagnoseFonts(ctx context.Context) Check {
	const name = "Chinese fonts"
	browser := s.conn.Browser()
	tab, err := cdp.Call(ctx, browser, target.CreateTarget, target.CreateTargetParams{URL: "about:blank"})
	if err != nil {
		return failed(name, err)
	}
	defer func() {
		_, _ = cdp.Call(ctx, browser, target.CloseTarget, target.CloseTargetParams(tab))
	}()
	attached, err := cdp.Call(ctx, browser, target.AttachToTarget, target.AttachToTargetParams{TargetID: tab.TargetID, Flatten: new(true)})
	if err != nil {
		return failed(name, err)
	}
	drawn, err := cdp.Call(ctx, s.conn.Session(attached.SessionID), runtime.Evaluate, runtime.EvaluateParams{Expression: drawsChinese})
	switch {
	case err != nil:
		return failed(name, err)
	case string(drawn.Result.Value) != "true":
		return Check{Name: name, Detail: "Chinese text would be empty boxes in screenshots", Fix: "sudo apt-get install fonts-noto-cjk"}
	}
	return Check{Name: name, OK: true, Detail: "the browser can draw Chinese text"}
}
