package page

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/page/outline"
)

const (
	mostKeystrokes = 200 // for a field that takes its text only key by key
	mostSliderKeys = 1000
)

// held is what a field holds after it was filled.
type held struct {
	Control     outline.Part `json:"control"`
	Exact       bool         `json:"exact"`
	Reformatted bool         `json:"reformatted"`
	Empty       bool         `json:"empty"`
	Number      float64      `json:"number"`
}

// Fill replaces what a field holds, and returns what is worth saying of the result.
// A secret goes straight into its field, never through the keyboard, whose focus a page can move.
func (b *Browser) Fill(ctx context.Context, id int, text string, secret bool) (string, error) {
	el, err := b.element(id)
	if err != nil {
		return "", err
	}
	given := text
	if secret {
		given = ""
	}
	manner, err := call[string](ctx, el.doc, "prepareFill", el.local, given)
	isText := manner == "keys" || manner == "text"
	switch {
	case err != nil:
		return "", err
	case secret && !isText && manner != "editor":
		return "", errors.New("a secret can only be typed into a text field")
	case manner == "select":
		return b.Select(ctx, id, []string{text})
	case manner == "slider":
		return b.slide(ctx, el, text)
	case manner == "editor":
		if err = b.click(ctx, el, oneClick); err == nil {
			err = b.selectAll(ctx, el)
		}
	}
	if err == nil && manner != "set" {
		err = b.insert(ctx, el, text, secret || manner == "text" && text != "")
	}
	now, err := b.readBack(ctx, el, text, err)
	if err == nil && !now.Exact && !now.Reformatted && isText && !secret && utf8.RuneCountInString(text) <= mostKeystrokes {
		now, err = b.readBack(ctx, el, text, b.typeKeys(ctx, el, text))
	}

	shown := b.mask.Quote(now.Control.Value, 200)
	switch {
	case overtaken(err):
		return "typed, but the page moved on before it could be checked", nil
	case err != nil:
		return "", err
	case now.Exact:
		return "", nil
	case now.Reformatted || manner == "set" && !now.Empty:
		return "it now holds " + shown, nil
	case now.Empty:
		return "", errors.New("it did not take the text, and is empty")
	case secret:
		return "", errors.New("it did not take the whole secret")
	}
	return "", fmt.Errorf("it did not take the text as given, and holds %s", shown)
}

func (b *Browser) selectAll(ctx context.Context, el element) error {
	if err := b.press(ctx, el.doc.frame.tab, namedKeys["control"], keyFor('a')); err != nil {
		return err
	}
	// An editor learns of a selection only in a later task.
	return b.settle(ctx, el.doc, briefly)
}

// insert replaces the selection. Unless it is direct, the last character comes as a real key, for widgets that listen for keys alone.
func (b *Browser) insert(ctx context.Context, el element, text string, direct bool) error {
	t := el.doc.frame.tab
	last, size := utf8.DecodeLastRuneInString(text)
	switch {
	case direct:
		_, err := call[any](ctx, el.doc, "insertText", el.local, text)
		return err
	case text == "":
		return b.press(ctx, t, namedKeys["backspace"])
	case strings.Contains(text, "\n"): // an editor moves its caret as it makes paragraphs
	case last >= ' ' && last < utf8.RuneSelf && len(text) > size:
		cdp.Send(t.session, input.InsertText, input.InsertTextParams{Text: text[:len(text)-size]})
		return b.press(ctx, t, keyFor(last))
	case last >= ' ' && last < utf8.RuneSelf:
		return b.press(ctx, t, keyFor(last))
	}
	return b.press(ctx, t, key{name: "Process", number: 229, text: text})
}

// typeKeys is for masked fields and rows of one-character boxes.
func (b *Browser) typeKeys(ctx context.Context, el element, text string) error {
	if _, err := call[string](ctx, el.doc, "prepareFill", el.local, text); err != nil {
		return err
	}
	t := el.doc.frame.tab
	err := b.press(ctx, t, namedKeys["backspace"])
	for _, r := range text {
		if err == nil {
			err = b.press(ctx, t, keyFor(max(r, ' ')))
		}
		if err == nil {
			_, err = call[any](ctx, el.doc, "queuedTasks")
		}
	}
	return err
}

// readBack lets the page react to typing that ended with typed, and reads the field.
func (b *Browser) readBack(ctx context.Context, el element, text string, typed error) (held, error) {
	if err := unlessOvertaken(typed); err != nil {
		return held{}, err
	}
	quiet, _ := call[*held](ctx, el.doc, "readBackIfQuiet", el.local, text) // an error comes again below
	if quiet != nil && read(b, b.typingWasQuiet) {
		return *quiet, nil
	}
	if err := b.settle(ctx, el.doc, briefly); err != nil {
		return held{}, err
	}
	return call[held](ctx, el.doc, "readBack", el.local, text)
}

func (b *Browser) typingWasQuiet() bool {
	a := &b.action
	isQuiet := b.stirs == a.stirs && a.popupAsked.IsZero()
	a.onlyTyped, a.changed = isQuiet && !a.changed, true
	return isQuiet
}

// slide moves a slider that a script draws, by its arrow keys.
func (b *Browser) slide(ctx context.Context, el element, text string) (string, error) {
	goal, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(goal) {
		return "", errors.New("it takes a number")
	}
	now, err := b.readBack(ctx, el, text, nil)
	for presses := 0; err == nil && now.Number != goal && presses < mostSliderKeys; presses++ {
		before, arrow := now.Number, "arrowup"
		if goal < before {
			arrow = "arrowdown"
		}
		if err = b.press(ctx, el.doc.frame.tab, namedKeys[arrow]); err == nil {
			_, err = call[any](ctx, el.doc, "queuedTasks")
		}
		if err == nil {
			now, err = call[held](ctx, el.doc, "readBack", el.local, text)
		}
		if now.Number == before || (now.Number > goal) != (before > goal) {
			break
		}
	}
	if now, err = b.readBack(ctx, el, text, err); err == nil && now.Number != goal {
		err = fmt.Errorf("it stopped at %g", now.Number)
	}
	return "", err
}
