package store

import (
	"context"
	"errors"
	"time"
)

// DefaultTenant is the tenant that a server starts with. Its admins run the server.
const DefaultTenant = "default"

// ErrTenantExists is the error for a name that a tenant has, or once had.
var ErrTenantExists = errors.New("a tenant has that name, or once had it")

// Tenant is a team that sees nothing of the others.
type Tenant struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created,omitzero"`
}

// Tenants returns those that are open, by name.
func (s *Store) Tenants(ctx context.Context) ([]Tenant, error) {
	return all(ctx, s.queries, func(t *Tenant) []any { return []any{&t.Name, &t.Created} }, `SELECT name, created FROM tenants WHERE NOT closed ORDER BY name`)
}

// AddTenant makes a tenant, with no key yet.
func (s *Store) AddTenant(ctx context.Context, name string) error {
	return s.Update(ctx, func(tx *Tx) error {
		err := tx.execOne(ctx, `INSERT INTO tenants (name, created) VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, time.Now())
		if errors.Is(err, ErrNotFound) {
			return ErrTenantExists
		}
		return err
	})
}

// CloseTenant deletes a tenant's keys, recipes, secrets and profiles. Its runs go with retention.
func (s *Store) CloseTenant(ctx context.Context, name string) error {
	return s.Update(ctx, func(tx *Tx) error {
		for _, statement := range []string{markRevoked, `DELETE FROM api_keys WHERE tenant = $1`, `DELETE FROM items WHERE tenant = $1`} {
			if _, err := tx.exec(ctx, statement, name); err != nil {
				return err
			}
		}
		return tx.execOne(ctx, `UPDATE tenants SET closed = TRUE WHERE name = $1 AND NOT closed`, name)
	})
}
