package doctor

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/internal/kube/install"
)

// maxLeaseAge covers several renewals, and some skew of this machine's clock.
const maxLeaseAge = time.Minute

// The programs that act on the same objects as Tenure.
const (
	capsule         = "Capsule"
	netBirdOperator = "NetBird's operator"
)

func checkRivals(e *checker) string {
	deployments, _ := known(e, "list Deployments", e.Deployments)
	for _, deployment := range deployments {
		if rival := e.rivalIn(&deployment); rival != "" {
			before := map[string]string{
				capsule: "Once the Pods of Tenure's manager are Running", netBirdOperator: "Delete its webhook configurations first. Then",
			}
			e.report(Problem, RivalRunning, fmt.Sprintf("%s runs as the Deployment %s/%s, and acts on the same objects",
				rival, deployment.Namespace, deployment.Name),
				fmt.Sprintf("%s, stop it as docs/migrating.md says: kubectl -n %s scale deployment %s --replicas 0",
					before[rival], deployment.Namespace, deployment.Name))
		}
	}
	e.checkOperatorWebhooks()
	known(e, "list the webhook configurations", e.Webhooks)
	for _, configuration := range e.rivalWebhooks() {
		e.report(Problem, RivalWebhooks, fmt.Sprintf("The %s %s still has webhooks of Capsule's", configuration.Kind, configuration.Name),
			fmt.Sprintf("Once Capsule has stopped and Tenure's webhooks answer, delete it if it is still there: kubectl delete %s %s",
				strings.ToLower(configuration.Kind), configuration.Name))
	}
	leases, _ := known(e, "list Leases", e.Leases)
	for _, lease := range leases {
		holder := ptr.Deref(lease.Spec.HolderIdentity, "")
		held := holder != "" && lease.Spec.RenewTime != nil && e.Now.Sub(lease.Spec.RenewTime.Time) < maxLeaseAge
		if held && lease.Namespace != e.Identity.Namespace {
			e.report(Problem, RivalLeader,
				fmt.Sprintf("%s leads in the namespace %s, so Capsule or a second Tenure reconciles there", holder, lease.Namespace),
				"Stop it. If it is the installation that you meant, give --namespace "+lease.Namespace)
		}
	}
	return "No other controller of these objects was found"
}

// checkOperatorWebhooks finds those that NetBird's operator has left behind. They fail closed, and one of them takes every Pod.
func (e *checker) checkOperatorWebhooks() {
	for _, configuration := range e.Webhooks.Value {
		for _, webhook := range configuration.Webhooks {
			fact, asked := e.Served[webhook.service()]
			if !asked || !webhook.isNetBirds() {
				continue
			}
			if served, ok := known(e, "list the endpoints of NetBird's operator", fact); ok && !served {
				e.report(Problem, RivalWebhooks, fmt.Sprintf("The %s %s has webhooks of NetBird's operator, which does not answer, "+
					"so the writes that they match fail; that can be every new Pod", configuration.Kind, configuration.Name),
					fmt.Sprintf("Start the operator, or if it is retired: kubectl delete %s %s", strings.ToLower(configuration.Kind), configuration.Name))
			}
		}
	}
}

// rivalIn names the competing controller that a Deployment runs, if any. It ignores an image's registry, which may be a mirror.
func (f *Facts) rivalIn(deployment *appsv1.Deployment) string {
	if ptr.Deref(deployment.Spec.Replicas, 1) == 0 && deployment.Status.Replicas == 0 {
		return ""
	}
	runs := func(organisations []string, programs ...string) bool {
		return slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
			folder, file := path.Split(container.Image)
			program, _, _ := strings.Cut(strings.ReplaceAll(file, "@", ":"), ":")
			// Other projects use the same image names, so the organisation or the chart's label must match too.
			return slices.Contains(programs, program) &&
				(slices.Contains(organisations, path.Base(folder)) || deployment.Labels[nameLabel] == program)
		})
	}
	switch {
	case runs([]string{"projectcapsule", "clastix"}, "capsule"):
		return capsule
	case f.usesNetBird() && runs([]string{"netbirdio"}, "netbird-operator", "kubernetes-operator"):
		return netBirdOperator
	}
	return ""
}

func (f *Facts) rivalWebhooks() []WebhookConfiguration {
	return slices.DeleteFunc(slices.Clone(f.Webhooks.Value), func(configuration WebhookConfiguration) bool {
		return !slices.ContainsFunc(configuration.Webhooks, func(webhook Webhook) bool { return install.IsCapsuleWebhook(webhook.Name) })
	})
}

func (f *Facts) usesNetBird() bool { return f.binding(install.ManagerRole+"-netbird") != nil }
