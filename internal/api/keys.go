package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/internal/store"
)

type newKey struct {
	Name string `json:"name" minLength:"1" maxLength:"100" doc:"Whose it is, as approvals and the audit log will show"`
	Role Role   `json:"role" enum:"viewer,operator,approver,admin"`
}

// IssuedKey is a new key, with the token that is never shown again.
type IssuedKey struct {
	store.Key
	Token string `json:"token" doc:"Shown only now"`
}

type newTenant struct {
	Name string `json:"name" pattern:"^[a-z0-9][a-z0-9-]{0,62}$" patternDescription:"up to 63 of a-z, 0-9 and -"`
}

func (s *Server) keyRoutes() {
	handle(s, route{id: "listKeys", method: "GET", path: "/v1/keys", role: Admin, summary: "List the tenant's keys"},
		func(ctx context.Context, _ *none) (*reply[list[store.Key]], error) {
			return listOf(s.Store.Keys(ctx, tenantOf(ctx)))
		})
	handle(s, route{id: "createKey", method: "POST", path: "/v1/keys", role: Admin, status: http.StatusCreated, summary: "Make a key"},
		func(ctx context.Context, in *reply[newKey]) (*reply[IssuedKey], error) {
			return s.issueKey(ctx, tenantOf(ctx), in.Body)
		})
	handle(s, route{id: "revokeKey", method: "DELETE", path: "/v1/keys/{key_id}", role: Admin, summary: "Revoke a key, with its cookies and signed URLs"}, s.revokeKey)

	handle(s, route{id: "listTenants", method: "GET", path: "/v1/tenants", role: Admin, ownersOnly: true, summary: "List the tenants"},
		func(ctx context.Context, _ *none) (*reply[list[store.Tenant]], error) {
			return listOf(s.Store.Tenants(ctx))
		})
	handle(s, route{id: "createTenant", method: "POST", path: "/v1/tenants", role: Admin, ownersOnly: true, status: http.StatusCreated, summary: "Make a tenant and its first admin key"},
		func(ctx context.Context, in *reply[newTenant]) (*reply[IssuedKey], error) {
			if err := s.Store.AddTenant(ctx, in.Body.Name); err != nil {
				return nil, err
			}
			return s.issueKey(ctx, in.Body.Name, newKey{"admin", Admin})
		})
	handle(s, route{id: "closeTenant", method: "DELETE", path: "/v1/tenants/{tenant}", role: Admin, ownersOnly: true, summary: "Close a tenant for good, and delete its keys, schedules, recipes, secrets and profiles"}, s.closeTenant)
}

func (s *Server) issueKey(ctx context.Context, tenant string, k newKey) (*reply[IssuedKey], error) {
	key, token, err := s.Store.NewKey(ctx, tenant, k.Name, string(k.Role))
	return ok(IssuedKey{key, token}, err)
}

func (s *Server) revokeKey(ctx context.Context, in *struct {
	ID string `path:"key_id"`
}) (*none, error) {
	keys, err := s.Store.Keys(ctx, tenantOf(ctx))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(keys, func(k store.Key) bool { return k.ID != in.ID && Role(k.Role) == Admin }) {
		return nil, huma.Error409Conflict("this is the tenant's last admin key; make another first")
	}
	return nil, s.Store.RevokeKey(ctx, tenantOf(ctx), in.ID)
}

func (s *Server) closeTenant(ctx context.Context, in *struct {
	Name string `path:"tenant"`
}) (*none, error) {
	if in.Name == store.DefaultTenant {
		return nil, huma.Error409Conflict("the tenant that runs the server cannot be closed")
	}
	if err := s.deleteSchedules(ctx, in.Name); err != nil {
		return nil, err
	}
	return nil, s.Store.CloseTenant(ctx, in.Name)
}
