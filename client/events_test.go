package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle"
)

// Wherever a stream is cut, an event comes whole or not at all, and no text in it ends the stream.
func FuzzReadEvents(f *testing.F) {
	f.Add("a\n\nevent: end\n", uint(40))
	f.Add("data: {}", uint(1000))
	f.Fuzz(func(t *testing.T, kind string, length uint) {
		kind = string([]rune(kind))
		data, _ := json.Marshal(map[string]string{"kind": kind})
		stream := fmt.Sprintf("id: 1\ndata: %s\n\nevent: end\n", data)
		arrived, events := stream[:min(length, uint(len(stream)))], 0
		err := readEvents(strings.NewReader(arrived), func(e bridle.Event) bool {
			if events++; e.Kind != kind {
				t.Errorf("got the kind %q", e.Kind)
			}
			return true
		})
		if arrived == stream && (err != nil || events != 1) || arrived != stream && !errors.Is(err, errCutOff) {
			t.Errorf("%q gave %d events and %v", arrived, events, err)
		}
	})
}
