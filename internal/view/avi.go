package view

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"os"
	"slices"
)

// maxVideo is the most that every player takes of the original AVI format.
const maxVideo = 1 << 30

// An avi is a Motion JPEG video, which takes screenshots as they are and so needs no encoder.
type avi struct {
	file   *os.File
	size   image.Point
	frames int
	length int // of all frames' chunks
	index  []byte
	last   []byte
}

func createAVI(path string, size image.Point) (*avi, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	return &avi{file: file, size: size}, nil
}

// repeat shows the last picture for n more frames.
func (a *avi) repeat(n int) error {
	for range n {
		if err := a.add(nil); err != nil {
			return err
		}
	}
	return nil
}

// add appends a frame and updates the header, so that the video of a run that crashes still plays.
func (a *avi) add(picture []byte) error {
	if a.length+len(picture) > maxVideo {
		return fmt.Errorf("it ends early, at the limit of %d MiB", maxVideo>>20)
	}
	const keyFrame = 0x10
	flags, frame := 0, chunk("00dc", picture)
	if picture != nil {
		flags, a.last = keyFrame, picture
	}
	if _, err := a.file.WriteAt(frame, a.end()); err != nil {
		return err
	}
	a.index = append(append(a.index, "00dc"...), words(flags, len("movi")+a.length, len(picture))...)
	a.frames, a.length = a.frames+1, a.length+len(frame)
	_, err := a.file.WriteAt(a.header(0), 0)
	return err
}

func (a *avi) end() int64 { return int64(len(a.header(0)) + a.length) }

func (a *avi) close() error {
	index := chunk("idx1", a.index)
	_, err := a.file.WriteAt(index, a.end())
	if err == nil {
		_, err = a.file.WriteAt(a.header(len(index)), 0)
	}
	return errors.Join(err, a.file.Close())
}

// header is all that comes before the first frame. Its parts are AVIMAINHEADER,
// AVISTREAMHEADER and BITMAPINFOHEADER.
func (a *avi) header(indexLength int) []byte {
	const hasIndex, onePlane24Bits = 0x10, 24<<16 | 1
	w, h, flags := a.size.X, a.size.Y, 0
	if indexLength > 0 {
		flags = hasIndex
	}
	list := chunk("LIST", []byte("hdrl"),
		chunk("avih", words(int(frameTime.Microseconds()), 0, 0, flags, a.frames, 0, 1, 0, w, h, 0, 0, 0, 0)),
		chunk("LIST", []byte("strl"),
			chunk("strh", []byte("vidsMJPG"), words(0, 0, 0, 1, frameRate, 0, a.frames, 0, -1, 0, 0, h<<16|w)),
			chunk("strf", words(40, w, h, onePlane24Bits), []byte("MJPG"), words(w*h*3, 0, 0, 0, 0))))
	body := slices.Concat([]byte("AVI "), list, []byte("LIST"), words(len("movi")+a.length), []byte("movi"))
	return slices.Concat([]byte("RIFF"), words(len(body)+a.length+indexLength), body)
}

// chunk is a RIFF chunk, padded to an even length.
func chunk(id string, parts ...[]byte) []byte {
	data := slices.Concat(parts...)
	return slices.Concat([]byte(id), words(len(data)), data, make([]byte, len(data)%2))
}

func words(values ...int) (data []byte) {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, uint32(value))
	}
	return data
}
