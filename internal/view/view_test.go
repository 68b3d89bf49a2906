package view

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	protopage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"go.uber.org/goleak"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/page"
	"github.com/bridle-agent/bridle/internal/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open shows html in a browser that has no network.
func open(t *testing.T, html string) (context.Context, *View, *page.Browser) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	box, err := sandbox.Start(ctx, sandbox.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, box.Close()) })
	same := func(text string) string { return text }
	browser, err := page.Open(ctx, box.Conn(), page.Options{Mask: same})
	must(t, err)
	must(t, browser.Navigate(ctx, "data:text/html,"+url.PathEscape(html), false))
	v := New(func() func() { return func() {} })
	t.Cleanup(v.Close)
	v.Show(Stage{Browser: browser, Mask: same, Record: func(Event) {}, Judge: func(context.Context, Act) error { browser.Begin(); return nil }})
	return ctx, v, browser
}

func evaluate(ctx context.Context, t *testing.T, tab *cdp.Session, script string) string {
	t.Helper()
	reply, err := cdp.Call(ctx, tab, runtime.Evaluate, runtime.EvaluateParams{Expression: script, AwaitPromise: new(true)})
	must(t, err)
	return string(reply.Result.Value)
}

// awaitColour waits for a frame whose middle is red, green or blue: 0, 1 or 2.
func awaitColour(t *testing.T, next func() (Frame, bool), channel int) {
	t.Helper()
	for frame, more := next(); more; frame, more = next() {
		picture, err := jpeg.Decode(bytes.NewReader(frame))
		must(t, err)
		r, g, b, _ := picture.At(400, 400).RGBA()
		if [3]uint32{r, g, b}[channel] > 0xc000 && r+g+b < 0x14000 {
			return
		}
	}
	t.Fatal("no frame had the colour", channel)
}

func TestTheScreencastRunsOnlyWhileSomebodyWatches(t *testing.T) {
	ctx, v, browser := open(t, `<p id=p></p><script>(function tick(now) { p.textContent = now; requestAnimationFrame(tick) })()</script>`)
	var cast atomic.Int64
	cdp.On(browser.Tab(), protopage.ScreencastFrame, func(*protopage.EventScreencastFrame) { cast.Add(1) })
	castDuringTenFrames := func() int64 {
		before := cast.Load()
		evaluate(ctx, t, browser.Tab(), `(async () => { for (let i = 0; i < 10; i++) await new Promise(requestAnimationFrame) })()`)
		return cast.Load() - before
	}
	nextState, stop := iter.Pull(v.States(ctx))
	defer stop()
	nextState()
	for round := range 2 {
		castDuringTenFrames() // any that were on their way
		if n := castDuringTenFrames(); n > 0 {
			t.Errorf("round %d: %d frames were cast for nobody", round, n)
		}
		first, stopFirst := iter.Pull(v.Frames(ctx))
		second, stopSecond := iter.Pull(v.Join().Frames(ctx))
		first()
		second()
		stopFirst()
		for range 3 {
			if _, more := second(); !more {
				t.Fatal("the frames ended when another watcher left")
			}
		}
		stopSecond()
	}
}

func TestTheViewFollowsTheTabAndAnswersDialogs(t *testing.T) {
	ctx, v, browser := open(t, `<body style="background: red; height: 100vh"
		onclick="if (confirm('Open it?')) window.open().document.write('<body style=background:blue onkeydown=window.close()>')">`)
	hand, err := v.TakeOver(ctx, "")
	must(t, err)
	next, stop := iter.Pull(hand.Frames(ctx))
	defer stop()
	awaitColour(t, next, 0)
	for _, event := range []string{"down", "up"} {
		must(t, hand.Input(ctx, Input{Type: "mouse", Event: event, X: 0.5, Y: 0.5}))
	}
	for state := range v.States(ctx) {
		if state.Dialog == (Dialog{"confirm", "Open it?"}) {
			break
		}
	}
	must(t, hand.Input(ctx, Input{Type: "key", Key: "Enter"}))
	awaitColour(t, next, 2)
	must(t, hand.Input(ctx, Input{Type: "key", Key: "Escape"}))
	awaitColour(t, next, 0)
	if screen, _ := browser.Screen(); len(screen.Tabs) != 1 {
		t.Errorf("the tabs are %v", screen.Tabs)
	}
}

func TestKeysAndTheMouseReachThePage(t *testing.T) {
	ctx, v, browser := open(t, `<body style="margin: 0; height: 300vh"><textarea id=f style="width: 100vw; height: 50vh"></textarea>`)
	hand := v.Join()
	for _, in := range []Input{
		{Type: "mouse", Event: "down", X: 0.5, Y: 0.2}, {Type: "mouse", Event: "up", X: 0.5, Y: 0.2},
		{Type: "text", Text: "gone"}, {Type: "key", Key: "a", Modifiers: 4}, {Type: "key", Key: "A", Modifiers: 8}, {Type: "key", Key: "A", Event: "up"},
		{Type: "key", Key: "@", Modifiers: 3}, {Type: "key", Key: "é"}, {Type: "key", Key: "Dead"}, {Type: "key", Key: " "}, {Type: "text", Text: "你好"},
		{Type: "mouse", Event: "wheel", X: 0.5, Y: 0.9, DY: 120},
	} {
		must(t, hand.Input(ctx, in))
	}
	got := evaluate(ctx, t, browser.Tab(), `(async () => { while (!scrollY) await new Promise(requestAnimationFrame); return f.value })()`)
	if want := `"A@\u00e9 \u4f60\u597d"`; got != want {
		t.Errorf("the field holds %s, want %s", got, want)
	}
	for _, bad := range []Input{{Type: "paste"}, {Type: "mouse", Event: "down", X: 2}, {Type: "mouse", Event: "up", Button: "back"}, {Type: "text", Text: string(make([]byte, MaxText+1))}} {
		if hand.Input(ctx, bad) == nil {
			t.Errorf("%.100s was taken", fmt.Sprint(bad))
		}
	}
}

func TestTypedWordsDoNotGarbleTheJournal(t *testing.T) {
	v := New(nil)
	defer v.Close()
	v.typed.ever.Store(true)
	v.typed.learn("failed")
	if entry, text := v.MaskEntry("failed"), v.MaskEntry("/orders?status=failed"); entry != "failed" || text != "/orders?status=[masked]" || v.Mask("failed") == "failed" {
		t.Errorf("got %q and %q", entry, text)
	}
}

func TestAFilmFitsItsFramesAndSkipsThoseThatRepeat(t *testing.T) {
	v := New(nil)
	defer v.Close()
	path := filepath.Join(t.TempDir(), "film.avi")
	f := v.Record(path)
	add := func(width int) {
		var picture bytes.Buffer
		must(t, jpeg.Encode(&picture, image.NewGray(image.Rect(0, 0, width, 48)), nil))
		f.add(picture.Bytes())
	}
	add(64)
	add(64)
	resume := f.Pause()
	add(100)
	resume()
	add(201)
	must(t, f.Stop())
	video, err := os.ReadFile(path)
	must(t, err)
	const start = "\xff\xd8\xff"
	pictures := bytes.Split(video, []byte(start))[1:]
	for _, picture := range pictures {
		if size, err := jpeg.DecodeConfig(bytes.NewReader(append([]byte(start), picture...))); err != nil || size.Width != 64 {
			t.Errorf("a frame is %d wide: %v", size.Width, err)
		}
	}
	if len(pictures) != 3 {
		t.Errorf("%d pictures; want two, with the last one held", len(pictures))
	}
}
