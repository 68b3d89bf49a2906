package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/view"
)

// maxLiveMessage has room for the longest text, with each byte escaped.
const maxLiveMessage = 8 * view.MaxText

var errNotYours = errors.New("take over first")

func (s *Server) liveRoutes() {
	const summary = "Watch, pause and take over, by WebSocket"
	s.handleRaw(route{id: "watchRun", method: "GET", path: "/v1/runs/{run_id}/live", role: Viewer, node: s.filesNode, summary: summary},
		func(w http.ResponseWriter, r *http.Request) error {
			v, _, err := s.Service.View(r.Context(), tenantOf(r.Context()), r.PathValue("run_id"))
			if v == nil {
				return cmp.Or(err, errMoved)
			}
			return serveLive(w, r, v, func() func() { return func() {} })
		})
	s.handleRaw(route{id: "watchSandbox", method: "GET", path: sandboxPath + "/live", role: Viewer, node: s.sandboxNode, summary: summary},
		func(w http.ResponseWriter, r *http.Request) error {
			box, err := s.liveSandbox(r)
			if err != nil {
				return err
			}
			return serveLive(w, r, box.View(), box.Drive)
		})
}

// An audience is one socket of a live view.
type audience struct {
	conn   *websocket.Conn
	view   *bridle.View
	caller Caller
	// drive is called for as long as this audience has the browser.
	drive func() (done func())
	tasks sync.WaitGroup

	state   bridle.ViewState
	taking  chan taken // set while a takeover waits for its turn
	hand    *bridle.Hand
	release func() // of hand
}

type taken struct {
	hand *bridle.Hand
	err  error
}

type liveCommand struct {
	bridle.Input
	Note string `json:"note"`
}

func serveLive(w http.ResponseWriter, r *http.Request, v *bridle.View, drive func() func()) error {
	return serveSocket(w, r, func(conn *websocket.Conn) {
		conn.SetReadLimit(maxLiveMessage)
		ctx, cancel := context.WithCancel(r.Context())
		a := &audience{conn: conn, view: v, caller: callerOf(ctx), drive: drive}
		if a.attend(ctx, cancel) {
			_ = conn.Close(websocket.StatusNormalClosure, "the browser has ended") // the client may be gone too
		}
		cancel()
		a.tasks.Wait()
		if a.letGo(); len(a.taking) > 0 {
			if t := <-a.taking; t.hand != nil {
				t.hand.Release()
			}
		}
	})
}

// attend serves the socket until it or the view ends, and reports whether it was the view.
func (a *audience) attend(ctx context.Context, cancel func()) bool {
	messages, states := make(chan []byte), make(chan bridle.ViewState)
	a.tasks.Go(func() {
		defer cancel()
		for {
			_, message, err := a.conn.Read(ctx)
			if err != nil || !offer(ctx, messages, message) {
				return
			}
		}
	})
	a.tasks.Go(func() {
		defer close(states)
		for state := range a.view.States(ctx) {
			offer(ctx, states, state)
		}
	})
	a.tasks.Go(func() { a.show(ctx, a.view.Frames(ctx)) })
	for {
		var err error
		select {
		case state, open := <-states:
			if !open {
				return ctx.Err() == nil
			}
			a.state = state
			a.tellState(ctx)
		case t := <-a.taking:
			if a.taking, err = nil, t.err; err == nil {
				a.hold(ctx, t.hand)
			}
			a.tellState(ctx)
		case message := <-messages:
			err = a.obey(ctx, message)
		}
		if err != nil {
			a.tell(ctx, map[string]string{"type": "error", "message": err.Error()})
		}
	}
}

func offer[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

func (a *audience) obey(ctx context.Context, message []byte) error {
	var command liveCommand
	switch {
	case !a.caller.Can(Operator):
		return errors.New("this needs the role operator")
	case json.Unmarshal(message, &command) != nil: // its error could quote what was typed
		return errors.New("the message is not a command in JSON")
	case command.Type == "pause":
		a.view.Pause()
	case command.Type == "hand_back":
		a.letGo()
		return a.view.Resume(command.Note)
	case command.Type == "take_over" && a.hand == nil && a.taking == nil:
		result := make(chan taken, 1)
		a.taking = result
		a.tasks.Go(func() {
			hand, err := a.view.TakeOver(ctx, a.caller.Name)
			result <- taken{hand, err}
		})
	case command.Type == "take_over":
	case a.hand == nil:
		return errNotYours
	default:
		return a.hand.Input(ctx, command.Input)
	}
	return nil
}

func (a *audience) hold(ctx context.Context, hand *bridle.Hand) {
	looking, stop := context.WithCancel(ctx)
	done, frames := a.drive(), hand.Frames(looking)
	a.tasks.Go(func() { a.show(ctx, frames) })
	a.hand, a.release = hand, func() { stop(); hand.Release(); done() }
}

func (a *audience) letGo() {
	if a.hand != nil {
		a.release()
		a.hand = nil
	}
}

func (a *audience) show(ctx context.Context, frames iter.Seq[bridle.Frame]) {
	for frame := range frames {
		if a.conn.Write(ctx, websocket.MessageBinary, frame) != nil {
			return
		}
	}
}

func (a *audience) tellState(ctx context.Context) {
	// While a takeover is pending it may be ours or another's, and the view's state lags behind the hand.
	if takenOver := a.state.Mode == view.TakenOver; takenOver && a.taking != nil || !takenOver && a.hand != nil {
		return
	}
	a.tell(ctx, struct {
		Type string `json:"type"`
		bridle.ViewState
		Yours    bool `json:"yours"`
		CanDrive bool `json:"can_drive"`
	}{"state", a.state, a.hand != nil, a.caller.Can(Operator)})
}

func (a *audience) tell(ctx context.Context, message any) {
	_ = a.conn.Write(ctx, websocket.MessageText, plain.MustJSON(message)) // the reader finds that the socket is gone
}
