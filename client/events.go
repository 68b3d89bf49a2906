package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/bridle-agent/bridle"
)

const reconnectDelay = 250 * time.Millisecond

// Events yields a run's events from its first until its end, each once, also across a lost connection.
// They are its journal's entries, without their hashes, and the server's own of the kinds "status",
// "asking" and "row". An error is the last thing yielded.
func (c *Client) Events(ctx context.Context, id string) iter.Seq2[bridle.Event, error] {
	return func(yield func(bridle.Event, error) bool) {
		for last := 0; ; {
			header := map[string]string{"Last-Event-ID": strconv.Itoa(last)}
			stream, err := c.open(ctx, request{method: http.MethodGet, path: runPath(id) + "/events", header: header, retries: patientRetries})
			if err == nil {
				err = readEvents(stream, func(e bridle.Event) bool { last = e.Seq; return yield(e, nil) })
				stream.Close()
			}
			if !errors.Is(err, errCutOff) {
				if err != nil {
					yield(bridle.Event{}, err)
				}
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(reconnectDelay):
			}
		}
	}
}

var errCutOff = errors.New("the stream was cut off")

// readEvents reads the server's stream, in which an event's data is one line.
func readEvents(stream io.Reader, take func(bridle.Event) bool) error {
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return errCutOff
		}
		if string(line) == "event: end\n" {
			return nil
		}
		if data, is := bytes.CutPrefix(line, []byte("data: ")); is {
			var event bridle.Event
			if err := json.Unmarshal(data, &event); err != nil {
				return fmt.Errorf("read an event: %w", err)
			}
			if !take(event) {
				return nil
			}
		}
	}
}
