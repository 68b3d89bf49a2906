package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// queries run on a database or in a transaction. An argument or a destination may be
// a time.Time, which is stored as milliseconds, with 0 for the zero time.
type queries struct {
	db interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
	postgres bool
}

// exec returns how many rows the statement changed.
func (q queries) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := q.db.ExecContext(ctx, statement, storable(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// execOne fails with ErrNotFound if the statement changed no row.
func (q queries) execOne(ctx context.Context, statement string, args ...any) error {
	changed, err := q.exec(ctx, statement, args...)
	if err == nil && changed == 0 {
		return ErrNotFound
	}
	return err
}

// all reads each row into the fields of a T. The list is never nil.
func all[T any](ctx context.Context, q queries, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.db.QueryContext(ctx, query, storable(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		var value T
		into := fields(&value)
		for i, field := range into {
			switch field := field.(type) {
			case *time.Time:
				into[i] = (*milliseconds)(field)
			case *json.RawMessage:
				into[i] = (*[]byte)(field)
			}
		}
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	return list, errors.Join(rows.Err(), rows.Close())
}

// one is all for a query of one row. It fails with ErrNotFound if there is none.
func one[T any](ctx context.Context, q queries, fields func(*T) []any, query string, args ...any) (value T, err error) {
	list, err := all(ctx, q, fields, query, args...)
	switch {
	case err != nil:
		return value, err
	case len(list) == 0:
		return value, ErrNotFound
	}
	return list[0], nil
}

// itself is the fields of a row with one column.
func itself[T any](value *T) []any { return []any{value} }

func storable(args []any) []any {
	stored := make([]any, len(args))
	for i, arg := range args {
		if pointer := reflect.ValueOf(arg); pointer.Kind() == reflect.Pointer && !pointer.IsNil() {
			arg = pointer.Elem().Interface() // so that one list of fields serves for reading and writing
		}
		switch stored[i] = arg; arg := arg.(type) {
		case string: // PostgreSQL refuses these, and a page or a caller can send them
			stored[i] = strings.ReplaceAll(strings.ToValidUTF8(arg, "\uFFFD"), "\x00", "\uFFFD")
		case time.Time:
			stored[i] = max(0, arg.UnixMilli())
		case json.RawMessage:
			stored[i] = []byte(arg)
		}
	}
	return stored
}

// placeholders returns ($1, $2, ...) for n arguments.
func placeholders(n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprint("$", i+1)
	}
	return "(" + strings.Join(list, ", ") + ")"
}

type milliseconds time.Time

func (m *milliseconds) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	if n != 0 {
		*m = milliseconds(time.UnixMilli(n).UTC())
	}
	return nil
}

// where gathers the conditions of a query. Each has one ?, for its argument.
type where struct {
	conditions []string
	args       []any
}

func (w *where) and(applies bool, condition string, arg any) {
	if applies {
		w.args = append(w.args, arg)
		w.conditions = append(w.conditions, strings.Replace(condition, "?", fmt.Sprint("$", len(w.args)), 1))
	}
}

func (w *where) String() string { return " WHERE " + strings.Join(w.conditions, " AND ") }
