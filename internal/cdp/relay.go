package cdp

import (
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/coder/websocket"
)

// Message is a call, a reply or an event, undecoded.
type Message = incoming

// Socket is the transport of an open WebSocket.
func Socket(conn *websocket.Conn) Transport {
	conn.SetReadLimit(maxMessage)
	return socket{conn}
}

// Relay gives the session to another client: handle gets each of its replies and
// events, in the browser's order, and must not block. Use only Forward on it from then on.
func (s *Session) Relay(handle func(*Message)) {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.relay = handle
}

// Forward sends a call of that client's. Its id need only be unique within the session.
func (s *Session) Forward(id int64, method string, params jsonv2.Value) error {
	message, err := jsonv2.Marshal(outgoing{id, s.id, method, params}, lenient)
	if err != nil {
		return err
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if s.err == nil {
		s.conn.queue(message)
	}
	return s.err
}

// Forget ends a session whose parent has been detached, which the browser does not announce.
func (s *Session) Forget() {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.end(ErrDetached)
	delete(s.conn.sessions, s.id)
}
