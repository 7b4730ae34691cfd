// Package await waits for something to start, and says what was still wrong when it gives up.
package await

import (
	"context"
	"fmt"
	"time"
)

const (
	interval = 50 * time.Millisecond
	// timeout suits a small machine that is busy with other work.
	timeout = 2 * time.Minute
)

// Success calls check until it returns nil. When the context ends, it returns the context's cause.
func Success(ctx context.Context, what string, check func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var lastFault error
	for {
		err := check(limited)
		if err == nil {
			return nil
		}
		if lastFault == nil || limited.Err() == nil {
			lastFault = err
		}
		select {
		case <-time.After(interval):
		case <-limited.Done():
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("gave up waiting for %s after %s: %w", what, timeout, lastFault)
		}
	}
}
