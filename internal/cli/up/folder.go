package up

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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
	if err := checkOwned(dir); err != nil {
		return nil, err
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

// checkOwned refuses a folder with files of someone else's, since a run overwrites and deletes those that have its own names.
func checkOwned(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	format, _ := os.ReadFile(filepath.Join(dir, formatFile))
	if _, err := strconv.Atoi(strings.TrimSpace(string(format))); err == nil {
		return nil
	}
	// A first run takes its lock, which is empty, before it writes the format.
	lock, err := os.Lstat(filepath.Join(dir, lockFile))
	locked := err == nil && lock.Size() == 0
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(harmless, name) && (name != lockFile || !locked) {
			return fmt.Errorf("the folder %s holds %q, and `tenure up` did not make it; choose a new or an empty one with --dir", dir, name)
		}
	}
	return nil
}

// harmless are found in folders that their owner would call empty.
var harmless = []string{".DS_Store", ".gitignore", ".gitkeep", "lost+found"}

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
