package fleet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
	"github.com/bridle-agent/bridle/internal/view"
)

// recordTime is how long the database gets to take the end of a sandbox.
const recordTime = 30 * time.Second

// Why a sandbox ends.
var (
	errDeleted     = errors.New("it was deleted")
	errIdle        = errors.New("it was idle for too long")
	errExpired     = errors.New("it reached its lifetime")
	errDied        = errors.New("its browser died")
	errNodeStopped = errors.New("its node stopped")
)

// Live is a sandbox that is ready on this node.
type Live struct {
	fleet   *Fleet
	row     store.Sandbox
	session *bridle.Session
	end     context.CancelCauseFunc
	gone    chan struct{}

	mu      sync.Mutex
	drivers int
	idle    *time.Timer // runs while there are none
	film    *view.Film
	filming int // how many want the film to go on
	films   int
}

// adopt records a session as a sandbox, and sees to its end.
func (f *Fleet) adopt(ctx context.Context, row store.Sandbox, session *bridle.Session, record bool, release func()) error {
	err := f.db.Update(ctx, func(tx *store.Tx) error {
		added, err := tx.AddSandbox(ctx, row)
		if err == nil && !added {
			return errTaken(row.ID)
		}
		return err
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil && f.life.Err() != nil {
		err = refuse(service.ErrBusy, "the node is stopping")
	}
	if err != nil {
		return err
	}
	life, end := context.WithCancelCause(f.life)
	l := &Live{fleet: f, row: row, session: session, end: end, gone: make(chan struct{})}
	l.idle = time.AfterFunc(l.idleTime(), func() { end(errIdle) })
	if record {
		l.Record()
	}
	f.live[key{row.Tenant, row.ID}] = l
	f.tasks.Go(func() {
		select {
		case <-life.Done():
		case <-time.After(time.Until(row.Expires)):
			end(errExpired)
		case <-session.Done():
			end(errDied)
		}
		l.destroy(context.Cause(life), release)
	})
	return nil
}

func (l *Live) idleTime() time.Duration { return time.Duration(l.row.IdleSeconds) * time.Second }

func (l *Live) destroy(reason error, release func()) {
	defer close(l.gone)
	f := l.fleet
	l.mu.Lock()
	l.idle.Stop()
	l.stopFilm()
	l.mu.Unlock()
	err := l.session.Close()
	release()

	ctx, cancel := context.WithTimeout(context.Background(), recordTime)
	defer cancel()
	ended := l.row
	ended.Ended, ended.Reason = time.Now(), reason.Error()
	if err = errors.Join(err, f.db.EndSandbox(ctx, ended)); err != nil {
		f.log.Error("a sandbox did not end cleanly", "sandbox", ended.ID, "error", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if k := (key{ended.Tenant, ended.ID}); f.live[k] == l {
		delete(f.live, k)
	}
}

// View is the sandbox's. To watch it does not keep it from being idle.
func (l *Live) View() *bridle.View { return l.session.View() }

// Drive keeps the sandbox from being idle until done is called.
func (l *Live) Drive() (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drivers++
	l.idle.Stop()
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.drivers--; l.drivers == 0 {
			l.idle.Reset(l.idleTime())
		}
	}
}

// CDP opens the browser to a client.
func (l *Live) CDP(ctx context.Context) (bridle.CDP, error) {
	door, err := l.session.CDP(ctx)
	if err != nil {
		err = refuse(service.ErrConflict, "%v", err)
	}
	return door, err
}

// SaveProfile saves the browser's login as one of the tenant's profiles.
func (l *Live) SaveProfile(ctx context.Context, name string) error {
	defer l.Drive()()
	err := l.session.SaveProfile(ctx, name)
	if err != nil && !errors.Is(err, service.ErrInvalid) {
		err = refuse(service.ErrConflict, "the login was not saved: %v", err)
	}
	return err
}

// Record films the sandbox until stop is called or it ends. Callers that overlap share one recording.
func (l *Live) Record() (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.filming++; l.filming == 1 {
		l.films++
		l.film = l.View().Record(filepath.Join(l.session.Dir(), fmt.Sprintf(recordingName, l.films)))
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.filming--; l.filming == 0 {
			l.stopFilm()
		}
	}
}

func (l *Live) stopFilm() {
	if err := l.film.Stop(); err != nil {
		l.fleet.log.Warn("a recording is incomplete", "sandbox", l.row.ID, "error", err)
	}
	l.film = nil
}
