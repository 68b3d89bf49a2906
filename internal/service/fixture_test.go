package service

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/locker"
	"github.com/bridle-agent/bridle/internal/store"
)

const (
	// A release that changes the database adds a fixture, by raising this number and running the test, and keeps the earlier ones.
	latestFixture = "testdata/bridle-1.db.gz"
	fixtureKey    = "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX"
)

func TestEarlierDatabasesOpen(t *testing.T) {
	t.Setenv(locker.KeyVariable, fixtureKey)
	if _, err := os.Stat(latestFixture); errors.Is(err, fs.ErrNotExist) {
		writeFixture(t)
	}
	for _, fixture := range must(filepath.Glob("testdata/*.db.gz"))(t) {
		c, ctx := &cluster{T: t, cfg: Config{Retention: 1 << 62}}, t.Context()
		c.cfg.Run.Home = t.TempDir()
		content := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(fixture))(t))))(t)))(t)
		c.ok(os.WriteFile(filepath.Join(c.cfg.Run.Home, store.FileName), content, 0o600))
		db := must(store.Open(ctx, "", c.cfg.Run.Home))(t)
		s := must(Start(ctx, db, c.cfg))(t)

		runs, _, err := s.Runs(ctx, tenant, RunFilter{})
		if c.ok(err); len(runs) != 2 {
			t.Fatalf("%s has the runs %+v", fixture, runs)
		}
		c.wantText(string(c.wantEnd(s, runs[1].RunID, bridle.Succeeded).Data), `"7"`)
		c.wantText(must(s.RunRecipe(ctx, tenant, runs[1].RunID))(t), "Stock")
		c.event(s, runs[1].RunID, "end", 0)
		// The queued run gets its turn, and finds that this server does not name its site.
		c.wantText(c.wantEnd(s, runs[0].RunID, bridle.Errored).Error.Message, "start the server with --site")
		c.wantText(must(s.Secrets(ctx, tenant))(t)[0].Hosts[0], "example.com")
		c.wantText(must(s.Schedules(ctx, tenant))(t)[0].Run.Recipe, "Stock")
		c.ok(errors.Join(s.Close(), db.Close()))
	}
}

func writeFixture(t *testing.T) {
	c, ctx := newCluster(t, ""), t.Context()
	c.cfg.Run.Home = c.home
	s, sub := must(Start(ctx, c.db, c.cfg))(t), c.site.recipe("/", readSteps)
	c.wantEnd(s, c.submit(s, sub), bridle.Succeeded)
	must(s.PutSecret(ctx, tenant, bridle.Secret{Name: "TOKEN", Value: "tangerine-5512", Hosts: []string{"example.com"}}))(t)
	must(s.PutSchedule(ctx, tenant, "", ScheduleSpec{Name: "Stock", Cron: "@yearly", Paused: true, Run: sub}))(t)
	s.Drain(ctx)
	c.submit(s, sub)
	c.ok(errors.Join(s.Close(), c.db.Close()))

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(must(os.ReadFile(filepath.Join(c.home, store.FileName)))(t)))(t)
	c.ok(errors.Join(w.Close(), os.WriteFile(latestFixture, packed.Bytes(), 0o644)))
}
