package view

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/jpeg"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/image/draw"
)

const (
	frameRate = 4
	frameTime = time.Second / frameRate
	// maxStill shortens the wait for a model or a person.
	maxStill = 3 * frameRate
)

// Film is a recording of what a watcher sees. A nil *Film records nothing.
type Film struct {
	view    *View
	path    string
	cancel  context.CancelFunc
	rolling sync.WaitGroup
	paused  atomic.Bool

	mu     sync.Mutex
	file   *avi
	last   Frame
	lastAt time.Time
	err    error
}

// Record starts a Motion JPEG video at path.
func (v *View) Record(path string) *Film {
	ctx, cancel := context.WithCancel(context.Background())
	f := &Film{view: v, path: path, cancel: cancel}
	f.rolling.Go(func() {
		for frame := range v.maskedFrames(ctx, frameTime) {
			f.add(frame)
		}
	})
	return f
}

// Pause drops frames until resume is called.
func (f *Film) Pause() (resume func()) {
	f.paused.Store(true)
	return func() { f.paused.Store(false) }
}

// Shoot adds the screen as it is now, for a state that may not last until the next frame.
func (f *Film) Shoot() {
	if f == nil {
		return
	}
	if picture, err := f.view.picture(context.Background()); err == nil {
		f.add(picture)
	}
}

func (f *Film) add(picture Frame) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if size, err := jpeg.DecodeConfig(bytes.NewReader(picture)); err == nil && f.err == nil && !f.paused.Load() && !bytes.Equal(picture, f.last) {
		f.err = f.write(picture, image.Pt(size.Width, size.Height))
	}
}

func (f *Film) write(picture []byte, size image.Point) (err error) {
	if f.file == nil {
		f.file, err = createAVI(f.path, size)
	} else {
		err = f.file.repeat(min(int(time.Since(f.lastAt)/frameTime), maxStill) - 1)
	}
	f.last, f.lastAt = picture, time.Now()
	if err == nil && size != f.file.size { // a popup
		picture, err = fit(picture, f.file.size)
	}
	if err != nil {
		return err
	}
	return f.file.add(picture)
}

// fit scales a picture into a frame of another size.
func fit(picture []byte, size image.Point) ([]byte, error) {
	source, err := jpeg.Decode(bytes.NewReader(picture))
	if err != nil {
		return nil, err
	}
	from, frame := source.Bounds(), image.NewRGBA(image.Rectangle{Max: size})
	scale := min(1, float64(size.X)/float64(from.Dx()), float64(size.Y)/float64(from.Dy()))
	draw.ApproxBiLinear.Scale(frame, image.Rect(0, 0, int(scale*float64(from.Dx())), int(scale*float64(from.Dy()))), source, from, draw.Src, nil)
	var out bytes.Buffer
	err = jpeg.Encode(&out, frame, nil)
	return out.Bytes(), err
}

// Stop takes a last frame and finishes the file. With no frame there is no file. Call it once.
func (f *Film) Stop() error {
	if f == nil {
		return nil
	}
	f.cancel()
	f.rolling.Wait()
	f.Shoot()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return f.err
	}
	if f.err == nil { // players end at the last real frame, so that is how it is held for a second
		if f.err = f.file.repeat(frameRate - 1); f.err == nil {
			f.err = f.file.add(f.file.last)
		}
	}
	return errors.Join(f.err, f.file.close())
}
