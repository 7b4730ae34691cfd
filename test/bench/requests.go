package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/google/go-cmp/cmp"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/kube/await"
)

const plainNamespace = "plain"

// comparison is one request made directly, by way of Tenure, and by way of the floor if it has one.
type comparison struct {
	name           string
	target         target
	direct, tenure call
	floor          *call
	// items is how many a list must return, and 0 for any other request.
	items int
}

// lists have an administrator's list with a selector as their direct side.
func (c *cluster) lists(small int) []comparison {
	var wideTeams []string
	for tenant := range wideTenants {
		wideTeams = append(wideTeams, tenantName(tenant))
	}
	list := func(name string, limit target, user, path, selector string, items int) comparison {
		return comparison{
			name, limit, c.api.list(admin, path, selector), c.proxy.get(user, path), new(c.floor.list(admin, path, selector)), items,
		}
	}
	const perTenant = namespacesPerTenant * (configMapsEach + 1)
	widest := list("List across 100 namespaces", atMost(1.6), wide, configMapsPath, teamLabel+" in ("+strings.Join(wideTeams, ",")+")",
		wideTenants*perTenant)
	plain := widest.varied("The same without a selector", func(*call) {})
	// Every ConfigMap has the label.
	widest.tenure = c.proxy.list(wide, configMapsPath, teamLabel)
	table := widest.varied("The same as a Table, as for kubectl", func(c *call) {
		c.accept = "application/json;as=Table;g=meta.k8s.io;v=v1"
	})
	return []comparison{
		list("List own namespaces", atMost(1.5), ownerName(small), namespacesPath, v1beta2.TenantLabel+"="+tenantName(small),
			namespacesPerTenant),
		list("List across 5 namespaces", atMost(1), ownerName(small), configMapsPath, teamLabel+"="+tenantName(small), perTenant),
		widest, plain, table,
	}
}

// varied has no target, since the peer was not measured so.
func (c comparison) varied(name string, change func(*call)) comparison {
	c.name, c.target, c.floor = name, target{}, new(*c.floor)
	for _, side := range []*call{&c.direct, &c.tenure, c.floor} {
		change(side)
	}
	return c
}

func (c *cluster) createPod(user, namespace, image string) call {
	return c.api.create(user, pathIn("v1", namespace, "pods?dryRun=All"), newPod(image))
}

func (c *cluster) getConfigMap(via *server, user string, tenant int) call {
	return via.get(user, pathIn("v1", namespaceName(tenant, 0), "configmaps/settings-0"))
}

// creates are dry runs by the same user, inside its Tenant and outside any.
func (c *cluster) creates(small int) []comparison {
	owner, inside, image := ownerName(small), namespaceName(small, 0), registry+"/app:1"
	configMap := newConfigMap("new", tenantName(small))
	return []comparison{
		{
			name: "Create a Pod", target: atMost(1.75),
			direct: c.createPod(owner, plainNamespace, image), tenure: c.createPod(owner, inside, image),
			floor: new(c.createPod(owner, floorNamespace, image)),
		},
		{
			name: "Create a ConfigMap", target: atMost(1.1),
			direct: c.api.create(owner, pathIn("v1", plainNamespace, "configmaps?dryRun=All"), configMap),
			tenure: c.api.create(owner, pathIn("v1", inside, "configmaps?dryRun=All"), configMap),
		},
	}
}

// prepareRequests adds the floor and the namespaces outside any Tenant, and makes sure that the guardrail is in force.
func (c *cluster) prepareRequests(ctx context.Context, small int) error {
	if err := c.startFloor(ctx); err != nil {
		return err
	}
	for _, namespace := range []string{plainNamespace, floorNamespace} {
		if err := doAll(ctx, c.api.create(admin, namespacesPath, newNamespace(namespace)),
			c.bind(namespace, metav1.ObjectMeta{Name: "owner"}, ownerName(small), "admin")); err != nil {
			return err
		}
		if err := await.Success(ctx, "the namespace "+namespace, c.createPod(ownerName(small), namespace, "app").do); err != nil {
			return err
		}
	}
	if err := c.createPod(ownerName(small), namespaceName(small, 0), "elsewhere.example.com/app:1").do(ctx); err == nil ||
		!strings.Contains(err.Error(), registry) {
		return errors.Join(errors.New("a Pod from another registry was not denied for that"), err)
	}
	return nil
}

// smallTenant has one owner, if the size allows.
func (c *cluster) smallTenant() int { return c.tenants / 2 }

