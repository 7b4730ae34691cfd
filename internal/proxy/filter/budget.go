package filter

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	// A share may hold shareBytes in buffers, which is more than the largest protobuf list, and queueBytes in events.
	shareBytes, queueBytes = 36 << 20, 16 << 20
	// Once all shares together hold replicaBytes, each is confined to floorBytes.
	replicaBytes, floorBytes = 256 << 20, 4 << 20
	// One waiting request of a share may exceed it by this much. Otherwise all could hold a part, and wait for the rest.
	overdraftBytes = 4 << 20
	// queueEntryBytes is what an event costs for each further watch that waits to send it.
	queueEntryBytes = 128
)

// budget bounds what filtered reads cost one replica. API Priority and Fairness sees them all as one flow, so it cannot keep one
// Tenant from crowding out the others.
type budget struct {
	mu     sync.Mutex
	bytes  int
	shares map[string]*usage
}

func newBudget() *budget { return &budget{shares: map[string]*usage{}} }

// share is the part of the budget that one Tenant's callers have in common.
type share struct {
	*budget
	holder string
}

type usage struct {
	open         map[string]int
	held, queued int
	// pins counts the watches that wait to send an event. They share one copy.
	pins      map[*wire.Item]int
	overdrawn *hold
	// freed, if set, is closed when bytes come back.
	freed chan struct{}
}

// update runs a change under the lock, and forgets a share that uses nothing.
func (s share) update(change func(*usage)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.shares[s.holder]
	if u == nil {
		u = &usage{open: map[string]int{}, pins: map[*wire.Item]int{}}
		s.shares[s.holder] = u
	}
	before := u.held + u.queued
	change(u)
	after := u.held + u.queued
	s.bytes += after - before
	if after < before && u.freed != nil {
		close(u.freed)
		u.freed = nil
	}
	if after == 0 && len(u.open) == 0 {
		delete(s.shares, s.holder)
	}
}

func (s share) replicaHasRoom(u *usage, bytes int) bool {
	return s.bytes+bytes <= replicaBytes || u.held+u.queued+bytes <= floorBytes
}

// enter counts an open request of some sort.
func (s share) enter(what string, limit int) (leave func(), err error) {
	s.update(func(u *usage) {
		if u.open[what] >= limit {
			err = apierrors.NewTooManyRequests(fmt.Sprintf("%s may have %d %s open at once", s.holder, limit, what), 1)
			return
		}
		u.open[what]++
	})
	return func() {
		s.update(func(u *usage) {
			u.open[what]--
			if u.open[what] == 0 {
				delete(u.open, what)
			}
		})
	}, err
}

// pin charges for an event until it is unpinned, and reports whether there was room.
func (s share) pin(item *wire.Item) (pinned bool) {
	s.update(func(u *usage) {
		cost := pinCost(item, u.pins[item])
		if pinned = u.queued+cost <= queueBytes && s.replicaHasRoom(u, cost); pinned {
			u.queued += cost
			u.pins[item]++
		}
	})
	return pinned
}

func (s share) unpin(events []change) {
	s.update(func(u *usage) {
		for _, event := range events {
			if event.Item == nil {
				continue
			}
			u.pins[event.Item]--
			u.queued -= pinCost(event.Item, u.pins[event.Item])
			if u.pins[event.Item] == 0 {
				delete(u.pins, event.Item)
			}
		}
	})
}

func pinCost(item *wire.Item, otherPins int) int {
	if otherPins > 0 {
		return queueEntryBytes
	}
	return item.Size()
}

func (s share) errFull() error {
	return apierrors.NewTooManyRequests(fmt.Sprintf(
		"the filtered reads of %s take all of its %d MiB in this proxy, or the proxy is full; try again, or list in pages",
		s.holder, shareBytes>>20), 1)
}

// hold is the part of a share that one buffer takes. Only one goroutine at a time may use it.
type hold struct {
	share share
	bytes int
}

// try raises the hold to a size, if there is room now.
func (h *hold) try(bytes int) (held bool) {
	if bytes <= h.bytes {
		return true
	}
	h.share.update(func(u *usage) { held = h.raise(u, bytes, shareBytes) })
	return held
}

func (h *hold) raise(u *usage, bytes, limit int) bool {
	more := bytes - h.bytes
	if u.held+more > limit || !h.share.replicaHasRoom(u, more) {
		return false
	}
	u.held, h.bytes = u.held+more, bytes
	return true
}

// await raises the hold to a size, and returns a 429 if no room comes in time.
func (h *hold) await(ctx context.Context, bytes int, patience time.Duration) error {
	if h.try(bytes) {
		return nil
	}
	for timeout := time.After(patience); ; {
		freed := h.overdraw(bytes)
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return h.share.errFull()
		}
	}
}

// overdraw is try with the overdraft. If that fails too, it returns what to wait for.
func (h *hold) overdraw(bytes int) (freed chan struct{}) {
	h.share.update(func(u *usage) {
		switch {
		case h.raise(u, bytes, shareBytes):
		case (u.overdrawn == nil || u.overdrawn == h) && h.raise(u, bytes, shareBytes+overdraftBytes):
			u.overdrawn = h
		case u.freed == nil:
			u.freed = make(chan struct{})
			fallthrough
		default:
			freed = u.freed
		}
	})
	return freed
}

func (h *hold) release() {
	if h.bytes == 0 {
		return
	}
	h.share.update(func(u *usage) {
		u.held, h.bytes = u.held-h.bytes, 0
		if u.overdrawn == h {
			u.overdrawn = nil
		}
	})
}
