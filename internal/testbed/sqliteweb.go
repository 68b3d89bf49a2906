package testbed

import (
	"context"
	"embed"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed sqliteweb
var sqliteWebFiles embed.FS

// SQLiteWeb is the database browser sqlite-web, over a table "parts" of 40 rows (PT-100 and up).
type SQLiteWeb struct {
	*Site
	python, dir string
}

// StartSQLiteWeb serves a new database, with a python that has the package.
func StartSQLiteWeb(ctx context.Context, python string) (*SQLiteWeb, error) {
	files, err := fs.Sub(sqliteWebFiles, "sqliteweb")
	if err != nil {
		return nil, err
	}
	site, dir, err := startServer(ctx, files, python, "stock.py")
	if err != nil {
		return nil, err
	}
	return &SQLiteWeb{site, python, dir}, nil
}

// Shelf returns where the database says that a part is.
func (s *SQLiteWeb) Shelf(ctx context.Context, part string) (string, error) {
	const query = `import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute("SELECT shelf FROM parts WHERE code = ?", sys.argv[2:]).fetchone())`
	shelf, err := exec.CommandContext(ctx, s.python, "-c", query, filepath.Join(s.dir, "stock.db"), part).Output()
	return strings.TrimSpace(string(shelf)), err
}
