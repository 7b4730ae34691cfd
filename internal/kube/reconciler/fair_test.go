package reconciler_test

import (
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

func TestATenantHoldsOneWorkerAndItsKeysTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var order []string
		started, began, moved := map[string]time.Duration{}, time.Now(), ""
		q := reconciler.NewFairQueue("", func(key string) string {
			mu.Lock()
			defer mu.Unlock()
			if key == moved {
				return "elsewhere"
			}
			return key[:3]
		})
		defer q.ShutDown()
		for i := range 5 {
			q.Add("oil" + strconv.Itoa(i))
		}
		for range 3 {
			go func() {
				for key, stopped := q.Get(); !stopped; key, stopped = q.Get() {
					mu.Lock()
					order, started[key] = append(order, key), time.Since(began)
					mu.Unlock()
					time.Sleep(time.Minute)
					q.Done(key)
				}
			}()
			synctest.Wait()
		}
		// One that is queued again goes behind the others, and one whose turn changes leaves its line.
		mu.Lock()
		moved = "oil3"
		mu.Unlock()
		for _, key := range []string{"oil0", "oil1", "gas0", "oil3"} {
			q.Add(key)
			synctest.Wait()
		}
		time.Sleep(time.Hour)
		mu.Lock()
		defer mu.Unlock()
		if want := []string{"oil0", "gas0", "oil3", "oil1", "oil2", "oil4", "oil0"}; !slices.Equal(order, want) {
			t.Errorf("got the order %v, want %v", order, want)
		}
		if started["gas0"] != 0 || started["oil3"] != 0 || started["oil0"] != 4*time.Minute {
			t.Errorf("got the starts %v", started)
		}
	})
}

func TestOnlyAnEditOrADeletionInterruptsTheWork(t *testing.T) {
	at := func(name string, generation int64) client.Object {
		object := &corev1.ConfigMap{}
		object.Name, object.Generation = name, generation
		return object
	}
	for name, c := range map[string]struct {
		old, updated client.Object
		interrupts   bool
	}{
		"a status":       {at("a", 1), at("a", 1), false},
		"another's edit": {at("b", 1), at("b", 2), false},
		"an edit":        {at("a", 1), at("a", 2), true},
		"a deletion":     {at("a", 1), nil, true},
	} {
		var running reconciler.Running
		q := reconciler.NewFairQueue("", reconcile.Request.String)
		ctx, done := running.Begin(t.Context(), client.ObjectKey{Name: "a"})
		if c.updated == nil {
			running.Interrupter().Delete(ctx, event.DeleteEvent{Object: c.old}, q)
		} else {
			running.Interrupter().Update(ctx, event.UpdateEvent{ObjectOld: c.old, ObjectNew: c.updated}, q)
		}
		if (ctx.Err() != nil) != c.interrupts || c.interrupts && q.Len() != 1 {
			t.Errorf("%s: got %v, with %d queued", name, ctx.Err(), q.Len())
		}
		done()
		q.ShutDown()
	}
}
