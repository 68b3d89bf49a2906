package service

import (
	"context"
	"time"

	"github.com/bridle-agent/bridle/internal/locker"
	"github.com/bridle-agent/bridle/internal/store"
)

const maxOnShelf = 1000

// A shelf is where each tenant keeps values of one kind, by name and sealed.
type shelf[T any] string

type shelved[T any] struct {
	name    string
	updated time.Time
	value   T
}

func (kind shelf[T]) label(tenant, name string) string {
	return tenant + "/" + string(kind) + "/" + name
}

func (kind shelf[T]) put(ctx context.Context, s *Service, tenant, name string, value T) (shelved[T], error) {
	item := shelved[T]{name, time.Now().UTC().Truncate(time.Millisecond), value}
	if err := locker.New[T]("", string(kind)).CheckName(name); err != nil {
		return item, invalid(err)
	}
	switch others, err := s.db.OtherItems(ctx, tenant, string(kind), name); {
	case err != nil:
		return item, err
	case others >= maxOnShelf:
		return item, refuse(ErrConflict, "a tenant has up to %d %ss; delete one", maxOnShelf, kind)
	}
	return item, s.db.PutItem(ctx, store.Item{Tenant: tenant, Kind: string(kind), Name: name, Updated: item.updated, Value: s.sealer.seal(kind.label(tenant, name), value)})
}

func (kind shelf[T]) open(s *Service, item store.Item) (shelved[T], error) {
	opened := shelved[T]{name: item.Name, updated: item.Updated}
	err := s.sealer.open(kind.label(item.Tenant, item.Name), item.Value, &opened.value)
	return opened, err
}

func (kind shelf[T]) get(ctx context.Context, s *Service, tenant, name string) (shelved[T], error) {
	item, err := s.db.Item(ctx, tenant, string(kind), name)
	if err != nil {
		return shelved[T]{}, missing(err, string(kind), name)
	}
	return kind.open(s, item)
}

func (kind shelf[T]) list(ctx context.Context, s *Service, tenant string) ([]shelved[T], error) {
	items, err := s.db.Items(ctx, tenant, string(kind))
	list := make([]shelved[T], len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		list[i], err = kind.open(s, items[i])
	}
	return list, err
}

func (kind shelf[T]) delete(ctx context.Context, s *Service, tenant, name string) error {
	return missing(s.db.DeleteItem(ctx, tenant, string(kind), name), string(kind), name)
}

func convert[A, B any](list []A, one func(A) B) []B {
	converted := make([]B, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
