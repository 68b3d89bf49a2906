package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"

	"github.com/bridle-agent/bridle/internal/cdp"
)

const mostChords = 100

// The bits of the modifier keys.
const (
	alt int64 = 1 << iota
	control
	meta
	shift
)

// key is a key of a US keyboard.
type key struct {
	name, code string
	number     int64
	text       string
	modifier   int64
}

var namedKeys = func() map[string]key {
	keys := map[string]key{
		"enter": {"Enter", "Enter", 13, "\r", 0}, "space": {" ", "Space", 32, " ", 0},
		"shift": {"Shift", "ShiftLeft", 16, "", shift}, "control": {"Control", "ControlLeft", 17, "", control},
		"alt": {"Alt", "AltLeft", 18, "", alt}, "meta": {"Meta", "MetaLeft", 91, "", meta},
	}
	for name, number := range map[string]int64{
		"Backspace": 8, "Tab": 9, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
		"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46, "ContextMenu": 93,
	} {
		keys[strings.ToLower(name)] = key{name: name, code: name, number: number}
	}
	for n := range int64(12) {
		name := fmt.Sprintf("F%d", n+1)
		keys[strings.ToLower(name)] = key{name: name, code: name, number: 112 + n}
	}
	for alias, name := range map[string]string{
		"return": "enter", "esc": "escape", "del": "delete", "ctrl": "control", "cmd": "meta", "command": "meta", "option": "alt",
		"left": "arrowleft", "up": "arrowup", "right": "arrowright", "down": "arrowdown", "controlormeta": "control",
	} {
		keys[alias] = keys[name]
	}
	return keys
}()

var punctuation = []struct {
	characters, code string
	number           int64
}{
	{";:", "Semicolon", 186}, {"=+", "Equal", 187}, {",<", "Comma", 188}, {"-_", "Minus", 189}, {".>", "Period", 190},
	{"/?", "Slash", 191}, {"`~", "Backquote", 192}, {"[{", "BracketLeft", 219}, {`\|`, "Backslash", 220},
	{"]}", "BracketRight", 221}, {`'"`, "Quote", 222}, {" ", "Space", 32},
}

// keyFor is the key that types r. What no key types comes as if from an input method.
func keyFor(r rune) key {
	k := key{name: string(r), text: string(r), number: 229}
	digit := max(strings.IndexRune("0123456789", r), strings.IndexRune(")!@#$%^&*(", r))
	switch upper := unicode.ToUpper(r); {
	case r < utf8.RuneSelf && unicode.IsLetter(r):
		k.code, k.number = "Key"+string(upper), int64(upper)
	case digit >= 0:
		k.code, k.number = fmt.Sprint("Digit", digit), int64('0'+digit)
	}
	for _, p := range punctuation {
		if strings.ContainsRune(p.characters, r) {
			k.code, k.number = p.code, p.number
		}
	}
	return k
}

// SplitKeys checks keys such as "Control+a Delete", and returns its chords.
func SplitKeys(keys string) ([]string, error) {
	if keys == " " {
		keys = "Space"
	}
	chords := strings.Fields(strings.ReplaceAll(keys, " + ", "+"))
	if len(chords) == 0 || len(chords) > mostChords {
		return nil, fmt.Errorf("give 1 to %d keys, such as Enter or Control+a", mostChords)
	}
	for _, chord := range chords {
		if _, err := parseChord(chord); err != nil {
			return nil, err
		}
	}
	return chords, nil
}

// KeyName is the DOM's name for a key of a chord, such as Control for ctrl.
func KeyName(name string) string { return cmp.Or(namedKeys[strings.ToLower(name)].name, name) }

// PressesEnter reports whether a chord may submit a form or follow a link.
func PressesEnter(chord string) bool {
	keys, _ := parseChord(chord)
	return slices.Contains(keys, namedKeys["enter"])
}

func parseChord(chord string) ([]key, error) {
	names := strings.Split(chord, "+")
	if chord == "+" || strings.HasSuffix(chord, "++") {
		names = append(names[:len(names)-2], "+")
	}
	keys := make([]key, len(names))
	for i, name := range names {
		var named bool
		keys[i], named = namedKeys[strings.ToLower(name)]
		if r, size := utf8.DecodeRuneInString(name); size > 0 && size == len(name) {
			keys[i] = keyFor(r)
		} else if !named || i < len(names)-1 && keys[i].modifier == 0 {
			return nil, fmt.Errorf("%q is not a key; use names like Enter, Tab, ArrowDown or Control+a, and fill for text", chord)
		}
	}
	return keys, nil
}

// editCommands are named because a browser on macOS binds them to other keys, or to none.
var editCommands = map[string]string{"KeyA": "selectAll", "KeyZ": "undo"}

// strike sends the keys of a chord down in order and up in reverse, and returns the last call.
func strike(t *tab, chord ...key) (last cdp.Pending[cdp.Empty]) {
	var held int64
	event := func(k key, kind input.DispatchKeyEventType) input.DispatchKeyEventParams {
		return input.DispatchKeyEventParams{Type: kind, Modifiers: held, Key: k.name, Code: k.code, WindowsVirtualKeyCode: k.number}
	}
	for _, k := range chord {
		held |= k.modifier
		down := event(k, "rawKeyDown")
		switch {
		case held == control || held == meta:
			if command := editCommands[k.code]; command != "" {
				down.Commands = []string{command}
			}
		case k.text == "" || held&^shift != 0:
		case k.code == "":
			down.Key = "Process"
		case held == shift:
			down.Type, down.Text = "keyDown", strings.ToUpper(k.text)
		default:
			down.Type, down.Text = "keyDown", k.text
		}
		cdp.Send(t.session, input.DispatchKeyEvent, down)
		if down.Key == "Process" {
			cdp.Send(t.session, input.InsertText, input.InsertTextParams{Text: k.text})
		}
	}
	for i := len(chord) - 1; i >= 0; i-- {
		held &^= chord[i].modifier
		last = cdp.Send(t.session, input.DispatchKeyEvent, event(chord[i], "keyUp"))
	}
	return last
}

func (b *Browser) press(ctx context.Context, t *tab, chord ...key) error {
	_, err := await(ctx, b, t, hangPatience, strike(t, chord...))
	return err
}

// Press presses a chord, such as "Enter" or "Control+a", in an element or, with id 0, wherever the focus is.
func (b *Browser) Press(ctx context.Context, id int, chord string) error {
	keys, err := parseChord(chord)
	if err != nil {
		return err
	}
	t, err := b.tab(ctx)
	if err != nil {
		return err
	}
	var el element
	if id != 0 {
		if el, err = b.element(id); err != nil {
			return err
		}
		focused, err := call[bool](ctx, el.doc, "focusOn", el.local)
		if err != nil {
			return err
		}
		if !focused {
			return errors.New("it does not take the keyboard's focus; click it, then press without an id")
		}
	}
	if err := unlessOvertaken(b.press(ctx, t, keys...)); err != nil {
		return err
	}
	return b.settle(ctx, el.doc, fully)
}
