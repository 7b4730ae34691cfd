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

// The rules about other controllers of the same objects.
const (
	RivalRunning  Rule = "rival-running"
	RivalWebhooks Rule = "rival-webhooks"
	RivalLeader   Rule = "rival-leader"
)

const (
	// leaseSlack is several renewals, and allows for this machine's clock.
	leaseSlack = time.Minute
)

func checkRivals(e *examination) string {
	deployments, _ := known(e, "list Deployments", e.Deployments)
	for _, deployment := range deployments {
		if rival := e.rivalIn(&deployment); rival != "" {
			e.note(Problem, RivalRunning, fmt.Sprintf("%s runs as the Deployment %s/%s, and acts on the same objects", rival, deployment.Namespace, deployment.Name),
				fmt.Sprintf("Stop it, as docs/migrating.md says: kubectl -n %s scale deployment %s --replicas 0", deployment.Namespace, deployment.Name))
		}
	}
	known(e, "list the webhook configurations", e.Webhooks)
	for _, configuration := range e.rivalWebhooks() {
		e.note(Problem, RivalWebhooks, fmt.Sprintf("The %s %s still has webhooks of Capsule's", configuration.Kind, configuration.Name),
			fmt.Sprintf("Once Capsule has stopped and Tenure's webhooks answer, delete it if it is still there: kubectl delete %s %s", strings.ToLower(configuration.Kind), configuration.Name))
	}
	leases, _ := known(e, "list Leases", e.Leases)
	for _, lease := range leases {
		holder := ptr.Deref(lease.Spec.HolderIdentity, "")
		if lease.Namespace != e.Identity.Namespace && holder != "" && lease.Spec.RenewTime != nil && e.Now.Sub(lease.Spec.RenewTime.Time) < leaseSlack {
			e.note(Problem, RivalLeader, fmt.Sprintf("%s leads in the namespace %s, so Capsule or a second Tenure reconciles there", holder, lease.Namespace),
				"Stop it. If it is the installation that you meant, give --namespace "+lease.Namespace)
		}
	}
	return "No other controller of these objects was found"
}

// rivalIn goes by the last part of an image's name, since registries are mirrored.
func (f *Facts) rivalIn(deployment *appsv1.Deployment) string {
	if ptr.Deref(deployment.Spec.Replicas, 1) == 0 && deployment.Status.Replicas == 0 {
		return ""
	}
	runs := func(maker []string, programs ...string) bool {
		return slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
			folder, file := path.Split(container.Image)
			program, _, _ := strings.Cut(strings.ReplaceAll(file, "@", ":"), ":")
			// Others make programs of the same names. The charts' label vouches for a mirror that drops the maker.
			return slices.Contains(programs, program) && (slices.Contains(maker, path.Base(folder)) || deployment.Labels[nameLabel] == program)
		})
	}
	switch {
	case runs([]string{"projectcapsule", "clastix"}, "capsule"):
		return "Capsule"
	case f.usesNetBird() && runs([]string{"netbirdio"}, "netbird-operator", "kubernetes-operator"):
		return "NetBird's operator"
	}
	return ""
}

func (f *Facts) rivalWebhooks() []WebhookConfiguration {
	return slices.DeleteFunc(slices.Clone(f.Webhooks.Value), func(configuration WebhookConfiguration) bool {
		return !slices.ContainsFunc(configuration.Entries, func(entry WebhookEntry) bool {
			return !entry.own() && (strings.HasSuffix(entry.Name, ".projectcapsule.dev") || strings.HasSuffix(entry.Name, ".capsule.clastix.io"))
		})
	})
}

func (f *Facts) usesNetBird() bool { return f.binding(install.ManagerRole+"-netbird") != nil }
