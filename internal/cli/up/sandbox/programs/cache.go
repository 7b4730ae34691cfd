package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// cache is a folder of entries, each a folder of programs that is either complete or absent.
type cache struct {
	dir      string
	progress io.Writer
}

func (f Finder) cache() (cache, error) {
	dir := f.CacheDir
	if dir == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return cache{}, fmt.Errorf("no folder to keep the control plane's programs in: %w", err)
		}
		dir = filepath.Join(userCache, "tenure")
	}
	dir, err := filepath.Abs(dir)
	return cache{dir: dir, progress: f.progress()}, err
}

func (c cache) path(entry string) string { return filepath.Join(c.dir, entry) }

func (c cache) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(c.dir, 0o750); err != nil {
		return nil, err
	}
	lock := flock.New(c.path("lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintf(c.progress, "Waiting for another process that is filling %s\n", c.dir)
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", c.dir, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// fill makes an entry, which appears only once fetch has succeeded. The caller holds the lock.
func (c cache) fill(ctx context.Context, entry string, fetch func(context.Context, job) error) (string, error) {
	scratch := c.path("incomplete")
	if err := os.RemoveAll(scratch); err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	job := job{workDir: scratch, outputDir: filepath.Join(scratch, "output"), progress: c.progress}
	if err := os.MkdirAll(job.outputDir, 0o750); err != nil {
		return "", err
	}
	if err := fetch(ctx, job); err != nil {
		return "", err
	}
	// The entry can only exist already if a program was deleted from it.
	if err := os.RemoveAll(c.path(entry)); err != nil {
		return "", err
	}
	if err := os.Rename(job.outputDir, c.path(entry)); err != nil {
		return "", err
	}
	fmt.Fprintf(c.progress, "Kept in %s\n", c.path(entry))
	return c.path(entry), nil
}
