package cdp

import (
	"context"
	"fmt"
	"slices"
	"time"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
)

// CallTimeout is the deadline of every call, unless its context ends sooner.
const CallTimeout = 30 * time.Second

// Empty is the parameters or the result of a command that has none.
type Empty = proto.Empty

// Session addresses one target: the browser, a tab, a cross-site frame or a worker.
type Session struct {
	conn *Conn
	id   target.SessionID
	done chan struct{}

	// Guarded by conn.mu.
	err      error
	calls    map[int64]chan *incoming
	handlers map[string][]*func(jsonv2.Value)
	relay    func(*Message)
}

func newSession(conn *Conn, id target.SessionID) *Session {
	return &Session{
		conn: conn, id: id, done: make(chan struct{}),
		calls: map[int64]chan *incoming{}, handlers: map[string][]*func(jsonv2.Value){},
	}
}

// ID is the protocol's name for the session.
func (s *Session) ID() target.SessionID { return s.id }

// Done is closed when the target or the connection is gone.
func (s *Session) Done() <-chan struct{} { return s.done }

// Err says why the session ended, or is nil.
func (s *Session) Err() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.err
}

func (s *Session) end(err error) {
	if s.err == nil {
		s.err = err
		close(s.done)
	}
}

// Pending is a call that has been sent. One that is never waited for costs nothing.
type Pending[R any] struct {
	session *Session
	method  string
	reply   chan *incoming
	err     error
}

type outgoing struct {
	ID      int64            `json:"id"`
	Session target.SessionID `json:"sessionId,omitempty"`
	Method  string           `json:"method"`
	Params  any              `json:"params"`
}

// Send queues a command and returns at once. Commands reach the browser in
// the order they were sent, so several can share one round trip.
func Send[P, R any](s *Session, command proto.Command[P, R], params P) Pending[R] {
	c := s.conn
	pending := Pending[R]{session: s, method: command.Method, reply: make(chan *incoming, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	message, err := jsonv2.Marshal(outgoing{c.lastID, s.id, command.Method, params}, lenient)
	if err != nil || s.err != nil {
		pending.err = err
		return pending
	}
	s.calls[c.lastID] = pending.reply
	c.queue(message)
	return pending
}

// queue hands a message to the writer. The caller holds c.mu.
func (c *Conn) queue(message []byte) {
	c.outbox = append(c.outbox, message)
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

// Wait returns the call's result, waiting CallTimeout at most.
func (p Pending[R]) Wait(ctx context.Context) (R, error) {
	return p.WaitFor(ctx, CallTimeout)
}

// WaitFor is Wait for a call that is known to take longer, or must be quicker.
func (p Pending[R]) WaitFor(ctx context.Context, limit time.Duration) (R, error) {
	var result R
	if err := p.receive(ctx, limit, &result); err != nil {
		return result, fmt.Errorf("%s: %w", p.method, err)
	}
	return result, nil
}

func (p Pending[R]) receive(ctx context.Context, limit time.Duration, result *R) error {
	if p.err != nil {
		return p.err
	}
	var reply *incoming
	select {
	case reply = <-p.reply:
	case <-p.session.done:
		select {
		case reply = <-p.reply:
		default:
			return p.session.Err()
		}
	case <-time.After(limit):
		return ErrTimeout
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if reply.Error != nil {
		return reply.Error
	}
	return jsonv2.Unmarshal(reply.Result, result, lenient)
}

// Call sends a command and waits for its result.
func Call[P, R any](ctx context.Context, s *Session, command proto.Command[P, R], params P) (R, error) {
	return Send(s, command, params).Wait(ctx)
}

// On calls handle for each such event until stop is called or the session ends.
// Handlers run one at a time, in the browser's order and before any later
// reply is delivered. A handler may Send but must not Wait or block.
func On[E any](s *Session, event proto.Event[E], handle func(*E)) (stop func()) {
	decode := func(params jsonv2.Value) {
		var e E
		if jsonv2.Unmarshal(params, &e, lenient) == nil {
			handle(&e)
		}
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.handlers[event.Method] = append(slices.Clip(s.handlers[event.Method]), &decode)
	return func() {
		s.conn.mu.Lock()
		defer s.conn.mu.Unlock()
		s.handlers[event.Method] = slices.DeleteFunc(slices.Clone(s.handlers[event.Method]),
			func(h *func(jsonv2.Value)) bool { return h == &decode })
	}
}
