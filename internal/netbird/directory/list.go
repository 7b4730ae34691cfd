package directory

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"
)

const (
	maxBackOff   = time.Minute
	fetchTimeout = 10 * time.Second
)

// list is the last good answer to one call. Each call backs off by itself, so the failure of one wastes no answer of another.
type list[Item any] struct {
	name string
	read func(context.Context) ([]Item, error)

	items            []Item
	taken, attempted time.Time
	backOff          time.Duration
}

// due returns when to ask again. After a failure the back-off takes the place of the gap.
func (l *list[Item]) due(gap time.Duration) time.Time { return l.attempted.Add(cmp.Or(l.backOff, gap)) }

// refresh asks if that is due, and reports whether it got an answer.
func (l *list[Item]) refresh(ctx context.Context, gap time.Duration) bool {
	if time.Now().Before(l.due(gap)) {
		return false
	}
	l.attempted = time.Now()
	// One caller's cancellation must not fail the refresh for the others.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	items, err := l.read(ctx)
	if err != nil {
		l.backOff = min(max(minRefresh, 2*l.backOff), maxBackOff)
		logr.FromContextOrDiscard(ctx).Error(err, "Could not refresh the NetBird "+l.name, "retryIn", l.backOff.String())
		return false
	}
	l.items, l.taken, l.backOff = items, l.attempted, 0
	return true
}
