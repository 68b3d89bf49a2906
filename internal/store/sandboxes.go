package store

import (
	"context"
	"time"
)

// Sandbox is a browser that a node has handed out.
type Sandbox struct {
	Tenant      string    `json:"-"`
	ID          string    `json:"sandbox_id"`
	Folder      string    `json:"-"`
	Node        string    `json:"node"`
	Template    string    `json:"template"`
	URL         string    `json:"url,omitempty" doc:"Where it started."`
	IdleSeconds int       `json:"idle_seconds"`
	Created     time.Time `json:"created_at"`
	Expires     time.Time `json:"expires_at"`
	Ended       time.Time `json:"ended_at,omitzero" required:"false"`
	Reason      string    `json:"reason,omitempty" doc:"Why it ended."`
}

func (s *Sandbox) fields() []any {
	return []any{&s.Tenant, &s.ID, &s.Folder, &s.Node, &s.Template, &s.URL, &s.IdleSeconds, &s.Created, &s.Expires, &s.Ended, &s.Reason}
}

const sandboxColumns = `tenant, id, folder, node, template, url, idle, created, expires, ended, reason`

// AddSandbox stores a sandbox in place of any with its id that has ended. It reports false if one has not.
func (t *Tx) AddSandbox(ctx context.Context, s Sandbox) (added bool, err error) {
	if _, err := t.exec(ctx, `DELETE FROM sandboxes WHERE tenant = $1 AND id = $2 AND ended > 0`, s.Tenant, s.ID); err != nil {
		return false, err
	}
	n, err := t.exec(ctx, `INSERT INTO sandboxes (`+sandboxColumns+`) VALUES `+placeholders(len(s.fields()))+` ON CONFLICT DO NOTHING`, s.fields()...)
	return n == 1, err
}

// EndSandbox records the end of the sandbox that has s's folder.
func (q queries) EndSandbox(ctx context.Context, s Sandbox) error {
	_, err := q.exec(ctx, `UPDATE sandboxes SET ended = $4, reason = $5 WHERE tenant = $1 AND id = $2 AND folder = $3`, s.Tenant, s.ID, s.Folder, s.Ended, s.Reason)
	return err
}

// Sandbox returns a sandbox.
func (q queries) Sandbox(ctx context.Context, tenant, id string) (Sandbox, error) {
	return one(ctx, q, (*Sandbox).fields, `SELECT `+sandboxColumns+` FROM sandboxes WHERE tenant = $1 AND id = $2`, tenant, id)
}

// Sandboxes returns all of a tenant's sandboxes that have not ended, and the last few that have, newest first.
func (q queries) Sandboxes(ctx context.Context, tenant string, ended int) ([]Sandbox, error) {
	const own = `SELECT ` + sandboxColumns + ` FROM sandboxes WHERE tenant = $1`
	return all(ctx, q, (*Sandbox).fields,
		own+` AND ended = 0 UNION ALL SELECT * FROM (`+own+` AND ended > 0 ORDER BY created DESC LIMIT $2) AS past ORDER BY created DESC`, tenant, ended)
}
