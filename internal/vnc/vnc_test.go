package vnc

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"io"
	"iter"
	"net"
	"slices"
	"testing"

	"github.com/bridle-agent/bridle/internal/view"
)

// screen shows the frames that it is sent, and keeps the input. Real clients meet a real browser in package api.
type screen struct {
	frames chan view.Frame
	inputs []view.Input
}

func newScreen() *screen {
	s := &screen{frames: make(chan view.Frame, 1)}
	s.show(16, 8)
	return s
}

// show sends a red frame.
func (s *screen) show(width, height int) {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Rect, image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
	var frame bytes.Buffer
	_ = jpeg.Encode(&frame, picture, nil)
	s.frames <- frame.Bytes()
}

func (s *screen) Frames(ctx context.Context) iter.Seq[view.Frame] {
	return func(yield func(view.Frame) bool) {
		for {
			select {
			case frame := <-s.frames:
				yield(frame)
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *screen) Input(_ context.Context, in view.Input) error {
	s.inputs = append(s.inputs, in)
	return nil
}

const hello = "RFB 003.008\n\x01\x01"

// play serves a client that says all of script and leaves.
func play(t *testing.T, script []byte) []view.Input {
	s := newScreen()
	_ = Serve(t.Context(), struct {
		io.Reader
		io.Writer
		io.Closer
	}{bytes.NewReader(script), io.Discard, io.NopCloser(nil)}, s)
	return s.inputs
}

func key(down bool, keysym uint32) []byte { return pack(uint8(keyEvent), down, [2]byte{}, keysym) }

func pointer(buttons uint8) []byte { return pack(uint8(pointerEvent), buttons, uint16(4), uint16(4)) }

var (
	askUpdate = pack(uint8(updateRequest), true, [4]uint16{})
	session   = slices.Concat([]byte(hello), askUpdate,
		key(true, 0x01000000+'好'), pack(uint8(cutText), [3]byte{}, uint32(2), []byte("\xe9!")), key(true, 0xffe3), key(true, 'v'), key(false, 0xffe3), key(true, 0xff0d),
		pointer(1), pointer(0), pointer(16))
)

func TestKeysPasteAndThePointerBecomeInput(t *testing.T) {
	want := []view.Input{
		{Type: "key", Event: "down", Key: "好"}, {Type: "text", Text: "é!"}, {Type: "key", Event: "down", Key: "Enter"},
		{Type: "mouse", Event: "move", X: 0.25, Y: 0.5},
		{Type: "mouse", Event: "down", X: 0.25, Y: 0.5, Button: "left", Clicks: 1}, {Type: "mouse", Event: "up", X: 0.25, Y: 0.5, Button: "left", Clicks: 1},
		{Type: "mouse", Event: "wheel", X: 0.25, Y: 0.5, DY: wheelStep},
	}
	if got := play(t, session); !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAnOldClientGetsItsOwnPixelsAndANewSize(t *testing.T) {
	client, server := net.Pipe()
	s, served := newScreen(), make(chan error)
	go func() { served <- Serve(t.Context(), server, s) }()
	expect := func(say, want []byte) {
		t.Helper()
		got := make([]byte, len(want))
		if err := exchange(client, client, say, got); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %x, %v\nwant %x", got, err, want)
		}
	}
	expect(nil, []byte("RFB 003.008\n"))
	expect([]byte("RFB 003.003\n"), pack(uint32(securityNone)))
	expect([]byte{1}, pack([2]uint16{16, 8}, usualFormat, uint32(6), []byte("Bridle")))

	format := pixelFormat{Bits: 16, Depth: 16, BigEndian: true, TrueColour: true, Max: [3]uint16{31, 63, 31}, Shift: [3]uint8{11, 5, 0}}
	wishes := pack([4]uint8{setPixelFormat}, format, [2]uint8{setEncodings}, uint16(1), int32(desktopSize), askUpdate)
	expect(wishes, pack([6]uint16{0, 1, 0, 0, 16, 8}, int32(encodingRaw), bytes.Repeat([]byte{0xf0, 0}, 16*8)))
	s.show(8, 8)
	expect(askUpdate, pack([6]uint16{0, 1, 0, 0, 8, 8}, int32(desktopSize)))
	expect([]byte{99}, nil)
	if err := <-served; err == nil {
		t.Error("an unknown message was taken")
	}
}

func FuzzServe(f *testing.F) {
	f.Add(session)
	f.Add([]byte("RFB 003.007\n\x02"))
	f.Add(pack([]byte(hello), [4]uint8{setPixelFormat}, pixelFormat{Bits: 8, TrueColour: true, Shift: [3]uint8{255}}, askUpdate))
	f.Add(pack([]byte(hello), [2]uint8{setEncodings}, uint16(2), []int32{encodingTight, bestJPEG}, askUpdate, [4]uint8{cutText}, uint32(1<<32-1)))
	f.Fuzz(func(t *testing.T, script []byte) {
		for _, in := range play(t, script) {
			if !(in.X >= 0 && in.X <= 1 && in.Y >= 0 && in.Y <= 1) || len(in.Text) > 2*view.MaxText {
				t.Errorf("the input %+v", in)
			}
		}
	})
}
