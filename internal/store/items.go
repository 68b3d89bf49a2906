package store

import (
	"context"
	"time"
)

// Item is a named value that a tenant keeps, such as a recipe or a secret.
type Item struct {
	Tenant, Kind, Name string
	Updated            time.Time
	Value              []byte
}

func (i *Item) fields() []any { return []any{&i.Tenant, &i.Kind, &i.Name, &i.Updated, &i.Value} }

const selectItems = `SELECT tenant, kind, name, updated, value FROM items WHERE tenant = $1 AND kind = $2`

// PutItem stores an item, in place of any with its name.
func (q queries) PutItem(ctx context.Context, i Item) error {
	return q.execOne(ctx, `INSERT INTO items (tenant, kind, name, updated, value) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (tenant, kind, name) DO UPDATE SET updated = $4, value = $5`, i.fields()...)
}

// Item returns an item.
func (q queries) Item(ctx context.Context, tenant, kind, name string) (Item, error) {
	return one(ctx, q, (*Item).fields, selectItems+` AND name = $3`, tenant, kind, name)
}

// Items returns a tenant's items of a kind, by name.
func (q queries) Items(ctx context.Context, tenant, kind string) ([]Item, error) {
	return all(ctx, q, (*Item).fields, selectItems+` ORDER BY name`, tenant, kind)
}

// OtherItems counts a tenant's items of a kind, but for one name.
func (q queries) OtherItems(ctx context.Context, tenant, kind, name string) (int, error) {
	return one(ctx, q, itself[int], `SELECT count(*) FROM items WHERE tenant = $1 AND kind = $2 AND name <> $3`, tenant, kind, name)
}

// DeleteItem removes an item.
func (q queries) DeleteItem(ctx context.Context, tenant, kind, name string) error {
	return q.execOne(ctx, `DELETE FROM items WHERE tenant = $1 AND kind = $2 AND name = $3`, tenant, kind, name)
}
