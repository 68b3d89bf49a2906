package page

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// Screen is what a person at the browser's window would see around the page. It is not masked.
type Screen struct {
	Tab    *cdp.Session // nil if none is open
	Tabs   []OpenTab
	Dialog Dialog
	Size   Point // of the viewport, unless another client has changed that
	// Navigating says that the tab waits for its next page, and gives no picture meanwhile.
	Navigating bool
}

// OpenTab is a tab on a Screen.
type OpenTab struct {
	Number  int    `json:"tab"`
	URL     string `json:"url"`
	Current bool   `json:"current"`
}

// Screen returns the screen, and a channel that is closed once it may have changed.
func (b *Browser) Screen() (_ Screen, changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := Screen{Size: Point{float64(b.options.Settings.Width), float64(b.options.Settings.Height)}}
	for _, t := range b.tabs {
		s.Tabs = append(s.Tabs, OpenTab{t.number, t.main.url, t == b.current})
	}
	if b.current != nil {
		s.Tab, s.Navigating = b.current.session, !b.current.main.navigating.IsZero()
	}
	if len(b.dialogs) > 0 {
		s.Dialog = Dialog{b.dialogs[0].kind, b.dialogs[0].message, b.dialogs[0].url}
	}
	return s, b.changed
}

// Follow makes the tab that another client works in the current one.
func (b *Browser) Follow(id target.ID) {
	b.update(func() {
		if t := b.tabOf(id); t != nil && t != b.current {
			b.show(t)
		}
	})
}

// MoveMouse sends one event of a person's mouse. It does not wait for a move or a turn of the wheel, which come by the dozen.
func (b *Browser) MoveMouse(ctx context.Context, event input.DispatchMouseEventParams) error {
	t, err := b.tab(ctx)
	if err != nil {
		return err
	}
	switch event.Type {
	case "mouseMoved":
		cdp.Send(t.session, input.DispatchMouseEvent, event)
	case "mouseWheel": // the browser needs both deltas, and the typed parameters leave a zero out
		cdp.Send(t.session, proto.Command[map[string]any, cdp.Empty](input.DispatchMouseEvent), map[string]any{
			"type": event.Type, "x": event.X, "y": event.Y, "deltaX": event.DeltaX, "deltaY": event.DeltaY, "modifiers": event.Modifiers,
		})
	default:
		return b.mouse(ctx, t, event)
	}
	return nil
}

// Typed returns the text that a key of a person's keyboard enters, if any. name is a KeyboardEvent's key.
func Typed(name string, modifiers int64) string {
	r, size := utf8.DecodeRuneInString(name)
	// AltGr, and Option on a Mac, choose a character; with a letter or a digit, Alt is a shortcut.
	chosen := modifiers&alt != 0 && (r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r))
	if size == len(name) && (modifiers&^shift == 0 || chosen) {
		return name
	}
	return ""
}

// Strike presses and releases a key of a person's keyboard, and ignores one that it does not know.
func (b *Browser) Strike(ctx context.Context, name string, modifiers int64) error {
	k, known := namedKeys[strings.ToLower(name)]
	if utf8.RuneCountInString(name) == 1 {
		k, known = keyFor([]rune(name)[0]), true
	}
	if !known || k.modifier != 0 {
		return nil
	}
	var chord []key
	if Typed(name, modifiers) == "" {
		if modifiers&meta != 0 { // a Mac's Command
			modifiers |= control
		}
		for _, held := range []string{"control", "alt", "shift"} {
			if modifiers&namedKeys[held].modifier != 0 {
				chord = append(chord, namedKeys[held])
			}
		}
	}
	t, err := b.tab(ctx)
	if err != nil {
		return err
	}
	return unlessOvertaken(b.press(ctx, t, append(chord, k)...))
}

// Insert enters text where the focus is, as an input method or a paste does.
func (b *Browser) Insert(ctx context.Context, text string) error {
	t, err := b.tab(ctx)
	if err == nil {
		_, err = await(ctx, b, t, hangPatience, cdp.Send(t.session, input.InsertText, input.InsertTextParams{Text: text}))
	}
	return unlessOvertaken(err)
}

// KeepPrivate has every later screenshot paint over the field that has the focus, and returns what the field holds.
func (b *Browser) KeepPrivate(ctx context.Context) (value string, err error) {
	b.private.Store(true)
	_, err = b.descend(ctx, func(doc *document, _ Target) (Target, error) {
		focus, err := call[struct {
			Frame int
			Value string
		}](ctx, doc, "keepPrivate")
		value = focus.Value
		return Target{Frame: focus.Frame}, err
	})
	return value, err
}
