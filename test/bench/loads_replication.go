package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/kube/await"
)

var replicationLoads = []load{
	{
		name: "8 replications that read 30 MB", growth: atMost(150), serve: declareAsNeighbour, prepare: withSecrets(30, 1_000_000),
		run: func(ctx context.Context, n *noisy) error {
			return n.replicateUntil(ctx, 8*n.size, metav1.ConditionTrue, `context: {resources: [{apiVersion: v1, kind: Secret, index: all}]}, `+
				generators(1, `{apiVersion: v1, kind: ConfigMap, metadata: {name: copy-#}, data: {count: "{{ len .all }}"}}`))
		},
	},
	{
		name: "10 generators of 0.9 MB of small maps", growth: atMost(150), serve: declareAsNeighbour,
		run: func(ctx context.Context, n *noisy) error {
			return n.replicateUntil(ctx, 1, metav1.ConditionFalse,
				generators(10*n.size, `{apiVersion: v1, kind: ConfigMap, metadata: {name: maps}, a: [{{ repeat 128000 "{a: 1}," }}]}`))
		},
	},
	{name: "8 replications that make keys in 30 namespaces", namespaces: 30, serve: declareAsNeighbour, run: makeKeys},
	// This one is last, since its kind troubles Kubernetes' own controllers.
	{name: "11 quotas and 11 replications of a kind that hangs", serve: declareAsNeighbour, run: readDeadKind},
}

func generators(count int, template string) string {
	return "generators: [" + strings.Repeat("{template: '"+template+"'},", count) + "]"
}

// replicate makes TenantResources of one entry, in which # stands for their number.
func (n *noisy) replicate(ctx context.Context, count int, entry string) (err error) {
	for i := 0; i < count && err == nil; i++ {
		err = n.applyIn(ctx, n.namespace(), "TenantResource", fmt.Sprint("load-", i),
			"resources: [{"+strings.ReplaceAll(entry, "#", fmt.Sprint(i))+"}]")
	}
	return err
}

func (n *noisy) replicateUntil(ctx context.Context, count int, ready metav1.ConditionStatus, entry string) error {
	began, err := time.Now(), n.replicate(ctx, count, entry)
	for i := 0; i < count && err == nil; i++ {
		err = n.awaitReady(ctx, pathIn(tenureAPI, n.namespace(), fmt.Sprint("tenantresources/load-", i)), ready)
	}
	n.record("Seconds until all say Ready="+string(ready), time.Since(began).Seconds(), target{})
	return errors.Join(err, n.removeAll(ctx, "tenantresources"))
}

func (c *cluster) awaitReady(ctx context.Context, path string, want metav1.ConditionStatus) error {
	return await.Success(ctx, path, func(ctx context.Context) error {
		object, err := decode[struct {
			Metadata metav1.ObjectMeta
			Status   v1beta2.ObservedStatus
		}](ctx, c.api.get(admin, path))
		ready := meta.FindStatusCondition(object.Status.Conditions, v1beta2.ReadyCondition)
		if err == nil && (ready == nil || ready.Status != want || ready.ObservedGeneration != object.Metadata.Generation) {
			err = fmt.Errorf("it has the condition %v", ready)
		}
		return err
	})
}

// declareAsNeighbour edits a replication and a custom quota, and waits for both.
func declareAsNeighbour(ctx context.Context, n *noisy) error {
	n.rounds++
	namespace, value := namespaceName(neighbour, 0), 1000*n.tenant+n.rounds
	if err := errors.Join(
		n.applyIn(ctx, namespace, "TenantResource", "own",
			fmt.Sprintf(`resources: [{rawItems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: own}, data: {a: "%d"}}]}]`, value)),
		n.applyIn(ctx, namespace, "CustomQuota", "own", fmt.Sprintf(`limit: %d, sources: [{apiVersion: v1, kind: Service, op: count}]`, value)),
	); err != nil {
		return err
	}
	return errors.Join(n.awaitReady(ctx, pathIn(tenureAPI, namespace, "tenantresources/own"), metav1.ConditionTrue),
		n.awaitReady(ctx, pathIn(tenureAPI, namespace, "customquotas/own"), metav1.ConditionTrue))
}

func makeKeys(ctx context.Context, n *noisy) error {
	if err := n.replicate(ctx, 8*n.size, generators(1,
		`{{ range 6 }}{{ $_ := genPrivateKey "rsa" }}{{ end }}{apiVersion: v1, kind: ConfigMap, metadata: {name: key-#}}`)); err != nil {
		return err
	}
	return n.cancelAfter(ctx, 8*time.Second)
}

func (n *noisy) cancelAfter(ctx context.Context, duration time.Duration) error {
	time.Sleep(duration)
	began, err := time.Now(), n.removeAll(ctx, "tenantresources")
	n.record("Seconds to delete the replications", time.Since(began).Seconds(), atMost(2))
	return err
}

func readDeadKind(ctx context.Context, n *noisy) error {
	// It accepts no connection, so each call waits until the API server gives up.
	dead, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback.Host+":0")
	if err != nil {
		return err
	}
	defer dead.Close()
	const schema = "served: true, schema: {openAPIV3Schema: {type: object}}"
	if err := errors.Join(
		n.apply(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "gadgets.bench.example.com", fmt.Sprintf(`{
			apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.bench.example.com},
			spec: {group: bench.example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
			versions: [{name: v1, storage: true, %s}, {name: v1alpha1, storage: false, %[1]s}],
			conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "https://%s", caBundle: %s}}}}}`,
			schema, dead.Addr(), base64.StdEncoding.EncodeToString(n.plane.CA.Cert))),
		n.bind(n.namespace(), metav1.ObjectMeta{Name: "gadgets"}, n.owner(), "cluster-admin").do(ctx),
		await.Success(ctx, "the kind", func(ctx context.Context) error {
			return n.apply(ctx, pathIn("bench.example.com/v1", n.namespace(), "gadgets"), "one",
				"{apiVersion: bench.example.com/v1, kind: Gadget, metadata: {name: one}}")
		}),
	); err != nil {
		return err
	}
	const kind = "apiVersion: bench.example.com/v1alpha1, kind: Gadget"
	err = n.replicate(ctx, 11*n.size, "namespacedItems: [{"+kind+", name: one}]")
	for i := 0; i < 11*n.size && err == nil; i++ {
		err = n.applyIn(ctx, n.namespace(), "CustomQuota", fmt.Sprint("load-", i), "limit: 9, sources: [{"+kind+", op: count}]")
	}
	return errors.Join(err, n.cancelAfter(ctx, 8*time.Second))
}
