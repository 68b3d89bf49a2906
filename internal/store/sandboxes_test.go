package store

import (
	"testing"
	"time"

	"github.com/bridle-agent/bridle/internal/store/storetest"
)

func TestASandboxsIDIsFreeOnceItHasEnded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		ctx, s := t.Context(), open(t, database, t.TempDir())
		add := func(box Sandbox) (added bool) {
			t.Helper()
			if err := s.Update(ctx, func(tx *Tx) (err error) { added, err = tx.AddSandbox(ctx, box); return err }); err != nil {
				t.Fatal(err)
			}
			return added
		}
		now := time.Now()
		first, second := Sandbox{Tenant: "acme", ID: "a", Folder: "1", Created: now}, Sandbox{Tenant: "acme", ID: "a", Folder: "2", Created: now}
		if !add(first) || add(second) || !add(Sandbox{Tenant: "rival", ID: "a"}) || !add(Sandbox{Tenant: "acme", ID: "b", Ended: now}) {
			t.Error("an id is not one for each tenant")
		}
		first.Ended = now
		if err := s.EndSandbox(ctx, first); err != nil || !add(second) || s.EndSandbox(ctx, first) != nil {
			t.Errorf("the id was not freed: %v", err)
		}
		for ended, want := range []int{1, 2} {
			if list, err := s.Sandboxes(ctx, "acme", ended); err != nil || len(list) != want || list[0].Folder != "2" || !list[0].Ended.IsZero() {
				t.Errorf("with %d that ended: %+v, %v", ended, list, err)
			}
		}
	})
}
