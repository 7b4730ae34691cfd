package up

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	// formatVersion changes when a release can no longer read the folders of earlier ones.
	formatVersion = "1"

	formatFile = "format"
	lockFile   = "lock"
	readyFile  = "ready"
	logFile    = "tenure.log"
)

// folder is the state folder, held by one run at a time.
type folder struct {
	dir  string
	lock *flock.Flock
}

func openFolder(dir string) (*folder, error) {
	if dir == "" {
		return nil, errors.New("--dir is empty; it must name a folder")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("the folder %s is in use by another `tenure up`; stop that one, or choose another --dir", dir)
	}
	if err := f.initialize(); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *folder) initialize() error {
	format, err := os.ReadFile(f.path(formatFile))
	found := strings.TrimSpace(string(format))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.WriteFile(f.path(formatFile), []byte(formatVersion+"\n"), 0o600); err != nil {
			return err
		}
	case err != nil:
		return err
	case found != formatVersion:
		return fmt.Errorf("the folder %s has format %q, and this release reads format %q; delete it, or choose another --dir",
			f.dir, found, formatVersion)
	}
	// A run that was killed leaves its ready file behind.
	return errors.Join(os.Chmod(f.dir, 0o700), f.markNotReady()) //nolint:gosec // A folder needs the execute bit.
}

func (f *folder) close() error { return f.lock.Unlock() }

func (f *folder) markReady() error { return os.WriteFile(f.path(readyFile), nil, 0o600) }

func (f *folder) markNotReady() error {
	if err := os.Remove(f.path(readyFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) kubeconfig(user string) string { return f.path(user + ".kubeconfig") }
