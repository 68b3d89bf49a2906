package service

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/host"
	"github.com/bridle-agent/bridle/internal/profile"
	"github.com/bridle-agent/bridle/internal/secret"
)

const (
	secrets  shelf[bridle.Secret] = "secret"
	profiles shelf[profile.State] = "profile"
)

// Credential is a secret or a profile. Its value comes out only in a run.
type Credential struct {
	Name    string    `json:"name"`
	Hosts   []string  `json:"hosts"`
	TOTP    bool      `json:"totp,omitempty"`
	Updated time.Time `json:"updated"`
}

func showSecret(item shelved[bridle.Secret]) Credential {
	return Credential{item.name, item.value.Hosts, item.value.TOTP, item.updated}
}

func showProfile(item shelved[profile.State]) Credential {
	return Credential{Name: item.name, Hosts: append([]string{}, item.value.Hosts...), Updated: item.updated}
}

// PutSecret stores a secret, in place of any with its name.
func (s *Service) PutSecret(ctx context.Context, tenant string, given bridle.Secret) (Credential, error) {
	checked, err := secret.Checked(given)
	if err != nil {
		return Credential{}, invalid(err)
	}
	item, err := secrets.put(ctx, s, tenant, checked.Name, checked)
	return showSecret(item), err
}

// Secrets lists a tenant's secrets.
func (s *Service) Secrets(ctx context.Context, tenant string) ([]Credential, error) {
	list, err := secrets.list(ctx, s, tenant)
	return convert(list, showSecret), err
}

// DeleteSecret removes a secret.
func (s *Service) DeleteSecret(ctx context.Context, tenant, name string) error {
	return secrets.delete(ctx, s, tenant, name)
}

// PutProfile stores Playwright's storage state as a profile, whose runs name hosts.
func (s *Service) PutProfile(ctx context.Context, tenant, name string, storageState []byte, hosts []string) (Credential, error) {
	named, err := host.ParseList(hosts)
	if err != nil {
		return Credential{}, invalid(err)
	}
	state, err := profile.Import(bytes.NewReader(storageState))
	if err != nil {
		return Credential{}, invalid(err)
	}
	state.Hosts = named.Strings()
	item, err := profiles.put(ctx, s, tenant, name, *state)
	return showProfile(item), err
}

func (s *Service) saveProfile(tenant, name string, text []byte) error {
	var state profile.State
	if err := json.Unmarshal(text, &state); err != nil {
		return err
	}
	_, err := profiles.put(s.life, s, tenant, name, state)
	return err
}

// Profiles lists a tenant's profiles.
func (s *Service) Profiles(ctx context.Context, tenant string) ([]Credential, error) {
	list, err := profiles.list(ctx, s, tenant)
	return convert(list, showProfile), err
}

// DeleteProfile removes a profile.
func (s *Service) DeleteProfile(ctx context.Context, tenant, name string) error {
	return profiles.delete(ctx, s, tenant, name)
}
