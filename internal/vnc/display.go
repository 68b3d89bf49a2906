package vnc

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/draw"
	"image/jpeg"
	"io"
	"slices"
	"sync"

	"github.com/bridle-agent/bridle/internal/view"
)

const (
	encodingRaw    = 0
	encodingTight  = 7
	desktopSize    = -223
	worstJPEG      = -32 // a client that names a quality takes JPEG
	bestJPEG       = -23
	tightJPEG      = 0x90
	widestTight    = 2048
	longestTight   = 1<<22 - 1
	largestPicture = 8192 // pixels each way; a CDP client can set any viewport
	rgbaBytes      = 4
)

type pixelFormat struct {
	Bits, Depth           uint8
	BigEndian, TrueColour bool
	Max                   [3]uint16
	Shift                 [3]uint8
	_                     [3]byte
}

var usualFormat = pixelFormat{Bits: 32, Depth: 24, TrueColour: true, Max: [3]uint16{255, 255, 255}, Shift: [3]uint8{16, 8, 0}}

// display is what one client is to be shown.
type display struct {
	changed chan struct{} // has room for one signal

	mu sync.Mutex
	wishes

	// Only the sender of updates uses these.
	size  image.Point // as the client knows it
	shown *image.RGBA // what it has, if that was sent raw
}

type wishes struct {
	frame     view.Frame
	frameSize image.Point
	fresh     bool // frame has not been sent
	asked     bool // for an update
	whole     bool // even of what the client has
	format    pixelFormat
	takesJPEG bool
	resizes   bool
}

func newDisplay() *display {
	return &display{changed: make(chan struct{}, 1), wishes: wishes{format: usualFormat}}
}

func (d *display) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// await calls take, under the lock and at each change, until it says yes.
func (d *display) await(ctx context.Context, take func() bool) error {
	for {
		d.mu.Lock()
		taken := take()
		d.mu.Unlock()
		if taken {
			return nil
		}
		select {
		case <-d.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (d *display) show(frame view.Frame) {
	if size, err := jpeg.DecodeConfig(bytes.NewReader(frame)); err == nil && max(size.Width, size.Height) <= largestPicture {
		d.update(func() { d.frame, d.frameSize, d.fresh = frame, image.Pt(size.Width, size.Height), true })
	}
}

// open waits for the first frame, which gives the display its size.
func (d *display) open(ctx context.Context) (image.Point, error) {
	err := d.await(ctx, func() bool { d.size = d.frameSize; return d.frame != nil })
	return d.size, err
}

func (d *display) setFormat(f pixelFormat) error {
	if !f.TrueColour || f.Bits != 8 && f.Bits != 16 && f.Bits != 32 {
		return errors.New("the client must take true colour, in 8, 16 or 32 bits")
	}
	d.update(func() { d.format, d.whole = f, true })
	return nil
}

func (d *display) setEncodings(encodings []int32) {
	hasQuality := slices.ContainsFunc(encodings, func(e int32) bool { return e >= worstJPEG && e <= bestJPEG })
	d.update(func() {
		d.takesJPEG, d.resizes = hasQuality && slices.Contains(encodings, encodingTight), slices.Contains(encodings, desktopSize)
	})
}

func (d *display) request(incremental bool) {
	d.update(func() { d.asked, d.whole = true, d.whole || !incremental })
}

// fraction says how far across and down the frame a pixel is.
func (d *display) fraction(x, y int) [2]float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return [2]float64{min(float64(x)/float64(d.frameSize.X), 1), min(float64(y)/float64(d.frameSize.Y), 1)}
}

func (d *display) sendUpdates(ctx context.Context, to io.Writer) error {
	for {
		var w wishes
		err := d.await(ctx, func() bool {
			if w = d.wishes; !w.asked || !w.fresh && !w.whole {
				return false
			}
			d.asked, d.fresh, d.whole = false, false, false
			return true
		})
		var update []byte
		if err == nil {
			update, err = d.encode(w)
		}
		if err == nil {
			_, err = to.Write(update)
		}
		if err != nil {
			return err
		}
	}
}

// encode returns a FramebufferUpdate of one rectangle.
func (d *display) encode(w wishes) ([]byte, error) {
	header := func(r image.Rectangle, encoding int32) []byte {
		return pack([2]uint8{}, uint16(1), uint16(r.Min.X), uint16(r.Min.Y), uint16(r.Dx()), uint16(r.Dy()), encoding)
	}
	all := image.Rectangle{Max: w.frameSize}
	if w.frameSize != d.size && w.resizes {
		d.size, d.shown = w.frameSize, nil
		d.update(func() { d.whole = true })
		return header(all, desktopSize), nil
	}
	if w.takesJPEG && w.frameSize == d.size && w.format.Bits > 8 && d.size.X <= widestTight && len(w.frame) <= longestTight {
		d.shown = nil
		return slices.Concat(header(all, encodingTight), []byte{tightJPEG}, compactLength(len(w.frame)), w.frame), nil
	}

	decoded, err := jpeg.Decode(bytes.NewReader(w.frame))
	if err != nil {
		return nil, err
	}
	picture := image.NewRGBA(image.Rectangle{Max: d.size})
	draw.Draw(picture, picture.Rect, decoded, image.Point{}, draw.Src)
	area := picture.Rect
	if !w.whole && d.shown != nil {
		area = changedRows(d.shown, picture)
	}
	d.shown = picture
	return w.format.appendPixels(header(area, encodingRaw), picture.Pix[area.Min.Y*picture.Stride:area.Max.Y*picture.Stride]), nil
}

// changedRows is never empty, as the client waits for an answer.
func changedRows(before, after *image.RGBA) image.Rectangle {
	same := func(y int) bool {
		return bytes.Equal(before.Pix[y*before.Stride:][:before.Stride], after.Pix[y*after.Stride:][:after.Stride])
	}
	r := after.Rect
	for r.Dy() > 1 && same(r.Min.Y) {
		r.Min.Y++
	}
	for r.Dy() > 1 && same(r.Max.Y-1) {
		r.Max.Y--
	}
	return r
}

func (f pixelFormat) appendPixels(data, rgba []byte) []byte {
	size := int(f.Bits / 8)
	data = slices.Grow(data, len(rgba)/rgbaBytes*size)
	for colour := range slices.Chunk(rgba, rgbaBytes) {
		var pixel uint32
		for i := range 3 {
			pixel |= uint32(colour[i]) * uint32(f.Max[i]) / 255 << f.Shift[i]
		}
		for i := range size {
			if f.BigEndian {
				i = size - 1 - i
			}
			data = append(data, byte(pixel>>(8*i)))
		}
	}
	return data
}

// compactLength is Tight's: seven bits in each of two bytes, and eight in the third.
func compactLength(n int) (data []byte) {
	for ; n > 0x7f && len(data) < 2; n >>= 7 {
		data = append(data, byte(n)|0x80)
	}
	return append(data, byte(n))
}
