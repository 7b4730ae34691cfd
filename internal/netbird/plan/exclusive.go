package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// Exclusive says whether any peer but the proxy's replicas answers to the cluster's name. Such a peer gets a share of the callers'
// requests, since the stock kubeconfig checks no certificate. A replica has no user, and is in all of the groups.
func Exclusive(proxy *v1alpha1.ClusterProxy, groupIDs []string, peers []management.Peer) metav1.Condition {
	claims := func(label string) bool {
		label = strings.ToLower(label) + "."
		return strings.HasPrefix(label, DNSLabel(proxy)+".") || strings.HasPrefix(label, "*"+dnsSuffix+".")
	}
	var others []string
	for _, peer := range peers {
		lacksGroup := slices.ContainsFunc(groupIDs, func(id string) bool {
			return !slices.ContainsFunc(peer.Groups, func(group management.GroupRef) bool { return group.ID == id })
		})
		if (peer.UserID != "" || lacksGroup) && slices.ContainsFunc(peer.ExtraDNSLabels, claims) {
			others = append(others, peer.ID+" at "+peer.IP)
		}
	}
	condition := metav1.Condition{
		Type: v1alpha1.ExclusiveCondition, Status: metav1.ConditionTrue, Reason: v1alpha1.UnclaimedReason,
		Message: "No other peer claims the DNS label " + DNSLabel(proxy),
	}
	if len(others) > 0 {
		condition.Status, condition.Reason = metav1.ConditionFalse, v1alpha1.ClaimedByOthersReason
		condition.Message = "These peers are not the proxy's, but claim its DNS label and so can get its callers' requests: " +
			policy.Enumerate(distinct(others)) + ". Delete them in NetBird."
	}
	return condition
}
