package plan

import (
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

// Right is something that a proxy's ServiceAccount must be allowed to do throughout the cluster.
type Right = authorizationv1.ResourceAttributes

// ProxyRights are the rights that a proxy needs to serve overlay callers.
var ProxyRights = []Right{
	{Verb: "get", Group: "*", Resource: "*"},
	{Verb: "list", Group: "*", Resource: "*"},
	{Verb: "watch", Group: "*", Resource: "*"},
	{Verb: "create", Group: "authorization.k8s.io", Resource: "subjectaccessreviews"},
	{Verb: "impersonate", Resource: "users"},
	{Verb: "impersonate", Resource: "groups"},
}

// Authorized returns the condition for a ServiceAccount.
func Authorized(account string, exists bool, lacks []Right) metav1.Condition {
	condition := metav1.Condition{Type: v1alpha1.AuthorizedCondition, Status: metav1.ConditionFalse, Message: "the ServiceAccount " + account}
	switch {
	case !exists:
		condition.Reason = v1alpha1.NoServiceAccountReason
		condition.Message += " does not exist"
	case len(lacks) > 0:
		var rights []string
		for _, right := range lacks {
			rights = append(rights, right.Verb+" "+strings.TrimSuffix(right.Resource+"."+right.Group, "."))
		}
		condition.Reason = v1alpha1.MissingRightsReason
		condition.Message += " may not " + strings.Join(rights, ", ") + ": give it the ClusterRole tenure-proxy by a ClusterRoleBinding"
	default:
		condition.Status, condition.Reason = metav1.ConditionTrue, v1alpha1.GrantedReason
		condition.Message += " has the proxy's rights"
	}
	return condition
}
