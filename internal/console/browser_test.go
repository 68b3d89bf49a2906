package console

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/egress"
	browsers "github.com/bridle-agent/bridle/internal/sandbox"
	"github.com/bridle-agent/bridle/internal/testbed"
)

var keep = flag.String("keep", "", "a folder to leave screenshots in, to look at")

const patience = 60 * time.Second

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// person uses the console in a browser, with a real mouse and keyboard. The test
// fails if a page throws, breaks its policy or asks another host for anything.
type person struct {
	t    *testing.T
	tab  *cdp.Session
	base string
	axe  string // its source
}

// onlyTo lets the person's browser reach one address.
type onlyTo struct {
	t       *testing.T
	address string
}

func (g onlyTo) Host(_ context.Context, host string, port int) (bool, error) {
	if "http://"+net.JoinHostPort(host, fmt.Sprint(port)) != g.address {
		g.t.Errorf("the console asked for %s:%d", host, port)
		return false, errors.New("closed")
	}
	return false, nil
}
func (onlyTo) Address(context.Context, string, netip.AddrPort) error             { return nil }
func (onlyTo) SawResponse(*egress.Request, http.Header)                          {}
func (onlyTo) Decide(context.Context, *egress.Request) (func(int, error), error) { return nil, nil }

func newPerson(t *testing.T, base string) *person {
	box := must(browsers.Start(t.Context(), browsers.Config{}))
	t.Cleanup(func() { _ = box.Close() })
	box.Lease(onlyTo{t, base})
	p := &person{t, box.Conn().Browser(), base, ""}
	axe := must(http.Get(testbed.For(t, testbed.StartLibraries).URL + "/axe.js"))
	defer axe.Body.Close()
	p.axe = string(must(io.ReadAll(axe.Body)))
	tab := p.send("Target.createTarget", object{"url": "about:blank"})
	attached := p.send("Target.attachToTarget", object{"targetId": tab["targetId"], "flatten": true})
	p.tab = box.Conn().Session(target.SessionID(attached["sessionId"].(string)))
	cdp.On(p.tab, proto.Event[object]{Method: "Runtime.exceptionThrown"}, func(e *object) { t.Errorf("a script threw: %v", *e) })
	p.send("Runtime.enable", nil)
	p.send("Page.enable", nil)
	p.send("Network.enable", nil)
	p.send("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	p.send("Page.addScriptToEvaluateOnNewDocument", object{"source": read(t, "testdata/person.js")})
	p.send("Emulation.setTimezoneOverride", object{"timezoneId": "Asia/Shanghai"})
	p.resize(1440, 900)
	return p
}

func (p *person) try(method string, params object) (object, error) {
	return cdp.Send(p.tab, proto.Command[object, object]{Method: method}, params).WaitFor(p.t.Context(), patience)
}

func (p *person) send(method string, params object) object {
	p.t.Helper()
	reply, err := p.try(method, params)
	if err != nil {
		p.t.Fatalf("%s: %v", method, err)
	}
	return reply
}

// until returns the first value of a script that is not falsy, on this page or one that follows.
func (p *person) until(script string, args ...any) any {
	p.t.Helper()
	for i, arg := range args {
		args[i] = string(must(json.Marshal(arg)))
	}
	script = fmt.Sprintf(script, args...)
	var last any
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		reply, err := p.try("Runtime.evaluate", object{"expression": "person.soon(() => " + script + ")", "awaitPromise": true, "returnByValue": true})
		if last = []any{reply, err}; err == nil && reply["result"].(object)["value"] != nil && reply["exceptionDetails"] == nil {
			return reply["result"].(object)["value"]
		}
	}
	p.photograph("failure")
	p.t.Fatalf("never true: %s\n%v\nthe page says: %v", script, last, p.send("Runtime.evaluate", object{"expression": `document.body.innerText.replace(/\s+/g, " ")`})["result"])
	return nil
}

// watches lets the page draw frame after frame, until something outside it has happened.
func (p *person) watches(what string, happened func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); p.until(`new Promise(requestAnimationFrame)`) {
		if time.Now().After(deadline) {
			p.t.Fatal("it never happened:", what)
		}
	}
}

func (p *person) open(path string) {
	p.t.Helper()
	p.send("Runtime.evaluate", object{"expression": "window.left = true"})
	p.send("Page.navigate", object{"url": p.base + path})
	p.until(`!window.left && document.readyState === "complete"`)
}

func (p *person) sees(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until(`document.body.innerText.includes(%s)`, text)
	}
}

