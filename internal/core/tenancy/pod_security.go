package tenancy

import (
	"cmp"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

// This file decides on the namespace metadata that gives Pods rights on their nodes.

// looser reports whether one Pod Security level admits more than another. Kubernetes reads an unknown one as restricted.
func looser(level, other string) bool {
	a, _ := psa.ParseLevel(level)
	b, _ := psa.ParseLevel(other)
	return psa.CompareLevels(a, b) < 0
}

func stricter(a, b string) string {
	if looser(a, b) {
		return b
	}
	return a
}

// clusterLevel is what holds without a label. While that is unknown, only the strictest level is sure not to lower it.
func (m *Model) clusterLevel() string {
	return string(cmp.Or(m.config.DefaultLevel, v1beta2.PodSecurityRestricted))
}

// leastLevel returns the level that an isolated namespace enforces at least. fixed says that it may not be tightened either.
func (m *Model) leastLevel(tenant *Tenant, namespace *metav1.ObjectMeta) (level string, fixed bool) {
	if level, fixed := m.declaredLevel(tenant, namespace); level != "" {
		return level, fixed
	}
	asked := cmp.Or(ptr.Deref(tenant.Spec.Isolation, v1beta2.Isolation{}).PodSecurity, v1beta2.PodSecurityBaseline)
	return stricter(string(asked), m.clusterLevel()), false
}

// declaredLevel returns the level that the Tenant's metadata or rules give a namespace, or "".
func (m *Model) declaredLevel(tenant *Tenant, namespace *metav1.ObjectMeta) (level string, fixed bool) {
	const key = psa.EnforceLevelLabel
	bare := namespace.DeepCopy()
	delete(bare.Labels, key)
	level = tenant.ApplyMetadata(bare, nil).Labels[key]
	if !tenant.rules.Writes(key) {
		return level, level != ""
	}
	effective, err := m.RulesFor(tenant, bare)
	if err != nil {
		return cmp.Or(namespace.Labels[v1beta2.IsolatedLabel], level), false
	}
	if level := cmp.Or(effective.Managed[policy.NamespaceKind].Labels[key], level); level != "" {
		return level, true
	}
	effective.Checks.Mutate(m.namespaceRequest(Caller{Assumed: TenantUser}, tenant, nil, bare))
	return bare.Labels[key], false
}

// The labels of each mode of Pod Security.
var podSecurityModes = []struct{ level, version string }{
	{psa.EnforceLevelLabel, psa.EnforceVersionLabel}, {psa.AuditLevelLabel, psa.AuditVersionLabel}, {psa.WarnLevelLabel, psa.WarnVersionLabel},
}

// checkPodSecurity lets a confined caller only tighten Pod Security. own has what Tenure itself would write. old is nil on create.
func (m *Model) checkPodSecurity(verdict *Verdict, caller Caller, old, updated *metav1.ObjectMeta, own func() v1beta2.Metadata) {
	tenant, before, after := verdict.Tenant, metadataOf(old).Labels, updated.Labels
	changed := func(key string) bool {
		_, kept := after[key]
		stripped := !kept && tenant.metadata.exclusive && key != psa.EnforceLevelLabel
		return !sameEntry(before, after, key) && !stripped && (!kept || !sameEntry(own().Labels, after, key))
	}
	least := sync.OnceValue(func() string {
		level, _ := m.leastLevel(tenant, updated)
		if !IsIsolated(updated) {
			declared, _ := m.declaredLevel(tenant, updated)
			level = cmp.Or(declared, m.clusterLevel())
		}
		return level
	})
	if !m.Confines(caller) {
		if level := after[psa.EnforceLevelLabel]; changed(psa.EnforceLevelLabel) && IsIsolated(updated) && looser(level, least()) {
			detail := fmt.Sprintf("will be set back to %q; to lower it, set spec.isolation.podSecurity or the Tenant's namespace metadata", least())
			verdict.Warnings = append(verdict.Warnings, policy.Warning{Field: tenant.metadata.labels.path(psa.EnforceLevelLabel), Detail: detail})
		}
		return
	}
	free := func() bool { return IsIsolated(updated) && least() == string(psa.LevelPrivileged) }
	for _, mode := range podSecurityModes {
		if changed(mode.level) && !free() {
			unlabelled := cmp.Or(after[psa.EnforceLevelLabel], m.clusterLevel())
			level, floor := cmp.Or(after[mode.level], unlabelled), cmp.Or(before[mode.level], least())
			if mode.level == psa.EnforceLevelLabel {
				floor = stricter(floor, least())
			}
			if looser(level, floor) {
				verdict.deny(ReasonForbiddenLabel, tenant.metadata.labels.path(mode.level),
					"would be %q, but tenant users may only tighten Pod Security, and it must be at least %q; see spec.isolation.podSecurity",
					level, floor)
			}
		}
		if version, set := after[mode.version]; set && changed(mode.version) && !free() && olderVersion(version, before[mode.version]) {
			verdict.deny(ReasonForbiddenLabel, tenant.metadata.labels.path(mode.version),
				"%q would skip the newer checks, and tenant users may only tighten Pod Security; leave it out or use %q", version, psa.VersionLatest)
		}
	}
}

// olderVersion reads an absent or invalid version as the latest.
func olderVersion(version, other string) bool {
	a, _ := psa.ParseVersion(version)
	b, _ := psa.ParseVersion(other)
	return a.Older(b)
}

// These keys make Kubernetes or a distribution of it give a namespace's Pods more of their nodes, or skip admission.
var (
	hostLabels = []string{
		"resource.kubernetes.io/admin-access", "resource.k8s.io/admin-access",
		"openshift.io/run-level", "security.openshift.io/scc.podSecurityLabelSync", "kubernetes.azure.com/managedby",
	}
	hostAnnotations = []string{
		"openshift.io/sa.scc.uid-range", "openshift.io/sa.scc.supplemental-groups", "openshift.io/sa.scc.mcs",
		"scheduler.alpha.kubernetes.io/tolerationsWhitelist",
	}
)

// checkHostKeys lets a confined caller set none of the keys to a value that the Tenant does not.
func (r keyRules) checkHostKeys(verdict *Verdict, keys []string, before, after map[string]string, own func() map[string]string) {
	for _, key := range keys {
		if _, set := after[key]; set && !sameEntry(before, after, key) && !sameEntry(own(), after, key) {
			verdict.deny(r.reason, r.path(key), "unlocks rights on the nodes, so only an administrator or the Tenant's metadata may set it")
		}
	}
}

// nodeRightsKeys has every key that this file is about.
var nodeRightsKeys = func() v1beta2.Metadata {
	keys := newMetadata()
	for _, mode := range podSecurityModes {
		keys.Labels[mode.level], keys.Labels[mode.version] = "", ""
	}
	for _, key := range hostLabels {
		keys.Labels[key] = ""
	}
	for _, key := range hostAnnotations {
		keys.Annotations[key] = ""
	}
	return keys
}()
