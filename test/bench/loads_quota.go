package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/core/quota"
)

const globalQuotasPath = "/apis/" + tenureAPI + "/globalresourcequotas"

var quotaLoads = []load{
	{name: "A Deployment and 2,200 Secrets that another webhook refuses", prepare: shareAndRefuse, serve: admitAsNeighbour, run: retryRefused},
	{name: "17 namespaces under a quota, beside 40 MB of Pods", namespaces: 17, serve: admitAsNeighbour, run: admitBesidePods},
	{name: "5 creates under a costly quota over 100 objects", serve: admitAsNeighbour, run: createUnderCostlyQuota},
}

// admitAsNeighbour tries writes that the shared quota of the first load counts.
func admitAsNeighbour(ctx context.Context, n *noisy) error {
	namespace, pod := namespaceName(neighbour, 0), newPod(registry+"/app:1")
	pod.Spec.Containers[0].Resources.Requests = oneCPU
	return doAll(ctx, n.api.create(ownerName(neighbour), pathIn("v1", namespace, "pods?dryRun=All"), pod),
		n.api.create(ownerName(neighbour), pathIn("v1", namespace, "secrets?dryRun=All"), generatedSecret))
}

var generatedSecret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "new-"}}

func shareAndRefuse(ctx context.Context, n *noisy) error {
	var closed loopback.Port
	if err := errors.Join(loopback.Assign(&closed), n.apply(ctx, globalQuotasPath, "shared", fmt.Sprintf(`{
		apiVersion: %s, kind: GlobalResourceQuota, metadata: {name: shared}, spec: {quota: {hard: {requests.cpu: %d, secrets: 100k}},
		namespaceSelectors: [{matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%s, %s]}]}]}}`,
		tenureAPI, 8*n.size, n.namespace(), namespaceName(neighbour, 0)))); err != nil {
		return err
	}
	return errors.Join(n.awaitReady(ctx, globalQuotasPath+"/shared", metav1.ConditionTrue),
		n.apply(ctx, "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", "refuser", fmt.Sprintf(`{
		apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: refuser}, webhooks: [{
		name: refuser.bench.example.com, clientConfig: {url: %q}, sideEffects: None, admissionReviewVersions: [v1],
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
		rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods, secrets]}]}]}`, closed.HTTPS(), n.namespace())))
}

func retryRefused(ctx context.Context, n *noisy) error {
	if err := n.deploy(ctx, n.namespace(), n.size); err != nil {
		return err
	}
	time.Sleep(5 * time.Second)
	pods, err := n.reservations(ctx)
	n.record("Pods reserved for each missing replica", float64(pods)/float64(n.size), atMost(1))
	if err := errors.Join(err, inParallel(ctx, 2200*n.size, func(ctx context.Context, _ int) error {
		if n.api.create(n.owner(), pathIn("v1", n.namespace(), "secrets"), generatedSecret).do(ctx) == nil {
			return errors.New("a Secret was not refused")
		}
		return nil
	})); err != nil {
		return err
	}
	secrets, err := n.reservations(ctx)
	n.record("Reservations in the fullest ledger", float64(secrets), atMost(quota.MaxInNamespace))
	return errors.Join(err, n.deploy(ctx, n.namespace(), 0))
}

// reservations returns how many the fullest ledger holds.
func (c *cluster) reservations(ctx context.Context) (most int, err error) {
	ledgers, err := decode[corev1.ConfigMapList](ctx, c.api.get(admin, pathIn("v1", ownNamespace, "configmaps")))
	for _, object := range ledgers.Items {
		var ledger quota.Ledger
		if text := object.Data["claims.json"]; text != "" {
			err = errors.Join(err, json.Unmarshal([]byte(text), &ledger))
		}
		most = max(most, len(ledger))
	}
	return most, err
}

func admitBesidePods(ctx context.Context, n *noisy) error {
	if err := errors.Join(
		n.api.patch(tenantsPath+"/"+tenantName(n.tenant), `{"spec":{"resourceQuotas":{"items":[{"hard":{"pods":"9"}}]}}}`).do(ctx),
		n.awaitTenant(ctx, tenantName(n.tenant), 17), n.api.create(admin, namespacesPath, newNamespace(plainNamespace)).do(ctx),
		pause(quietPeriod)(),
	); err != nil {
		return err
	}
	admit := func() error {
		return doAll(ctx, slices.Repeat([]call{n.createPod(n.owner(), n.namespace(), registry+"/app:1")}, 200)...)
	}
	alone, aloneErr := n.managerSeconds(admit)
	fillErr := inParallel(ctx, 200*n.size, func(ctx context.Context, i int) error {
		pod := newPod("app")
		pod.Name, pod.Annotations = fmt.Sprint("large-", i), map[string]string{"a": strings.Repeat("x", 200_000)}
		return n.api.create(admin, pathIn("v1", plainNamespace, "pods"), pod).do(ctx)
	})
	time.Sleep(quietPeriod)
	beside, err := n.managerSeconds(admit)
	n.record("The manager's time for an admission, to that without the Pods", beside/alone, atMost(1.5))
	return errors.Join(aloneErr, fillErr, err)
}

func createUnderCostlyQuota(ctx context.Context, n *noisy) error {
	create := func(ctx context.Context, _ int) error {
		object := newConfigMap("", tenantName(n.tenant))
		object.GenerateName = "counted-"
		return n.api.create(n.owner(), pathIn("v1", n.namespace(), "configmaps"), object).do(ctx)
	}
	if err := inParallel(ctx, 100*n.size, create); err != nil {
		return err
	}
	digits := "[" + strings.Repeat("0,", 29) + "0]"
	first, firstErr := n.managerSeconds(func() error {
		return errors.Join(n.applyIn(ctx, n.namespace(), "CustomQuota", "costly", fmt.Sprintf(`limit: 100k, sources: [{apiVersion: v1,
			kind: ConfigMap, op: count, selectors: [{celExpressions: ["%s.all(a, %[1]s.all(b, %[1]s.all(c, a + b + c == 0)))"]}]}]`, digits)),
			n.awaitReady(ctx, pathIn(tenureAPI, n.namespace(), "customquotas/costly"), metav1.ConditionTrue))
	})
	creating, err := n.managerSeconds(func() error { return errors.Join(inParallel(ctx, 5, create), pause(quietPeriod)()) })
	n.record("The manager's seconds for the first count", first, target{})
	n.record("Its seconds for the five creates", creating, target{})
	return errors.Join(firstErr, err)
}
