package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
)

const progressInterval = 20 * time.Second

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

// workDir is where an entry is fetched or built. Its programs go to outputDir.
func (c cache) workDir() string { return c.path("incomplete") }

func (c cache) outputDir() string { return filepath.Join(c.workDir(), "output") }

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
func (c cache) fill(ctx context.Context, entry string, fetch func(context.Context, cache) error) (string, error) {
	if err := os.RemoveAll(c.workDir()); err != nil {
		return "", err
	}
	defer os.RemoveAll(c.workDir())

	if err := os.MkdirAll(c.outputDir(), 0o750); err != nil {
		return "", err
	}
	if err := fetch(ctx, c); err != nil {
		return "", err
	}
	// The entry can only exist already if a program was deleted from it.
	if err := os.RemoveAll(c.path(entry)); err != nil {
		return "", err
	}
	if err := os.Rename(c.outputDir(), c.path(entry)); err != nil {
		return "", err
	}
	fmt.Fprintf(c.progress, "Kept in %s\n", c.path(entry))
	return c.path(entry), nil
}

// run runs one step of a fetch to its end, and prints progress while a long one runs.
func (c cache) run(ctx context.Context, step string, command *exec.Cmd) error {
	fmt.Fprintf(c.progress, "%s...\n", step)
	command.Dir = c.workDir()
	child, err := process.Start(command, filepath.Join(c.workDir(), "log"))
	if err != nil {
		return err
	}
	defer child.Stop(time.Second)

	started := time.Now()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			fmt.Fprintf(c.progress, "  still running after %s\n", time.Since(started).Round(time.Second))
		case <-child.Done():
			if !child.Succeeded() {
				return child.ExitReport()
			}
			return nil
		}
	}
}
