// Package await waits for something to start, and says what was still wrong when it gives up.
package await

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	interval = 50 * time.Millisecond
	// timeout suits a small machine that is busy with other work.
	timeout = 2 * time.Minute
)

// Success calls check until it returns nil. When the context ends, it returns the context's cause.
func Success(ctx context.Context, what string, check func(context.Context) error) error {
	var lastFault error
	err := wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if lastFault == nil || ctx.Err() == nil {
			lastFault = err
		}
		return err == nil, nil
	})
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("gave up waiting for %s after %s: %w", what, timeout, lastFault)
}
