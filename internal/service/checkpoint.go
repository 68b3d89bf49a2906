package service

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bridle-agent/bridle/internal/disk"
	"github.com/bridle-agent/bridle/internal/store"
)

// A flow or a batch resumes from files under the home. Each commit copies what has changed in them
// to the database, so another node finds them as a crash at that commit would have left them.
type checkpoint struct {
	mu    sync.Mutex
	files map[string]copied // by path
}

type copied struct {
	size     int64
	modified time.Time
}

// isLog reports whether a file only ever grows.
func isLog(path string) bool { return filepath.Ext(path) == ".jsonl" }

// keep is update with a copy of what is new in files.
func (a *attempt) keep(ctx context.Context, files []string, change func(*store.Tx, *store.Run) error) error {
	a.checkpoint.mu.Lock()
	defer a.checkpoint.mu.Unlock()
	var pieces []store.Piece
	now := map[string]copied{}
	for _, path := range files {
		piece, state, err := a.newPiece(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if now[path] = state; state != a.checkpoint.files[path] {
			pieces = append(pieces, piece)
		}
	}
	err := a.update(ctx, func(tx *store.Tx, row *store.Run) error {
		for _, piece := range pieces {
			if err := tx.AddPiece(ctx, row.ID, piece); err != nil {
				return err
			}
		}
		return change(tx, row)
	})
	if err == nil {
		maps.Copy(a.checkpoint.files, now)
	}
	return err
}

func (a *attempt) newPiece(path string) (piece store.Piece, now copied, err error) {
	before := a.checkpoint.files[path]
	file, err := os.Open(path)
	if err != nil {
		return piece, now, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return piece, now, err
	}
	if now = (copied{info.Size(), info.ModTime()}); now == before {
		return piece, now, nil
	}
	if piece.Path = a.relative(path); isLog(path) && now.size >= before.size {
		piece.Start = before.size
	}
	content, err := io.ReadAll(io.NewSectionReader(file, piece.Start, now.size-piece.Start))
	piece.Content = a.sealer.sealBytes(a.row.ID+"/"+piece.Path, content)
	return piece, now, err
}

// restore puts the files of the run's earlier attempts under this node's home.
func (a *attempt) restore(ctx context.Context) error {
	var pieces []store.Piece
	if err := a.persist(ctx, func() (err error) { pieces, err = a.db.Pieces(ctx, a.row.ID); return err }); err != nil {
		return err
	}
	files := map[string][]byte{}
	for _, piece := range pieces {
		content, err := a.sealer.openBytes(a.row.ID+"/"+piece.Path, piece.Content)
		if err != nil {
			return err
		}
		files[piece.Path] = append(files[piece.Path], content...)
	}
	for name, content := range files {
		path := a.absolute(name)
		// The first piece of each is sent again when it next changes, as a torn line may have been cut off.
		a.checkpoint.files[path] = copied{}
		if own, _ := os.ReadFile(path); strings.HasPrefix(name, runsFolder) && isLog(path) && len(own) > 0 && bytes.HasPrefix(own, content) {
			continue // the attempt was on this machine, whose journal has more
		}
		if err := errors.Join(disk.PrivateDir(filepath.Dir(path)), disk.Replace(path, content)); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) keptFiles() []string {
	a.checkpoint.mu.Lock()
	defer a.checkpoint.mu.Unlock()
	return slices.Collect(maps.Keys(a.checkpoint.files))
}
