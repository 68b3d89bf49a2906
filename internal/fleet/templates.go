package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
)

const (
	defaultTemplate = "default"
	templateKind    = "sandbox template 1" // the number is the version of its JSON
	maxTemplates    = 200
	maxLifetime     = 6 * time.Hour
)

var usual = Settings{IdleSeconds: 600, LifetimeSeconds: int(maxLifetime / time.Second)}

// Settings are those of a sandbox. They can narrow the server's policy, and never widen it.
type Settings struct {
	URL     string           `json:"url,omitempty" doc:"Opened at the start. A private host must be named by the server's --site or --allow."`
	Sites   []string         `json:"sites,omitempty" doc:"More hosts to name."`
	Allow   []string         `json:"allow,omitempty" doc:"Closes every other host."`
	Writes  bridle.WriteMode `json:"writes,omitempty" enum:"allow,risky,ask,deny" doc:"No looser than the server's."`
	Profile string           `json:"profile,omitempty" doc:"A stored login to start from. A CDP client can read its cookies."`

	IdleSeconds     int  `json:"idle_seconds,omitempty" minimum:"0" maximum:"21600" doc:"It ends when nobody has driven it for so long. By default 600."`
	LifetimeSeconds int  `json:"lifetime_seconds,omitempty" minimum:"0" maximum:"21600" doc:"It ends at this age. By default 21600."`
	Record          bool `json:"record,omitempty" doc:"Keeps a video of its whole life."`
}

func (s Settings) over(base Settings) Settings {
	if len(s.Allow) == 0 {
		s.Allow = base.Allow
	}
	return Settings{
		URL: cmp.Or(s.URL, base.URL), Sites: slices.Concat(base.Sites, s.Sites), Allow: s.Allow,
		Writes: cmp.Or(s.Writes, base.Writes), Profile: cmp.Or(s.Profile, base.Profile), Record: s.Record || base.Record,
		IdleSeconds: cmp.Or(s.IdleSeconds, base.IdleSeconds), LifetimeSeconds: cmp.Or(s.LifetimeSeconds, base.LifetimeSeconds),
	}
}

func (f *Fleet) configFor(ctx context.Context, tenant, id string, s Settings) (bridle.Config, error) {
	if min(s.IdleSeconds, s.LifetimeSeconds) < 0 || max(s.IdleSeconds, s.LifetimeSeconds) > usual.LifetimeSeconds {
		return bridle.Config{}, refuse(service.ErrInvalid, "a sandbox's idle time and lifetime are from 1 to %d seconds", usual.LifetimeSeconds)
	}
	cfg, err := f.service.ConfigFor(ctx, tenant, id, service.Submission{URL: s.URL, Sites: s.Sites, Allow: s.Allow, Writes: s.Writes, Profile: s.Profile})
	// A CDP client reads all that the browser holds, so it gets none of the server's own logins.
	cfg.Profile, cfg.Browser.Headers, cfg.Diagnostics = s.Profile, nil, bridle.Diagnostics{}
	if err == nil && cfg.Sandbox.UserDataDir != "" {
		err = refuse(service.ErrForbidden, "the server's browsers start from a user's profile folder, so it hands none out")
	}
	return cfg, err
}

// Template is a tenant's named settings. The one named default exists until it is stored.
type Template struct {
	Name string `json:"name"`
	Settings
}

// PutTemplate stores a template, in place of any with its name.
func (f *Fleet) PutTemplate(ctx context.Context, tenant string, t Template) (Template, error) {
	if err := checkName("a template's name", t.Name); err != nil {
		return t, err
	}
	if _, err := f.configFor(ctx, tenant, "", t.Settings); err != nil {
		return t, err
	}
	if others, err := f.db.OtherItems(ctx, tenant, templateKind, t.Name); err != nil || others >= maxTemplates {
		return t, cmp.Or(err, refuse(service.ErrConflict, "the tenant has its %d templates; delete one", maxTemplates))
	}
	return t, f.db.PutItem(ctx, store.Item{Tenant: tenant, Kind: templateKind, Name: t.Name, Updated: time.Now(), Value: plain.MustJSON(t)})
}

// Template returns a template.
func (f *Fleet) Template(ctx context.Context, tenant, name string) (t Template, err error) {
	item, err := f.db.Item(ctx, tenant, templateKind, name)
	switch {
	case err == nil:
		err = json.Unmarshal(item.Value, &t)
	case errors.Is(err, store.ErrNotFound) && name == defaultTemplate:
		return Template{Name: name}, nil
	case errors.Is(err, store.ErrNotFound):
		err = refuse(service.ErrNotFound, "there is no sandbox template %.80q; store it first, or use %q", name, defaultTemplate)
	}
	return t, err
}

// Templates lists a tenant's templates.
func (f *Fleet) Templates(ctx context.Context, tenant string) ([]Template, error) {
	items, err := f.db.Items(ctx, tenant, templateKind)
	list := make([]Template, len(items))
	for i, item := range items {
		err = errors.Join(err, json.Unmarshal(item.Value, &list[i]))
	}
	if !slices.ContainsFunc(list, func(t Template) bool { return t.Name == defaultTemplate }) {
		list = slices.Insert(list, 0, Template{Name: defaultTemplate})
	}
	return list, err
}

// DeleteTemplate removes a template, and returns what it was. Its sandboxes go on.
func (f *Fleet) DeleteTemplate(ctx context.Context, tenant, name string) (Template, error) {
	t, err := f.Template(ctx, tenant, name)
	if err == nil {
		if err = f.db.DeleteItem(ctx, tenant, templateKind, name); errors.Is(err, store.ErrNotFound) { // the default
			err = nil
		}
	}
	return t, err
}
