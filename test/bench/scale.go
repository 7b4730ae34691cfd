package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/tenure-project/tenure/internal/kube/await"
)

const (
	largeTenantSize = 500
	// afterRestart is how long writes are still attributed to a restart.
	afterRestart = 15 * time.Second
)

func (b *bench) measureScale(ctx context.Context, c *cluster) error {
	for _, step := range []func(context.Context, *cluster) error{
		b.compareSizes, b.compareGroups, b.measureRestart, b.measureIdling, b.measureWatches, b.compareTenantSizes,
	} {
		if err := step(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// compareSizes runs a cluster of the usual size beside the large one, so that their calls can be interleaved.
func (b *bench) compareSizes(ctx context.Context, large *cluster) error {
	usual, err := b.provisioned(ctx, usualTenants)
	if err != nil {
		return err
	}
	defer usual.stop()
	if err := usual.prepareRequests(ctx, usual.smallTenant()); err != nil {
		return err
	}
	smallRequests := func(c *cluster) []comparison {
		return append(c.lists(c.smallTenant())[:2], c.creates(c.smallTenant())[0])
	}
	before, after := smallRequests(usual), smallRequests(large)
	for i := range before {
		times, err := medians(ctx, b.calls, before[i].tenure, after[i].tenure)
		if err != nil {
			return err
		}
		directly, err := medians(ctx, max(10, b.calls/10), before[i].direct, after[i].direct)
		if err != nil {
			return err
		}
		figure := compared(before[i].name+", to the usual size", atMost(1.2), times[1], times[0])
		figure.floor = directly[1].Seconds() / directly[0].Seconds()
		b.report.add(figure)
	}

	growth := atMost(float64(large.tenants) / usualTenants)
	b.report.add(compared("Provisioning, to the usual size", growth, large.provisioning, usual.provisioning))
	largeMemory, largeErr := large.memory.sample()
	usualMemory, err := usual.memory.sample()
	b.report.add(row{name: "Peak memory, to the usual size", value: largeMemory.total() / usualMemory.total(), target: growth})
	return errors.Join(largeErr, err)
}

func (b *bench) compareGroups(ctx context.Context, c *cluster) error {
	for _, request := range []struct {
		name string
		as   func(user string) call
	}{
		{"List own namespaces", func(user string) call { return c.proxy.get(user, namespacesPath) }},
		{"List across 5 namespaces", func(user string) call { return c.proxy.get(user, configMapsPath) }},
		{"Forwarded get", func(user string) call { return c.getConfigMap(c.proxy, user, c.tenants-1) }},
	} {
		times, err := medians(ctx, b.calls, request.as(few), request.as(many))
		if err != nil {
			return err
		}
		b.report.add(compared(request.name+", 200 groups to 2", atMost(1.2), times[1], times[0]))
	}
	return nil
}

func (b *bench) measureRestart(ctx context.Context, c *cluster) error {
	log.Print("Restarting the manager and the proxy")
	var took time.Duration
	writes, err := c.countWrites(ctx, func() (err error) {
		took, err = c.timeRestart(ctx)
		time.Sleep(afterRestart)
		return err
	})
	b.report.add(row{name: "Seconds until ready after a restart", value: took.Seconds(), target: atMost(20)})
	b.report.add(row{name: "Writes caused by the restart", value: writes, target: atMost(0)})
	return errors.Join(err, b.reportMemory("Peak memory after the restart, MiB", atMost(500), c))
}

func (b *bench) measureIdling(ctx context.Context, c *cluster) error {
	log.Print("Idling for a minute")
	before, err := c.served(ctx)
	time.Sleep(time.Minute)
	after, afterErr := c.served(ctx)
	b.report.add(row{name: "Writes in an idle minute", value: after.writes - before.writes, target: atMost(0)})
	return errors.Join(err, afterErr)
}

func (b *bench) compareTenantSizes(ctx context.Context, c *cluster) error {
	log.Printf("Growing a Tenant to %d namespaces", largeTenantSize)
	// Neither has a second owner, unless the cluster is tiny.
	small, large := c.smallTenant(), c.smallTenant()+1
	grow := func(tenant, from, to int) error {
		if err := inParallel(ctx, to-from, func(ctx context.Context, i int) error {
			return c.api.create(ownerName(tenant), namespacesPath, newNamespace(namespaceName(tenant, from+i))).do(ctx)
		}); err != nil {
			return err
		}
		return c.awaitTenant(ctx, tenantName(tenant), to)
	}
	if err := grow(large, namespacesPerTenant, largeTenantSize); err != nil {
		return err
	}
	inSmall, smallErr := c.countWrites(ctx, func() error { return grow(small, namespacesPerTenant, namespacesPerTenant+1) })
	inLarge, err := c.countWrites(ctx, func() error { return grow(large, largeTenantSize, largeTenantSize+1) })
	b.report.add(row{
		name: "Writes for one more namespace, after 500 to after 5", value: inLarge / inSmall, target: atMost(1),
		detail: fmt.Sprintf("%.0f against %.0f", inLarge, inSmall),
	})
	return errors.Join(smallErr, err)
}

func (c *cluster) awaitTenant(ctx context.Context, name string, namespaces int) error {
	return await.Success(ctx, "the Tenant "+name, func(ctx context.Context) error { return c.checkTenant(ctx, name, namespaces) })
}
