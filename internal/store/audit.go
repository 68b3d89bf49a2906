package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"
)

// Call is one entry of the audit log.
type Call struct {
	// ID orders the calls.
	ID      int64     `json:"-"`
	Time    time.Time `json:"time"`
	Tenant  string    `json:"tenant"`
	KeyID   string    `json:"key_id" doc:"Empty if the caller had no good key"`
	Name    string    `json:"name" doc:"The key's"`
	Method  string    `json:"method"`
	Path    string    `json:"path"`
	Status  int       `json:"status"`
	Address string    `json:"address"`
}

// AddCalls appends to the audit log, and notes when each key was last used.
func (s *Store) AddCalls(ctx context.Context, calls []Call) error {
	return s.Update(ctx, func(tx *Tx) error {
		used := map[string]time.Time{}
		for _, c := range calls {
			used[c.KeyID] = c.Time
			if _, err := tx.exec(ctx, `INSERT INTO audit (id, tenant, time, api_key, name, method, path, status, address) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
				c.Time.UnixMicro(), c.Tenant, c.Time, c.KeyID, c.Name, c.Method, c.Path, c.Status, c.Address); err != nil {
				return err
			}
		}
		for _, id := range slices.Sorted(maps.Keys(used)) { // in one order, so that two nodes cannot deadlock
			if _, err := tx.exec(ctx, `UPDATE api_keys SET last_used = $1 WHERE id = $2`, used[id], id); err != nil {
				return err
			}
		}
		return nil
	})
}

// Calls returns a tenant's calls, newest first: those before an ID, unless that is 0.
func (s *Store) Calls(ctx context.Context, tenant string, before int64, limit int) ([]Call, error) {
	fields := func(c *Call) []any {
		return []any{&c.ID, &c.Tenant, &c.Time, &c.KeyID, &c.Name, &c.Method, &c.Path, &c.Status, &c.Address}
	}
	return all(ctx, s.queries, fields, `SELECT id, tenant, time, api_key, name, method, path, status, address FROM audit WHERE tenant = $1 AND id < $2 ORDER BY id DESC LIMIT $3`,
		tenant, cmp.Or(before, math.MaxInt64), limit)
}
