package api

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// statusWatcher tells of a reply's status as it leaves, so that a stream or a
// socket is on record from its start.
type statusWatcher struct {
	http.ResponseWriter
	onStatus func(int)
	once     sync.Once
}

func (w *statusWatcher) tell(status int) { w.once.Do(func() { w.onStatus(status) }) }

func (w *statusWatcher) WriteHeader(status int) {
	w.tell(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWatcher) Write(p []byte) (int, error) {
	w.tell(http.StatusOK)
	return w.ResponseWriter.Write(p)
}

func (w *statusWatcher) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.tell(http.StatusSwitchingProtocols)
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

func (w *statusWatcher) Unwrap() http.ResponseWriter { return w.ResponseWriter }
