// Package vnc serves a view to VNC clients, by RFC 6143. It asks for no
// password: whoever hands it a connection has checked who is on the other end.
package vnc

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/bridle-agent/bridle/internal/view"
)

const (
	securityNone = 1
	desktopName  = "Bridle"
)

// The messages of a client.
const (
	setPixelFormat = 0
	setEncodings   = 2
	updateRequest  = 3
	keyEvent       = 4
	pointerEvent   = 5
	cutText        = 6
)

// Screen is a *view.Hand.
type Screen interface {
	Frames(context.Context) iter.Seq[view.Frame]
	Input(context.Context, view.Input) error
}

// Serve speaks to one client until it leaves, or ctx or the screen ends. It closes conn.
func Serve(ctx context.Context, conn io.ReadWriteCloser, screen Screen) error {
	ctx, end := context.WithCancelCause(ctx)
	d := newDisplay()
	var loops sync.WaitGroup
	loops.Go(func() {
		for frame := range screen.Frames(ctx) {
			d.show(frame)
		}
		end(view.ErrEnded)
	})
	loops.Go(func() {
		r := bufio.NewReader(conn)
		if err := greet(ctx, r, conn, d); err != nil {
			end(err)
			return
		}
		loops.Go(func() { end(d.sendUpdates(ctx, conn)) })
		// What the policy refuses does not happen, and RFB has no way to say why.
		end(listen(r, d, func(in view.Input) { _ = screen.Input(ctx, in) }))
	})
	<-ctx.Done()
	_ = conn.Close() // which ends the loops
	loops.Wait()
	return context.Cause(ctx)
}

// greet does the handshake of version 3.3, 3.7 or 3.8.
func greet(ctx context.Context, r io.Reader, w io.Writer, d *display) error {
	var version [12]byte
	if err := exchange(r, w, []byte("RFB 003.008\n"), &version); err != nil {
		return err
	}
	var shared uint8
	var last []byte // of the messages about security
	switch text := string(version[:]); {
	case text == "RFB 003.008\n" || text == "RFB 003.007\n":
		var chosen uint8
		if err := exchange(r, w, []byte{1, securityNone}, &chosen); err != nil || chosen != securityNone {
			return errors.Join(err, errors.New("the client did not choose the one type of security"))
		}
		if text == "RFB 003.008\n" {
			last = pack(uint32(0))
		}
	case text[:8] == "RFB 003.":
		last = pack(uint32(securityNone))
	default:
		return errors.New("the client does not speak RFB 3")
	}
	if err := exchange(r, w, last, &shared); err != nil {
		return err
	}
	size, err := d.open(ctx)
	if err == nil {
		_, err = w.Write(pack(uint16(size.X), uint16(size.Y), usualFormat, uint32(len(desktopName)), []byte(desktopName)))
	}
	return err
}

func exchange(r io.Reader, w io.Writer, say []byte, answer any) error {
	if len(say) > 0 {
		if _, err := w.Write(say); err != nil {
			return err
		}
	}
	return unpack(r, answer)
}

// listen reads a client's messages until one is bad.
func listen(r *bufio.Reader, d *display, do func(view.Input)) error {
	hands := hands{do: do}
	for {
		kind, err := r.ReadByte()
		if err != nil {
			return err
		}
		var padding [3]byte
		switch kind {
		case setPixelFormat:
			var format pixelFormat
			if err = unpack(r, &padding, &format); err == nil {
				err = d.setFormat(format)
			}
		case setEncodings:
			var count uint16
			if err = unpack(r, padding[:1], &count); err == nil {
				encodings := make([]int32, count)
				err = unpack(r, encodings)
				d.setEncodings(encodings)
			}
		case updateRequest:
			var incremental bool
			var area [4]uint16 // an update covers all that has changed
			err = unpack(r, &incremental, &area)
			d.request(incremental)
		case keyEvent:
			var down bool
			var keysym uint32
			if err = unpack(r, &down, padding[:2], &keysym); err == nil {
				hands.key(keysym, down)
			}
		case pointerEvent:
			var buttons uint8
			var x, y uint16
			if err = unpack(r, &buttons, &x, &y); err == nil {
				hands.point(buttons, d.fraction(int(x), int(y)))
			}
		case cutText:
			hands.clipboard, err = readCutText(r)
		default:
			err = fmt.Errorf("the client sent a message of the unknown type %d", kind)
		}
		if err != nil {
			return err
		}
	}
}

// readCutText skips a text that is too long to paste: clients send whatever is copied on their machine.
func readCutText(r io.Reader) (string, error) {
	var padding [3]byte
	var length uint32
	if err := unpack(r, &padding, &length); err != nil {
		return "", err
	}
	if length > view.MaxText {
		_, err := io.CopyN(io.Discard, r, int64(length))
		return "", err
	}
	text := make([]byte, length)
	err := unpack(r, text)
	return decodeText(text), err
}

func unpack(r io.Reader, into ...any) error {
	for _, value := range into {
		if err := binary.Read(r, binary.BigEndian, value); err != nil {
			return err
		}
	}
	return nil
}

func pack(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, binary.BigEndian, value) // each has a fixed size
	}
	return data
}
