package vnc

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bridle-agent/bridle/internal/view"
)

const (
	doubleClickTime  = 400 * time.Millisecond
	doubleClickReach = 0.004 // of the screen
	wheelStep        = 100   // pixels
)

// The bits of view.Input's Modifiers.
const (
	alt = 1 << iota
	control
	meta
	shift
)

// X11's keysyms.
var (
	modifierKeys = map[uint32]int{
		0xffe1: shift, 0xffe2: shift, 0xffe3: control, 0xffe4: control, 0xffe7: meta, 0xffe8: meta,
		0xffe9: alt, 0xffea: alt, 0xffeb: meta, 0xffec: meta,
	}
	namedKeys = map[uint32]string{
		0xff08: "Backspace", 0xff09: "Tab", 0xfe20: "Tab", 0xff0d: "Enter", 0xff8d: "Enter", 0xff1b: "Escape", 0xffff: "Delete", 0xff63: "Insert",
		0xff50: "Home", 0xff51: "ArrowLeft", 0xff52: "ArrowUp", 0xff53: "ArrowRight", 0xff54: "ArrowDown", 0xff55: "PageUp", 0xff56: "PageDown", 0xff57: "End",
	}
)

// hands turns a client's keys and pointer into Inputs.
type hands struct {
	do        func(view.Input)
	clipboard string
	modifiers int

	buttons   uint8
	at        [2]float64
	clicks    int
	clicked   time.Time
	clickedAt [2]float64
}

func (h *hands) key(keysym uint32, down bool) {
	switch name, bit := keyName(keysym), modifierKeys[keysym]; {
	case !down:
		h.modifiers &^= bit
	case bit != 0:
		h.modifiers |= bit
	case name == "v" && h.modifiers&(control|meta) != 0 && h.clipboard != "":
		h.do(view.Input{Type: "text", Text: h.clipboard})
	case name != "":
		if h.modifiers&(control|meta) != 0 && (name == "c" || name == "x") {
			h.clipboard = "" // the browser's own is now the newer
		}
		h.do(view.Input{Type: "key", Event: "down", Key: name, Modifiers: h.modifiers})
	}
}

func keyName(keysym uint32) string {
	const unicode, keypad, f1 = 0x01000000, 0xff80, 0xffbe
	switch {
	case keysym >= ' ' && keysym <= 0xff:
		return string(rune(keysym))
	case keysym > unicode+' ' && keysym <= unicode+utf8.MaxRune:
		return string(rune(keysym - unicode))
	case keysym >= keypad+'*' && keysym <= keypad+'9':
		return string(rune(keysym - keypad))
	case keysym >= f1 && keysym < f1+12:
		return fmt.Sprint("F", keysym-f1+1)
	}
	return namedKeys[keysym]
}

func (h *hands) point(buttons uint8, at [2]float64) {
	mouse := func(in view.Input) {
		in.Type, in.X, in.Y, in.Modifiers = "mouse", at[0], at[1], h.modifiers
		h.do(in)
	}
	if at != h.at {
		mouse(view.Input{Event: "move"})
	}
	pressed, released := buttons&^h.buttons, h.buttons&^buttons
	h.buttons, h.at = buttons, at
	for i, button := range []string{"left", "middle", "right"} {
		if pressed&(1<<i) != 0 {
			h.countClick()
			mouse(view.Input{Event: "down", Button: button, Clicks: h.clicks})
		}
		if released&(1<<i) != 0 {
			mouse(view.Input{Event: "up", Button: button, Clicks: h.clicks})
		}
	}
	for i, turn := range [][2]float64{{0, -1}, {0, 1}, {-1, 0}, {1, 0}} {
		if pressed&(8<<i) != 0 {
			mouse(view.Input{Event: "wheel", DX: turn[0] * wheelStep, DY: turn[1] * wheelStep})
		}
	}
}

func (h *hands) countClick() {
	if time.Since(h.clicked) > doubleClickTime || math.Hypot(h.at[0]-h.clickedAt[0], h.at[1]-h.clickedAt[1]) > doubleClickReach {
		h.clicks = 0
	}
	h.clicks, h.clicked, h.clickedAt = h.clicks+1, time.Now(), h.at
}

// decodeText reads Latin-1, which RFB prescribes, or the UTF-8 that many clients send.
func decodeText(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	var text strings.Builder
	for _, b := range data {
		text.WriteRune(rune(b))
	}
	return text.String()
}
