package takeover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

// fakeCapsule plays Capsule's controller with leader election off: while its Deployment wants a replica, it keeps its
// webhook configurations in place. It answers no webhook, so they deny whatever they match.
type fakeCapsule struct {
	leftovers *leftovers
	entries   struct {
		Mutating, Validating []v1beta2.Webhook
	}
}

func startCapsule(t *testing.T, l *leftovers) {
	t.Helper()
	s := &fakeCapsule{leftovers: l}
	values, err := os.ReadFile("testdata/capsule/values.yaml")
	harness.Must(t, errors.Join(err, yaml.Unmarshal(values, &s.entries), s.act(t.Context())))
	for _, object := range []client.Object{
		&registration.MutatingWebhookConfiguration{ObjectMeta: harness.Named(webhooksName)},
		&registration.ValidatingWebhookConfiguration{ObjectMeta: harness.Named(webhooksName)},
	} {
		harness.Must(t, cluster.Refresh(t, object))
		l.objects = append(l.objects, object)
	}
	// What fails is tried again, and shows in the test if it keeps failing.
	repeat(t, 200*time.Millisecond, func(ctx context.Context) { _ = s.act(ctx) })
}

// repeat calls a function until the test ends, or stop is called.
func repeat(t *testing.T, pause time.Duration, call func(context.Context)) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pause) {
			call(context.WithoutCancel(ctx))
		}
	})
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (s *fakeCapsule) act(ctx context.Context) error {
	var deployment appsv1.Deployment
	if err := cluster.ClusterAdmin.Get(ctx, client.ObjectKey{Namespace: home, Name: "capsule-controller-manager"},
		&deployment); err != nil {
		return err
	}
	if *deployment.Spec.Replicas == 0 {
		return nil
	}
	mutating, validating := &registration.MutatingWebhookConfiguration{}, &registration.ValidatingWebhookConfiguration{}
	return errors.Join(publish(ctx, s, mutating, &mutating.Webhooks, s.entries.Mutating),
		publish(ctx, s, validating, &validating.Webhooks, s.entries.Validating))
}

func publish[Hook any](ctx context.Context, s *fakeCapsule, object client.Object, hooks *[]Hook, entries []v1beta2.Webhook) error {
	var config v1beta2.CapsuleConfiguration
	if err := cluster.ClusterAdmin.Get(ctx, client.ObjectKey{Name: "default"}, &config); err != nil {
		return err
	}
	type addressed struct {
		v1beta2.Webhook
		ClientConfig registration.WebhookClientConfig `json:"clientConfig"`
	}
	var all []addressed
	for _, entry := range entries {
		service := &registration.ServiceReference{Namespace: home, Name: "capsule-webhook-service", Path: &entry.Path}
		all = append(all, addressed{entry, registration.WebhookClientConfig{Service: service, CABundle: s.leftovers.ca}})
	}
	object.SetName(webhooksName)
	_, err := controllerutil.CreateOrUpdate(ctx, cluster.ClusterAdmin, object, func() error {
		object.SetLabels(map[string]string{v1beta2.CreatedByLabel: "controller"})
		object.SetAnnotations(map[string]string{"projectcapsule.dev/admission-state-hash": "capsule"})
		object.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: v1beta2.GroupVersion.String(), Kind: "CapsuleConfiguration", Name: config.Name, UID: config.UID,
		}})
		encoded, err := json.Marshal(all)
		*hooks = nil
		return errors.Join(err, json.Unmarshal(encoded, hooks))
	})
	if err != nil {
		return fmt.Errorf("publishing the %T: %w", object, err)
	}
	return nil
}
