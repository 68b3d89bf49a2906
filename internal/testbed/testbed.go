// Package testbed starts real web applications on loopback, for tests and
// benchmarks. Each runs as the current user from a throw-away folder, and
// starts with the same data every time. `make testbed` installs them.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
)

// The account in the applications that have a login.
const (
	Username = "editor"
	Password = "lantern-7305"
)

// ErrNotInstalled says that an application is not on this machine.
var ErrNotInstalled = errors.New("not installed; run `make testbed`")

// Site is a running application.
type Site struct {
	// URL is the application's origin, with no slash at the end.
	URL  string
	stop func() error
}

// Close stops the application and removes its data.
func (s *Site) Close() error { return s.stop() }

// For starts an application that lasts as long as the test:
//
//	wiki := testbed.For(t, testbed.StartDokuWiki)
//
// The test is skipped when the application is not installed, unless
// BRIDLE_REQUIRE_TESTBED is set, as it is by `make test`.
func For[App io.Closer](t testing.TB, start func(context.Context) (App, error)) App {
	t.Helper()
	app, err := start(t.Context())
	require(t, err)
	t.Cleanup(func() {
		if err := app.Close(); err != nil {
			t.Error(err)
		}
	})
	return app
}

// Folder returns one that was unpacked from packages.txt, or skips the test as For does.
func Folder(t testing.TB, name string) string {
	t.Helper()
	dir, err := webFolder(name)
	require(t, err)
	return dir
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("BRIDLE_REQUIRE_TESTBED") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func installed(name, path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%s is %w (%w)", name, ErrNotInstalled, err)
	}
	return nil
}
