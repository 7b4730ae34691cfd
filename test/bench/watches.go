package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

const (
	openWatches = 2000
	// Every owner owns the Tenant commons too, through a group, until that is revoked.
	commons, commonNamespace = "commons", "commons-0"
	deliveryLimit            = 2 * time.Minute
)

// watcher is one open watch, of a Tenant's owner.
type watcher struct {
	tenant int
	path   string
	body   io.ReadCloser
	events *json.Decoder
}

// measureWatches has each owner watch namespaces, and ConfigMaps across them.
func (b *bench) measureWatches(ctx context.Context, c *cluster) error {
	log.Printf("Opening %d watches", openWatches)
	if err := c.createCommons(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchers := make([]watcher, openWatches)
	if err := inParallel(ctx, openWatches, func(_ context.Context, i int) (err error) {
		w := &watchers[i]
		w.tenant, w.path = i/2%c.tenants, []string{namespacesPath, configMapsPath}[i%2]
		w.body, err = c.proxy.get(ownerName(w.tenant),
			w.path+"?watch=true&sendInitialEvents=false&resourceVersionMatch=NotOlderThan").open(ctx)
		w.events = json.NewDecoder(w.body)
		return err
	}); err != nil {
		return err
	}

	changing, err := awaitEach(watchers, watch.Modified, func(w *watcher) string { return namespaceName(w.tenant, 0) }, func() error {
		return inParallel(ctx, min(c.tenants, openWatches/2), func(ctx context.Context, tenant int) error {
			const touch = `{"metadata":{"annotations":{"touched":"true"}}}`
			namespace := namespaceName(tenant, 0)
			return doAll(ctx, c.api.patch(namespacesPath+"/"+namespace, touch),
				c.api.patch(pathIn("v1", namespace, "configmaps/settings-0"), touch))
		})
	})
	if err != nil {
		return err
	}
	b.report.add(row{name: "Seconds to change an object for each of 2,000 watches, and deliver it", value: changing.Seconds()})

	revoking, err := awaitEach(watchers, watch.Deleted, func(*watcher) string { return commonNamespace }, func() error {
		return c.api.patch(tenantsPath+"/"+commons, fmt.Sprintf(`{"spec":{"owners":[{"kind":"User","name":%q}]}}`, few)).do(ctx)
	})
	if err != nil {
		return err
	}
	b.report.add(row{name: "Seconds until a revocation has reached them all", value: revoking.Seconds(), target: atMost(2)})
	return b.reportMemory("Peak memory with the watches, MiB", atMost(500), c)
}

func (c *cluster) createCommons(ctx context.Context) error {
	tenant, namespace := newTenant(commons, few, staffGroup), newNamespace(commonNamespace)
	tenant.Spec.Owners[1].Kind, namespace.Labels = v1beta2.GroupOwner, map[string]string{v1beta2.TenantLabel: commons}
	_, err := c.countWrites(ctx, func() error {
		if err := doAll(ctx, c.api.create(admin, tenantsPath, tenant), c.api.create(few, namespacesPath, namespace)); err != nil {
			return err
		}
		return c.awaitTenant(ctx, commons, 1)
	})
	return err
}

// awaitEach times an action until each watcher has had one event, which must be of that type and about its namespace.
func awaitEach(watchers []watcher, kind watch.EventType, namespaceOf func(*watcher) string, action func() error) (time.Duration, error) {
	giveUp := time.AfterFunc(deliveryLimit, func() {
		for i := range watchers {
			_ = watchers[i].body.Close()
		}
	})
	defer giveUp.Stop()
	var waiting sync.WaitGroup
	failures, began := make([]error, len(watchers)), time.Now()
	for i := range watchers {
		waiting.Go(func() { failures[i] = watchers[i].expect(kind, namespaceOf(&watchers[i])) })
	}
	if err := action(); err != nil {
		return 0, err
	}
	waiting.Wait()
	took := time.Since(began)
	if err := errors.Join(failures...); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return 0, fmt.Errorf("%d watches failed, the first with: %s", strings.Count(err.Error(), "\n")+1, first)
	}
	return took, nil
}

func (w *watcher) expect(kind watch.EventType, namespace string) error {
	var event struct {
		Type   watch.EventType
		Object metav1.PartialObjectMetadata
	}
	if err := w.events.Decode(&event); err != nil {
		return fmt.Errorf("%s as %s: %w", w.path, ownerName(w.tenant), err)
	}
	if object := event.Object; event.Type != kind || (object.Namespace != namespace && object.Name != namespace) {
		return fmt.Errorf("%s as %s: want %s in %s, got %s of %s/%s", w.path, ownerName(w.tenant), kind, namespace, event.Type,
			object.Namespace, object.Name)
	}
	return nil
}
