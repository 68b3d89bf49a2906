package cdp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

// maxMessage bounds one message from the browser, which a page can inflate.
const maxMessage = 256 << 20

// Transport carries whole protocol messages to and from a browser.
// Close unblocks a pending Read or Write.
type Transport interface {
	// Read returns the next message. It is valid until the next Read.
	Read() ([]byte, error)
	Write(message []byte) error
	Close() error
}

type pipe struct {
	from     io.ReadCloser
	to       io.WriteCloser
	messages *bufio.Scanner
}

// Pipe is the transport of a browser started with --remote-debugging-pipe.
func Pipe(from io.ReadCloser, to io.WriteCloser) Transport {
	messages := bufio.NewScanner(from)
	messages.Buffer(make([]byte, 64<<10), maxMessage)
	messages.Split(splitAtNUL())
	return &pipe{from: from, to: to, messages: messages}
}

func (p *pipe) Read() ([]byte, error) {
	if p.messages.Scan() {
		return p.messages.Bytes(), nil
	}
	if err := p.messages.Err(); err != nil {
		return nil, err
	}
	return nil, io.EOF
}

func (p *pipe) Write(message []byte) error {
	_, err := p.to.Write(append(message, 0))
	return err
}

func (p *pipe) Close() error { return errors.Join(p.to.Close(), p.from.Close()) }

type socket struct{ conn *websocket.Conn }

// Dial is the transport of a browser at a ws:// or wss:// URL.
func Dial(ctx context.Context, url string, header http.Header, client *http.Client) (Transport, error) {
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPHeader: header, HTTPClient: client}) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return nil, fmt.Errorf("connect to the browser: %w", err)
	}
	return Socket(conn), nil
}

func (s socket) Read() ([]byte, error) {
	_, message, err := s.conn.Read(context.Background())
	return message, err
}

func (s socket) Write(message []byte) error {
	return s.conn.Write(context.Background(), websocket.MessageText, message)
}

func (s socket) Close() error { return s.conn.CloseNow() }

// splitAtNUL remembers how far it has looked, so a long message is scanned once.
func splitAtNUL() bufio.SplitFunc {
	scanned := 0
	return func(data []byte, _ bool) (int, []byte, error) {
		i := bytes.IndexByte(data[scanned:], 0)
		if i < 0 {
			scanned = len(data)
			return 0, nil, nil
		}
		end := scanned + i
		scanned = 0
		return end + 1, data[:end], nil
	}
}
