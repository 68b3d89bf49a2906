//go:build unix

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// holdLock gives the file its name only once it is locked, so that no sweep
// takes a new folder for a stale one.
func holdLock(path string) (*os.File, error) {
	f, err := os.Create(path + ".new")
	if err != nil {
		return nil, err
	}
	return f, errors.Join(tryLock(f), os.Rename(f.Name(), path))
}

// abandoned reports whether dir is a folder of this user's whose lock nobody holds.
func abandoned(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return false
	}
	f, err := os.Open(filepath.Join(dir, lockFile))
	if err != nil {
		// Its owner was killed while making or removing it, unless that is going on now.
		return errors.Is(err, os.ErrNotExist) && time.Since(info.ModTime()) > startTimeout
	}
	defer f.Close()
	return tryLock(f) == nil
}

func tryLock(f *os.File) error { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