func (b *bench) measureRequests(ctx context.Context, c *cluster) error {
	small := c.smallTenant()
	if err := c.prepareRequests(ctx, small); err != nil {
		return err
	}
	get := comparison{
		name: "Forwarded get", target: atMost(1.45), direct: c.getConfigMap(c.api, ownerName(small), small),
		tenure: c.getConfigMap(c.proxy, ownerName(small), small), floor: new(c.getConfigMap(c.floor, ownerName(small), small)),
	}
	if err := b.compare(ctx, get); err != nil {
		return err
	}
	lists := c.lists(small)
	if err := errors.Join(b.compareRates(ctx, get, atLeast(0.6)), b.compareRates(ctx, lists[2], atLeast(0.65))); err != nil {
		return err
	}
	for _, next := range append(lists, c.creates(small)...) {
		if err := b.compare(ctx, next); err != nil {
			return err
		}
	}
	return b.countReviews(ctx, c, lists[1].tenure)
}

func (b *bench) compareRates(ctx context.Context, what comparison, limit target) error {
	rates, err := throughputs(ctx, what.direct, what.tenure, *what.floor)
	if err == nil {
		b.report.add(row{
			what.name + ", throughput", rates[1] / rates[0], rates[2] / rates[0], limit,
			fmt.Sprintf("%.0f against %.0f a second", rates[1], rates[0]),
		})
	}
	return err
}

// measureLast has what changes the Tenants that the other figures count on.
func (b *bench) measureLast(ctx context.Context, c *cluster) error {
	owner := ownerName(c.smallTenant())
	if err := c.createBareTenant(ctx); err != nil {
		return err
	}
	return errors.Join(b.compare(ctx, comparison{
		name: "Create a Pod in a bare Tenant", target: atMost(1.2),
		direct: c.createPod(owner, plainNamespace, "app"), tenure: c.createPod(owner, bareNamespace, "app"),
	}), b.measureReplicas(ctx, c))
}

func (b *bench) compare(ctx context.Context, what comparison) error {
	log.Print(what.name)
	rounds, calls := b.calls, []call{what.direct, what.tenure}
	if what.items > 1000 {
		rounds /= 10
	}
	if what.floor != nil {
		calls = append(calls, *what.floor)
	}
	times, err := medians(ctx, rounds, calls...)
	if err != nil {
		return err
	}
	figure := compared(what.name, what.target, times[1], times[0])
	if what.floor != nil {
		figure.floor = times[2].Seconds() / times[0].Seconds()
	}
	b.report.add(figure)
	return checkSameItems(ctx, what)
}

func checkSameItems(ctx context.Context, what comparison) error {
	if what.items == 0 {
		return nil
	}
	// The cells of a Table have ages, which may differ.
	type list struct {
		Items []json.RawMessage
		Rows  []struct{ Object json.RawMessage }
	}
	direct, directErr := decode[list](ctx, what.direct)
	filtered, err := decode[list](ctx, what.tenure)
	switch {
	case directErr != nil || err != nil:
		return errors.Join(directErr, err)
	case len(direct.Items)+len(direct.Rows) != what.items || !cmp.Equal(direct, filtered):
		return fmt.Errorf("%s: want the same %d items on both sides, but the API server has %d and the proxy %d, or their bytes differ",
			what.name, what.items, len(direct.Items)+len(direct.Rows), len(filtered.Items)+len(filtered.Rows))
	}
	return nil
}

func (b *bench) countReviews(ctx context.Context, c *cluster, list call) error {
	before, err := c.served(ctx)
	for i := 0; i < b.calls && err == nil; i++ {
		err = list.do(ctx)
	}
	after, afterErr := c.served(ctx)
	reviews := after.reviews - before.reviews
	b.report.add(row{
		name: "Reviews per repeated list", value: reviews / float64(b.calls), target: atMost(0.5),
		detail: fmt.Sprintf("%.0f in %d lists", reviews, b.calls),
	})
	return errors.Join(err, afterErr)
}

func (b *bench) reportProvisioning(c *cluster, directly time.Duration) error {
	namespaces := c.tenants * namespacesPerTenant
	b.report.add(row{
		name: "Writes per namespace", value: c.writes / float64(namespaces), target: atMost(13),
		detail: fmt.Sprintf("%.0f for %d", c.writes, namespaces),
	})
	b.report.add(compared("Provisioning", atMost(2), c.provisioning, directly))
	limit := atMost(150)
	if c.tenants > usualTenants {
		limit = atMost(400)
	}
	return b.reportMemory("Peak memory, MiB", limit, c)
}
