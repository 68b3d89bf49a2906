package api

import (
	"context"
	"encoding/json"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/profile"
	"github.com/bridle-agent/bridle/internal/service"
)

type newSecret struct {
	Value string   `json:"value" minLength:"1" writeOnly:"true"`
	Hosts []string `json:"hosts" minItems:"1" doc:"Where it may be typed: host, host:port or *.domain"`
	TOTP  bool     `json:"totp,omitempty" doc:"The value is the seed of one-time codes"`
}

type newProfile struct {
	State json.RawMessage `json:"state" writeOnly:"true" doc:"A Playwright storage state"`
	Hosts []string        `json:"hosts,omitempty" doc:"These count as named in each run that uses it"`
}

type (
	credentialReply  = reply[service.Credential]
	credentialsReply = reply[list[service.Credential]]
)

// credentialRoutes take secrets and logins in. No route gives one out.
func (s *Server) credentialRoutes() {
	handle(s, route{id: "listSecrets", method: "GET", path: "/v1/secrets", role: Viewer, summary: "List the secrets, without their values"},
		func(ctx context.Context, _ *none) (*credentialsReply, error) {
			return listOf(s.Service.Secrets(ctx, tenantOf(ctx)))
		})
	handle(s, route{id: "setSecret", method: "PUT", path: "/v1/secrets/{name}", role: Admin, summary: "Store a secret"},
		func(ctx context.Context, in *struct {
			Named
			Body newSecret
		}) (*credentialReply, error) {
			return ok(s.Service.PutSecret(ctx, tenantOf(ctx), bridle.Secret{Name: in.Name, Value: in.Body.Value, Hosts: in.Body.Hosts, TOTP: in.Body.TOTP}))
		})
	handle(s, route{id: "deleteSecret", method: "DELETE", path: "/v1/secrets/{name}", role: Admin, summary: "Delete a secret"},
		func(ctx context.Context, in *Named) (*none, error) {
			return nil, s.Service.DeleteSecret(ctx, tenantOf(ctx), in.Name)
		})

	handle(s, route{id: "listProfiles", method: "GET", path: "/v1/profiles", role: Viewer, summary: "List the saved logins"},
		func(ctx context.Context, _ *none) (*credentialsReply, error) {
			return listOf(s.Service.Profiles(ctx, tenantOf(ctx)))
		})
	handle(s, route{id: "setProfile", method: "PUT", path: "/v1/profiles/{name}", role: Admin, maxBody: profile.MaxImportBytes, summary: "Store a login"},
		func(ctx context.Context, in *struct {
			Named
			Body newProfile
		}) (*credentialReply, error) {
			return ok(s.Service.PutProfile(ctx, tenantOf(ctx), in.Name, in.Body.State, in.Body.Hosts))
		})
	handle(s, route{id: "deleteProfile", method: "DELETE", path: "/v1/profiles/{name}", role: Admin, summary: "Delete a saved login"},
		func(ctx context.Context, in *Named) (*none, error) {
			return nil, s.Service.DeleteProfile(ctx, tenantOf(ctx), in.Name)
		})
}
