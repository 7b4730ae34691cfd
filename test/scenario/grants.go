package scenario

import (
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta1"
	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

func (s *Scenario) selector() *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: oneOf(s, nil, map[string]string{"tier": oneOf(s, "a", "b")})}
	selector.MatchExpressions = some(s, 1-len(selector.MatchLabels), 1,
		metav1.LabelSelectorRequirement{Key: "zone", Operator: metav1.LabelSelectorOpIn, Values: []string{"a", "b"}},
		metav1.LabelSelectorRequirement{Key: "zone", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"a"}},
		metav1.LabelSelectorRequirement{Key: "tier", Operator: metav1.LabelSelectorOpExists},
		metav1.LabelSelectorRequirement{Key: "zone", Operator: metav1.LabelSelectorOpDoesNotExist})
	return selector
}

func (s *Scenario) entries(least int) (entries []v1beta2.ClusterResource) {
	for range least + s.random.IntN(2) {
		entries = append(entries, v1beta2.ClusterResource{
			APIGroups:  some(s, 1, 2, "*", "", storagev1.GroupName, "storage*", "*.io", "*/v1"),
			Resources:  some(s, 1, 2, "*", "storageclasses", "nodes", "namespaces", "tenants"),
			Operations: some(s, 0, 1, v1beta2.ClusterResourceGet, v1beta2.ClusterResourceList), Selector: s.selector(),
		})
	}
	return entries
}

func (s *Scenario) grants() v1beta2.ProxyGrants {
	grants := v1beta2.ProxyGrants{ClusterResources: s.entries(0)}
	for _, kind := range some(s, 0, 1, v1beta2.StorageClassesProxy, v1beta2.NodesProxy) {
		grant := v1beta2.ProxyKindGrant{Kind: kind, Operations: []v1beta2.ProxyOperation{v1beta2.ListOperation}}
		grants.ProxySettings = append(grants.ProxySettings, grant)
	}
	return grants
}

func (s *Scenario) drawSettings() {
	delegate := v1beta1.ProxySubject{Subject: s.subjects(1)[0], ProxyGrants: s.grants()}
	delegate.ClusterResources = s.entries(1)
	s.add(
		&v1beta1.ProxySetting{
			ObjectMeta: s.meta("oil-a", "delegated", nil),
			Spec:       v1beta1.ProxySettingSpec{Subjects: []v1beta1.ProxySubject{delegate}},
		},
		&v1beta1.GlobalProxySettings{ObjectMeta: s.meta("", "global", nil), Spec: v1beta1.GlobalProxySettingsSpec{
			Rules: []v1beta1.GlobalRule{{Subjects: s.subjects(2), ClusterResources: s.entries(1)}},
		}},
	)
}
