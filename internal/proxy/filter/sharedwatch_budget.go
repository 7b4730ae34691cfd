package filter

import "context"

// afford charges a large event to a subscriber's share while it is read. Only the one shared watch of a whole collection is free.
// Watches with selectors can be as many as their clients like.
func (ws *sharedWatches) afford(ctx context.Context, w *upstreamWatch, bytes int) error {
	for {
		payer, free := ws.payerOf(w)
		if free {
			return nil
		}
		if payer != w.reading.share {
			w.reading.release()
			w.reading.share = payer
		}
		if payer.budget == nil {
			return errFellBehind
		}
		// Other Tenants' subscribers must not wait for this one's share.
		if w.reading.try(bytes) || (ws.serves(w, payer) && w.reading.await(ctx, bytes, patience) == nil) {
			return nil
		}
		ws.dropAllOf(w, payer)
	}
}

// payerOf returns the zero share if no subscriber is left.
func (ws *sharedWatches) payerOf(w *upstreamWatch) (payer share, free bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.key.query == "" && ws.shared[w.key] == w {
		return share{}, true
	}
	for sub := range w.subscribers {
		if payer = sub.share; payer == w.reading.share {
			break
		}
	}
	return payer, false
}

// serves reports whether all of a watch's subscribers are of one share.
func (ws *sharedWatches) serves(w *upstreamWatch, only share) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for sub := range w.subscribers {
		if sub.share != only {
			return false
		}
	}
	return true
}

func (ws *sharedWatches) dropAllOf(w *upstreamWatch, full share) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for sub := range w.subscribers {
		if sub.share == full {
			ws.drop(sub)
		}
	}
}

// drop ends a subscriber with 410. Its client will list again, so what it has queued is of no use.
func (ws *sharedWatches) drop(sub *subscriber) {
	ws.discard(sub)
	sub.waiting.err = errFellBehind
	sub.signal()
}

func (ws *sharedWatches) discard(sub *subscriber) {
	ws.detach(sub)
	if events := sub.waiting.events; len(events) > 0 {
		sub.share.unpin(events)
		sub.waiting.events, sub.waiting.position, sub.bytes = nil, events[0].previous, 0
	}
}