// clickAt clicks at fractions of the width and height of the control with that name, or of what matches that selector.
func (p *person) clickAt(name string, x, y float64) {
	p.t.Helper()
	at := p.until(`person.aim(%s, %s, %s)`, name, x, y).(object)
	for _, kind := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		p.send("Input.dispatchMouseEvent", object{"type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1})
	}
}

func (p *person) click(name string) {
	p.t.Helper()
	p.clickAt(name, 0.5, 0.5)
}

func (p *person) scroll(name string) {
	p.t.Helper()
	at := p.until(`person.aim(%s, 0.5, 0.5)`, name).(object)
	p.send("Input.dispatchMouseEvent", object{"type": "mouseWheel", "x": at["x"], "y": at["y"], "deltaX": 0, "deltaY": 120})
}

func (p *person) fill(name, text string) {
	p.t.Helper()
	p.click(name)
	p.until(`(document.activeElement.select(), true)`)
	p.send("Input.insertText", object{"text": text})
}

var keyCodes = map[string]int{"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "Home": 36, "ArrowRight": 39}

// press presses each key, which is a character or one of keyCodes.
func (p *person) press(keys ...string) {
	for _, key := range keys {
		down := object{"type": "keyDown", "key": key, "windowsVirtualKeyCode": keyCodes[key]}
		if key == "Enter" {
			down["text"] = "\r"
		} else if keyCodes[key] == 0 {
			down["text"] = key
		}
		p.send("Input.dispatchKeyEvent", down)
		p.send("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key, "windowsVirtualKeyCode": keyCodes[key]})
	}
}

// paste copies text in the person's own browser, and presses Control+V where the focus is.
func (p *person) paste(text string) {
	p.send("Runtime.evaluate", object{"expression": fmt.Sprintf("person.copy(%q)", text), "userGesture": true})
	p.send("Input.dispatchKeyEvent", object{"type": "keyDown", "key": "v", "modifiers": 2, "windowsVirtualKeyCode": 86, "commands": []string{"paste"}})
	p.send("Input.dispatchKeyEvent", object{"type": "keyUp", "key": "v", "modifiers": 2, "windowsVirtualKeyCode": 86})
}

// compose types as an input method does: spelling, which must stay behind, and then text.
func (p *person) compose(spelling, text string) {
	p.send("Input.dispatchKeyEvent", object{"type": "rawKeyDown", "key": "Process", "windowsVirtualKeyCode": 229})
	p.send("Input.imeSetComposition", object{"text": spelling, "selectionStart": len(spelling), "selectionEnd": len(spelling)})
	p.send("Input.insertText", object{"text": text})
}

func (p *person) choose(name, value string) {
	p.t.Helper()
	p.until(`person.choose(%s, %s)`, name, value)
}

// confirm clicks a button, and then its twin in the question that follows.
func (p *person) confirm(name string) {
	p.t.Helper()
	p.click(name)
	p.click("css=#confirm [value=yes]")
}

func (p *person) resize(width, height int) {
	p.send("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (p *person) photograph(name string) {
	if *keep == "" {
		return
	}
	size := p.send("Page.getLayoutMetrics", nil)["cssContentSize"].(object)
	size["scale"] = 1
	shot := p.send("Page.captureScreenshot", object{"captureBeyondViewport": true, "clip": size})
	var png []byte
	_ = json.Unmarshal(must(json.Marshal(shot["data"])), &png)
	if err := os.WriteFile(filepath.Join(*keep, name+".png"), png, 0o600); err != nil {
		p.t.Error(err)
	}
}

// inspect holds the page as it stands to axe's rules and to its width: on a desktop and a phone, light and dark.
func (p *person) inspect(name string) {
	p.t.Helper()
	if p.until(`typeof axe`) == "undefined" {
		p.send("Runtime.evaluate", object{"expression": p.axe})
	}
	for _, look := range []struct {
		device, scheme string
		width, height  int
	}{{"phone", "dark", 390, 844}, {"desktop", "light", 1440, 900}, {"phone", "light", 390, 844}, {"desktop", "dark", 1440, 900}} {
		if *keep == "" && (look.device == "phone") != (look.scheme == "dark") {
			continue
		}
		p.resize(look.width, look.height)
		p.send("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": look.scheme}}})
		for _, fault := range p.until(`person.faults()`).([]any) {
			p.t.Errorf("%s, %s on a %s: %v", name, look.scheme, look.device, fault)
		}
		p.photograph(name + "-" + look.device + "-" + look.scheme)
	}
}
