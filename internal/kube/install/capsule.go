package install

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// This file finds out whether Capsule still runs the cluster. It starts from the webhook configurations, which only
// administrators can write, so no tenant can make the manager stand by.

// ErrCapsuleRuns means that the administrator has not stopped Capsule.
var ErrCapsuleRuns = errors.New("this cluster is Capsule's until an administrator stops that")

// IsCapsuleWebhook goes by the webhook's name.
func IsCapsuleWebhook(name string) bool {
	return strings.HasSuffix(name, ".projectcapsule.dev") ||
		strings.HasSuffix(name, ".capsule.clastix.io") && !strings.HasSuffix(name, WebhookSuffix)
}

// CheckCapsuleStopped returns ErrCapsuleRuns while Capsule's webhooks guard namespaces, and whatever serves them runs or is meant to.
// A Pod that restarts is not stopped, and Capsule need not hold a Lease.
func CheckCapsuleStopped(ctx context.Context, c client.Reader) error {
	addresses, err := capsuleAddresses(ctx, c)
	if err != nil {
		return fmt.Errorf("looking for Capsule's webhooks: %w", err)
	}
	for _, address := range addresses {
		running, err := runningBehind(ctx, c, address)
		if err != nil {
			return fmt.Errorf("looking for Capsule's Pods: %w", err)
		}
		if running != "" {
			return fmt.Errorf("%w: %s", ErrCapsuleRuns, running)
		}
	}
	return nil
}

func capsuleAddresses(ctx context.Context, c client.Reader) (addresses []registration.WebhookClientConfig, _ error) {
	var (
		mutating   registration.MutatingWebhookConfigurationList
		validating registration.ValidatingWebhookConfigurationList
	)
	if err := errors.Join(c.List(ctx, &mutating), c.List(ctx, &validating)); err != nil {
		return nil, err
	}
	add := func(name string, rules []registration.RuleWithOperations, address registration.WebhookClientConfig) {
		onNamespaces := func(rule registration.RuleWithOperations) bool { return slices.Contains(rule.Resources, "namespaces") }
		if IsCapsuleWebhook(name) && slices.ContainsFunc(rules, onNamespaces) {
			addresses = append(addresses, address)
		}
	}
	for _, configuration := range mutating.Items {
		for _, hook := range configuration.Webhooks {
			add(hook.Name, hook.Rules, hook.ClientConfig)
		}
	}
	for _, configuration := range validating.Items {
		for _, hook := range configuration.Webhooks {
			add(hook.Name, hook.Rules, hook.ClientConfig)
		}
	}
	return addresses, nil
}

// runningBehind says what serves a webhook's address or is meant to, or returns "".
func runningBehind(ctx context.Context, c client.Reader, address registration.WebhookClientConfig) (string, error) {
	if address.Service == nil {
		return listeningAt(ctx, ptr.Deref(address.URL, "")), nil
	}
	var (
		services    corev1.ServiceList
		deployments appsv1.DeploymentList
		daemonSets  appsv1.DaemonSetList
		pods        corev1.PodList
		home        = client.InNamespace(address.Service.Namespace)
	)
	err := c.List(ctx, &services, home, client.MatchingFields{metav1.ObjectNameField: address.Service.Name})
	if err != nil || len(services.Items) == 0 || len(services.Items[0].Spec.Selector) == 0 {
		return "", err
	}
	selector := labels.SelectorFromSet(services.Items[0].Spec.Selector)
	if err := errors.Join(
		c.List(ctx, &deployments, home), c.List(ctx, &daemonSets, home),
		c.List(ctx, &pods, home, client.MatchingLabelsSelector{Selector: selector}),
	); err != nil {
		return "", err
	}
	for _, deployment := range deployments.Items {
		if selector.Matches(labels.Set(deployment.Spec.Template.Labels)) && ptr.Deref(deployment.Spec.Replicas, 1) > 0 {
			return fmt.Sprintf("the Deployment %s/%s is not scaled to zero", home, deployment.Name), nil
		}
	}
	for _, daemonSet := range daemonSets.Items {
		if selector.Matches(labels.Set(daemonSet.Spec.Template.Labels)) && daemonSet.Status.DesiredNumberScheduled > 0 {
			return fmt.Sprintf("the DaemonSet %s/%s selects nodes", home, daemonSet.Name), nil
		}
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			return fmt.Sprintf("the Pod %s/%s has not ended", home, pod.Name), nil
		}
	}
	return "", nil
}

// listeningAt is for a Capsule that runs outside the cluster.
func listeningAt(ctx context.Context, address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	host := parsed.Host
	if parsed.Port() == "" {
		host += ":443"
	}
	connection, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(ctx, "tcp", host)
	if err != nil {
		return ""
	}
	_ = connection.Close() // Nothing was sent.
	return "its webhooks still listen at " + host
}

// FindCapsuleProxy names a workload of capsule-proxy outside the Tenants, or returns "". One that is scaled to zero counts.
func FindCapsuleProxy(ctx context.Context, c client.Reader) (string, error) {
	const program = "capsule-proxy"
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		for next, more := "", true; more; more = next != "" {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind + "List"))
			if err := c.List(ctx, &list, client.Limit(pageSize), client.Continue(next)); err != nil {
				return "", fmt.Errorf("looking for %s: %w", program, err)
			}
			for _, workload := range list.Items {
				if !strings.Contains(workload.Name, program) && workload.Labels["app.kubernetes.io/name"] != program {
					continue
				}
				var namespace corev1.Namespace
				if err := c.Get(ctx, client.ObjectKey{Name: workload.Namespace}, &namespace); err != nil {
					return "", fmt.Errorf("looking for %s: %w", program, err)
				}
				if namespace.Labels[v1beta2.TenantLabel] == "" {
					return fmt.Sprintf("%s %s/%s", kind, workload.Namespace, workload.Name), nil
				}
			}
			next = list.Continue
		}
	}
	return "", nil
}
