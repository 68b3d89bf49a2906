// Package store is what the nodes of a service share: a database, SQLite or
// PostgreSQL, and the runs' files. One SQL text serves both databases.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the driver

	"github.com/bridle-agent/bridle/internal/disk"
)

// FileName is the SQLite database's name under Bridle's home.
const FileName = "bridle.db"

const connections = 8

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound is the error for a row that is not there, or is another tenant's.
var ErrNotFound = errors.New("not found")

// Store is an open database. It is safe for concurrent use.
type Store struct {
	queries
	pool *sql.DB
	// engine is the engine's own connections to PostgreSQL, so that neither waits for the other's.
	engine *pgxpool.Pool
	// writing has SQLite's writers queue here, as SQLite itself would have them sleep.
	writing sync.Mutex
}

// Open opens the database at a postgres:// URL, or else SQLite's file under home, and brings its tables up to date.
func Open(ctx context.Context, databaseURL, home string) (s *Store, err error) {
	s = &Store{}
	if databaseURL == "" {
		s.pool, err = openSQLite(home)
	} else {
		s.pool, s.engine, err = openPostgres(ctx, databaseURL)
	}
	if err != nil {
		return nil, err
	}
	s.queries = queries{s.pool, databaseURL != ""}
	s.pool.SetMaxIdleConns(connections)
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), s.Close())
	}
	return s, nil
}

func openSQLite(home string) (*sql.DB, error) {
	if err := disk.PrivateDir(home); err != nil {
		return nil, err
	}
	path := filepath.Join(home, FileName)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600) // SQLite would make it readable by all
	if err != nil {
		return nil, err
	}
	// FULL, as a write's intent must outlive a loss of power.
	const settings = "?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+settings)
	return db, errors.Join(err, file.Close())
}

func openPostgres(ctx context.Context, databaseURL string) (*sql.DB, *pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil || !strings.HasPrefix(databaseURL, "postgres") { // the error could quote the password
		return nil, nil, errors.New("the database is not a URL like postgres://user:password@host/name; leave it out to use SQLite")
	}
	// A node that freezes in a transaction must not keep its runs from the others. PgBouncer refuses this as a startup parameter.
	config.ConnConfig.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '10s'`).Close()
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	config.MaxConns = connections
	db := stdlib.OpenDB(*config.ConnConfig)
	db.SetMaxOpenConns(connections)
	engine, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return db, engine, err
}

func (s *Store) migrate(ctx context.Context) error {
	files, _ := fs.Sub(migrations, "migrations") // it is embedded
	dialect, options := goose.DialectSQLite3, []goose.ProviderOption{goose.WithTableName("bridle_migrations")}
	if s.postgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		dialect, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	provider, err := goose.NewProvider(dialect, s.pool, files, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	has, knows, err := provider.GetVersions(ctx)
	if err == nil && has > knows {
		return fmt.Errorf("it has version %d and this Bridle knows version %d; upgrade Bridle", has, knows)
	}
	return err
}

// Database returns the one of the two that is in use, for the engine to keep its tables in.
func (s *Store) Database() (sqlite *sql.DB, postgres *pgxpool.Pool) {
	if s.postgres {
		return nil, s.engine
	}
	return s.pool, nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.PingContext(ctx) }

// Close closes the database.
func (s *Store) Close() error {
	if s.postgres {
		s.engine.Close()
	}
	return s.pool.Close()
}

// Tx is a transaction, with the queries of a Store.
type Tx struct {
	queries
	// SQL is for the engine, so that a job is queued together with its row.
	SQL *sql.Tx
}

// Update runs do in a transaction, which is committed unless do fails.
func (s *Store) Update(ctx context.Context, do func(*Tx) error) error {
	if !s.postgres {
		s.writing.Lock()
		defer s.writing.Unlock()
	}
	tx, err := s.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if err := do(&Tx{queries{tx, s.postgres}, tx}); err != nil {
		return err
	}
	return tx.Commit()
}

// Lock makes other transactions that lock the same name wait for the end of this one. On SQLite all do anyway.
func (t *Tx) Lock(ctx context.Context, name string) error {
	if !t.postgres {
		return nil
	}
	_, err := t.exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name)
	return err
}
