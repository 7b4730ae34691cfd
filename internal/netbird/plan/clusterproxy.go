package plan

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

// TokenField is where the read-only token is in a proxy's Secret.
const TokenField = "api-key"

// ChildName returns the name of a proxy's SetupKey, Secret and Deployment.
func ChildName(proxy *v1alpha1.ClusterProxy) string { return "clusterproxy-" + proxy.Name }

// DNSLabel returns the name by which the stock client recognises a cluster.
func DNSLabel(proxy *v1alpha1.ClusterProxy) string { return proxy.Spec.ClusterName + dnsSuffix }

const dnsSuffix = ".netbird-kubeapi-proxy"

// CheckClusterName rejects a name that another proxy has. The proxy that already holds the name wins, then the older one.
func CheckClusterName(proxy *v1alpha1.ClusterProxy, all []v1alpha1.ClusterProxy) error {
	for _, other := range all {
		// A label sorts after its absence, so the operands are swapped.
		if other.UID != proxy.UID && other.Spec.ClusterName == proxy.Spec.ClusterName && cmp.Or(
			cmp.Compare(proxy.Status.DNSLabel, other.Status.DNSLabel),
			other.CreationTimestamp.Compare(proxy.CreationTimestamp.Time),
			cmp.Compare(other.UID, proxy.UID),
		) < 0 {
			return conflict("the clusterName %q belongs to the ClusterProxy %s/%s", proxy.Spec.ClusterName, other.Namespace, other.Name)
		}
	}
	return nil
}

// ProxyKey returns the spec of the SetupKey that enrols a proxy's pods.
func ProxyKey(proxy *v1alpha1.ClusterProxy) v1alpha1.SetupKeySpec {
	digest := sha256.Sum256([]byte(proxy.UID))
	return v1alpha1.SetupKeySpec{
		Name: fmt.Sprintf("clusterproxy-%x", digest[:4]), Ephemeral: true, AllowExtraDNSLabels: true, AutoGroups: proxy.Spec.Groups,
	}
}

// CheckKeyReady fails unless the key would enrol a new pod into exactly these groups.
func CheckKeyReady(key *v1alpha1.SetupKey, groupIDs []string) error {
	ready := meta.FindStatusCondition(key.Status.Conditions, v1alpha1.ReadyCondition)
	switch {
	case !key.DeletionTimestamp.IsZero():
		return missing("the SetupKey %s is being deleted", key.Name)
	case ready != nil && ready.Status != metav1.ConditionTrue:
		return missing("the SetupKey %s is not Ready: %s", key.Name, ready.Message)
	case ready == nil || !slices.Equal(key.Status.AutoGroupIDs, groupIDs):
		return missing("waiting for the SetupKey %s to get the proxy's groups", key.Name)
	}
	return nil
}

// IdentityArgs returns the proxy's flags for an identity block.
func IdentityArgs(identity v1alpha1.Identity, groups Groups) ([]string, error) {
	passed, passedErr := groups.Resolve("spec.identity.groups", identity.Groups)
	admitted, admittedErr := groups.Resolve("spec.identity.setupKeyGroups", identity.SetupKeyGroups)
	if err := errors.Join(passedErr, admittedErr); err != nil {
		return nil, err
	}
	var args []string
	if identity.Prefix != nil {
		args = append(args, "--netbird-prefix="+*identity.Prefix)
	}
	if identity.IncludeAllGroup {
		args = append(args, "--netbird-include-all-group")
	}
	add := func(flag string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			args = append(args, flag+"="+value)
		}
	}
	add("--netbird-username", identity.Username)
	add("--netbird-groups", passed...)
	add("--netbird-setup-key-groups", admitted...)
	add("--netbird-allowed-origins", identity.AllowedOrigins...)
	add("--netbird-refresh", identity.Refresh)
	return args, nil
}

// CheckAvailable returns an error, with the cause if known, if the Deployment has no available pod.
func CheckAvailable(deployment *appsv1.Deployment) error {
	if deployment.Status.AvailableReplicas > 0 {
		return nil
	}
	message := "the Deployment " + deployment.Name + " has no available pod"
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			message += ": " + condition.Message
		}
	}
	return &Problem{Reason: v1alpha1.UnavailableReason, Message: message}
}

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
