package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/kube/await"
)

// The processes, as memorySampler numbers them, and the chart's memory limit of each in MiB.
const manager, proxy = 0, 1

var memoryLimits = [2]float64{2048, 1024}

const (
	neighbour      = 0
	neighbourPause = 50 * time.Millisecond
	tenureAPI      = "capsule.clastix.io/v1beta2"
)

// load is something that one careless Tenant does.
type load struct {
	name       string
	namespaces int
	// process is the one whose memory may grow by so many MiB.
	process int
	growth  target
	// prepare, if set, comes before the servers are restarted.
	prepare, run func(context.Context, *noisy) error
	// serve is what the neighbour does meanwhile, again and again.
	serve func(context.Context, *noisy) error
}

// noisy is the Tenant of one load.
type noisy struct {
	*cluster
	tenant, size int
	// rounds counts what the neighbour has done.
	rounds  int
	figures []row
}

func (n *noisy) owner() string     { return ownerName(n.tenant) }
func (n *noisy) namespace() string { return namespaceName(n.tenant, 0) }

func (n *noisy) record(name string, value float64, limit target) {
	n.figures = append(n.figures, row{name: "  " + name, value: value, target: limit})
}

// apply creates or changes an object, given in YAML as a user would write it.
func (c *cluster) apply(ctx context.Context, collection, name, manifest string) error {
	body, err := yaml.YAMLToJSON([]byte(manifest))
	if err != nil {
		return err
	}
	return call{
		server: c.api, user: admin, method: http.MethodPatch, path: collection + "/" + name + "?fieldManager=bench&force=true", body: body,
		contentType: "application/apply-patch+yaml",
	}.do(ctx)
}

// applyIn is apply for one of Tenure's namespaced kinds.
func (c *cluster) applyIn(ctx context.Context, namespace, kind, name, spec string) error {
	return c.apply(ctx, pathIn(tenureAPI, namespace, strings.ToLower(kind)+"s"), name,
		fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", tenureAPI, kind, name, spec))
}

func (b *bench) measureLoads(ctx context.Context) error {
	loads := slices.Concat(proxyLoads, quotaLoads, replicationLoads)
	loads = slices.DeleteFunc(loads, func(l load) bool { return !b.only.MatchString(l.name) })
	for _, size := range []int{1, 10} {
		if err := b.measureLoadsAt(ctx, loads, size); err != nil {
			return errors.Join(err, b.report.print(os.Stdout))
		}
	}
	return b.report.print(os.Stdout)
}

func (b *bench) measureLoadsAt(ctx context.Context, loads []load, size int) error {
	c, err := b.startCluster(ctx, 1+len(loads))
	if err != nil {
		return err
	}
	defer c.stop()
	if err := c.startTenure(ctx, b.binary); err != nil {
		return err
	}
	if err := c.createTeam(ctx, neighbour, 1); err != nil {
		return err
	}
	for i, l := range loads {
		log.Printf("%s, times %d", l.name, size)
		if err := b.measureLoad(ctx, l, &noisy{cluster: c, tenant: 1 + i, size: size}); err != nil {
			return fmt.Errorf("%s, times %d: %w", l.name, size, err)
		}
	}
	return nil
}

func (c *cluster) createTeam(ctx context.Context, tenant, namespaces int) error {
	name := tenantName(tenant)
	err := c.api.create(admin, tenantsPath, newTenant(name, ownerName(tenant))).do(ctx)
	if err := errors.Join(err, c.awaitTenant(ctx, name, 0)); err != nil {
		return err
	}
	var calls []call
	for i := range namespaces {
		calls = append(calls, c.api.create(ownerName(tenant), namespacesPath, newNamespace(namespaceName(tenant, i))))
	}
	if err := doAll(ctx, calls...); err != nil {
		return err
	}
	return c.awaitTenant(ctx, name, namespaces)
}

func (b *bench) measureLoad(ctx context.Context, l load, n *noisy) error {
	err := n.createTeam(ctx, n.tenant, max(1, l.namespaces))
	if err == nil && l.prepare != nil {
		err = l.prepare(ctx, n)
	}
	if err == nil {
		// A new process has no memory to spare from an earlier load.
		_, err = n.timeRestart(ctx)
	}
	if err == nil {
		err = await.Success(ctx, "the neighbour", func(ctx context.Context) error { return l.serve(ctx, n) })
	}
	before, sampleErr := n.memory.sample()
	if err := errors.Join(err, sampleErr); err != nil {
		return err
	}

	ran := make(chan error, 1)
	go func() { ran <- l.run(ctx, n) }()
	var waits []time.Duration
	for err == nil && (len(ran) == 0 || len(waits) == 0) {
		time.Sleep(neighbourPause)
		began := time.Now()
		err = l.serve(ctx, n)
		waits = append(waits, time.Since(began))
	}
	err = errors.Join(err, <-ran)
	after, sampleErr := n.memory.sample()
	slices.Sort(waits)
	if n.size > 1 {
		// The cap is the target: a process that passes it is killed.
		l.growth = target{}
	}
	b.report.add(row{
		name: fmt.Sprintf("%s, times %d: MiB more", l.name, n.size), value: after.own[l.process] - before.own[l.process], target: l.growth,
	})
	b.report.add(row{
		name: "  The neighbour's longest wait, in seconds", value: waits[len(waits)-1].Seconds(), target: atMost(2),
		detail: fmt.Sprintf("median %s of %d", waits[len(waits)/2].Round(time.Millisecond), len(waits)),
	})
	b.report = append(b.report, n.figures...)
	return errors.Join(err, sampleErr)
}

// removeAll deletes the objects of one of Tenure's kinds in the Tenant's first namespace, and waits until they are gone.
func (n *noisy) removeAll(ctx context.Context, resource string) error {
	path := pathIn(tenureAPI, n.namespace(), resource)
	if err := (call{server: n.api, user: admin, method: http.MethodDelete, path: path}).do(ctx); err != nil {
		return err
	}
	return await.Success(ctx, "the end of the "+resource, func(ctx context.Context) error {
		if left, err := n.countObjects(ctx, path); err != nil || left > 0 {
			return fmt.Errorf("%d are left: %w", left, err)
		}
		return nil
	})
}

// managerSeconds returns the processor time that the manager spends during an action.
func (n *noisy) managerSeconds(action func() error) (float64, error) {
	before, beforeErr := n.memory.processorSeconds(manager)
	err := action()
	after, afterErr := n.memory.processorSeconds(manager)
	return after - before, errors.Join(beforeErr, err, afterErr)
}

func pause(duration time.Duration) func() error {
	return func() error {
		time.Sleep(duration)
		return nil
	}
}
