package admit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// NamespaceController empties a namespace that is being deleted.
const NamespaceController = "system:serviceaccount:kube-system:namespace-controller"

type phase bool

const mutating, validating phase = true, false

// exempt reports whether the API server keeps the request from the webhook because of who sends it. Admission then
// admits it too, so that the commands answer as the cluster does. The routing's property test holds the two together.
func (a *admission) exempt(p phase) bool {
	manager := model.Ask(a.state, func(m *model.Model) string { return m.Settings.Manager.Username() })
	byManager, emptiesNamespace := manager != "" && a.sentBy(manager), a.sentBy(NamespaceController) && a.New == nil
	switch {
	case a.InNamespace():
		return byManager && (a.Old != nil || tenancy.IsManaged(a.New) || slices.Contains(policy.Events, a.Resource)) || emptiesNamespace
	case byManager:
		return !a.validatesManager()
	case p == validating && a.changesReplicated() && (!emptiesNamespace || a.Resource != budget.Namespaces):
		// Replicated objects have a webhook of their own, which skips nobody else.
		return false
	}
	return a.exemptComponent()
}

// validatesManager covers the dry run by which the manager checks that the webhooks answer, and the writes that only a
// replication under its account would make.
func (a *admission) validatesManager() bool {
	kind := model.KindNamed(a.Kind.GroupKind())
	if kind == nil || kind.Check == nil {
		return a.Resource == budget.Namespaces && a.Old == nil
	}
	return !kind.Webhook.Generated && (a.Old == nil || a.New == nil && kind.Webhook.ValidatesDeletes)
}

// exemptComponent covers the writes of cluster-scoped objects by Kubernetes itself, which must work while Tenure is down.
func (a *admission) exemptComponent() bool {
	kind := model.KindNamed(a.Kind.GroupKind())
	update := a.Old != nil && a.New != nil
	switch {
	case a.Resource == budget.Namespaces:
		namesTenant := func(namespace *metav1.ObjectMeta) bool { return namespace != nil && tenancy.NamesTenant(namespace) }
		return a.sentBy(user.APIServerUser, NamespaceController) || a.caller.IsGarbageCollector() ||
			a.sentByGroup(tenancy.KubeSystemAccounts) && !namesTenant(a.Old) && !namesTenant(a.New)
	case kind != nil && kind.Check != nil:
		return kind.Webhook.SkipsCollector && a.caller.IsGarbageCollector() && update
	case a.sentBy(user.APIServerUser) || a.sentByGroup(user.NodesGroup):
		return true
	}
	return a.Resource == schema.GroupResource{Resource: "nodes"} && update &&
		(a.sentByGroup(tenancy.KubeSystemAccounts) || a.sentBy(user.KubeControllerManager, user.KubeScheduler)) &&
		model.Ask(a.state, (*model.Model).Configuration).Spec.NodeMetadata != nil
}

func (a *admission) changesReplicated() bool {
	return a.Subresource == "" && a.Old != nil &&
		a.Old.Labels[v1beta2.CreatedByLabel] == v1beta2.ByReplications && a.Old.Labels[v1beta2.ManagedByLabel] == v1beta2.ByReplications
}

func (a *admission) sentBy(names ...string) bool { return slices.Contains(names, a.caller.Name) }

func (a *admission) sentByGroup(group string) bool { return slices.Contains(a.caller.Groups, group) }
