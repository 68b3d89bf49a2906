package diagnostics

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"golang.org/x/image/riff"
)

// Frames reads a video's pictures with a parser that is not ours.
func Frames(t *testing.T, video []byte) (pictures [][]byte) {
	t.Helper()
	var walk func(list *riff.Reader) error
	walk = func(list *riff.Reader) error {
		for {
			id, length, data, err := list.Next()
			switch {
			case errors.Is(err, io.EOF):
				return nil
			case err == nil && id == riff.LIST:
				var inner *riff.Reader
				if _, inner, err = riff.NewListReader(length, data); err == nil {
					err = walk(inner)
				}
			case err == nil && string(id[:]) == "00dc" && length > 0:
				var picture []byte
				picture, err = io.ReadAll(data)
				pictures = append(pictures, picture)
			}
			if err != nil {
				return err
			}
		}
	}
	form, file, err := riff.NewReader(bytes.NewReader(video))
	if err == nil {
		err = walk(file)
	}
	if err != nil || string(form[:]) != "AVI " {
		t.Fatalf("a file of the form %q: %v", form, err)
	}
	return pictures
}
