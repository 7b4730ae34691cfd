package admit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// NamespaceController empties a namespace that is being deleted.
const NamespaceController = "system:serviceaccount:kube-system:namespace-controller"

type phase bool

const mutating, validating phase = true, false

// exempt reports whether the API server keeps the request from the webhook because of who sends it.
func (a *admission) exempt(_ phase) bool {
	manager := model.Ask(a.state, func(m *model.Model) string { return m.Settings.Manager.Username() })
	byManager := manager != "" && a.caller.Name == manager
	switch {
	case a.Resource == budget.Namespaces:
		marked := func(namespace *metav1.ObjectMeta) bool { return namespace != nil && tenancy.NamesTenant(namespace) }
		return byManager && a.Old != nil ||
			slices.Contains([]string{user.APIServerUser, tenancy.ControllerManager, tenancy.GarbageCollector, NamespaceController}, a.caller.Name) ||
			slices.Contains(a.caller.Groups, tenancy.KubeSystemAccounts) && !marked(a.Old) && !marked(a.New)
	case a.InNamespace():
		return byManager && (a.Old != nil || tenancy.IsManaged(a.New)) || a.caller.Name == NamespaceController && a.New == nil
	}
	return byManager && a.Old != nil && a.New != nil
}
