package bridle

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/bridle-agent/bridle/internal/host"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/profile"
)

// Login opens url in a window for a person to sign in, and saves the login as
// the profile name once cfg.Human has returned.
func Login(ctx context.Context, name, url string, cfg Config) (err error) {
	profiles, err := OpenProfiles(cfg.Home)
	switch {
	case err != nil:
		return err
	case cfg.Human == nil:
		return errors.New("signing in needs a person; run it on a terminal, or set Config.Human")
	case url == "":
		return errors.New("signing in needs the address of the site")
	}
	if err := profiles.store.CheckName(name); err != nil {
		return err
	}
	cfg.Sandbox.Headed = !cfg.Sandbox.IsRemote()
	cfg.attended = true

	s, err := Open(ctx, url, cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.awaitSignIn(ctx); err != nil {
		return err
	}
	return s.SaveProfile(ctx, name)
}

// awaitSignIn hands the browser to the person. A new browser would not have
// their login, so the end of this one is the end of the sign-in.
func (s *Session) awaitSignIn(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	gone := s.driver.Done()
	go func() {
		select {
		case <-gone:
			cancel(outcome.Errorf(Cancelled, outcome.Login, "the window was closed before the login was saved; leave it open until you have confirmed"))
		case <-ctx.Done():
		}
	}()
	return s.use(ctx, func(ctx context.Context) error {
		_, err := s.driver.Session.Do(ctx, "ask_human", []byte(`{"question":"Sign in with the browser's window, leave it open, and then confirm here."}`))
		return err
	})
}

// SaveProfile saves the browser's cookies and storage as the profile name, with
// the hosts that its pages came from.
func (s *Session) SaveProfile(ctx context.Context, name string) error {
	return s.use(ctx, func(ctx context.Context) error {
		state, err := s.driver.State(ctx)
		if err != nil {
			return err
		}
		state.Hosts = s.driver.Hosts()
		if s.profile != nil {
			state.Hosts = slices.Concat(state.Hosts, s.profile.Hosts)
		}
		state.Hosts = slices.Compact(slices.Sorted(slices.Values(state.Hosts)))
		return s.cfg.saveProfile(name, state)
	})
}

// ProfileStore keeps saved logins encrypted. Any number of runs may use one at once.
type ProfileStore struct{ store *profile.Store }

// OpenProfiles returns the store under home; see [HomeDir].
func OpenProfiles(home string) (*ProfileStore, error) {
	home, err := HomeDir(home)
	if err != nil {
		return nil, err
	}
	return &ProfileStore{profile.NewStore(home)}, nil
}

// List returns the names of the profiles, sorted.
func (p *ProfileStore) List() ([]string, error) { return p.store.List() }

// Delete removes a profile.
func (p *ProfileStore) Delete(name string) error { return p.store.Delete(name) }

// Import saves a Playwright storage state as the profile name. hosts count as
// named in each run that uses it.
func (p *ProfileStore) Import(name string, storageState io.Reader, hosts []string) error {
	named, err := host.ParseList(hosts)
	if err != nil {
		return err
	}
	state, err := profile.Import(storageState)
	if err != nil {
		return err
	}
	state.Hosts = named.Strings()
	return p.store.Save(name, state)
}

// Export writes a profile as a Playwright storage state, which is not encrypted.
func (p *ProfileStore) Export(name string, w io.Writer) error {
	state, err := p.store.Load(name)
	if err != nil {
		return err
	}
	return state.Export(w)
}
