package sandbox

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bridle-agent/bridle/internal/cdp"
)

func TestAnIdleRemoteBrowserIsSentCommands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		r := newRemote(cdp.NewConn(cdp.Pipe(ours, ours)))
		defer r.close()
		messages := bufio.NewReader(theirs)
		for range 3 {
			_ = theirs.SetReadDeadline(time.Now().Add(time.Minute))
			if message, err := messages.ReadString(0); err != nil || !strings.Contains(message, "Browser.getVersion") {
				t.Fatalf("got %q, %v", message, err)
			}
		}
	})
}
