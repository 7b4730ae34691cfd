package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/quota/native"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// This file sets what a cluster runs against a version of its policies. It only reads.

// policies is such a version: a result of With on a live snapshot.
type policies struct {
	*snapshot.Snapshot

	contents map[string][]snapshot.Content
}

// Impact finds the workloads whose Pods would be refused, and the quotas that are over their limit. It leaves out what is already so
// under the earlier policies, unless those are nil.
func Impact(earlier, wanted *snapshot.Snapshot) (findings []Finding) {
	after, before, wasOver := policies{wanted, wanted.Contents()}, policies{}, []Finding(nil)
	if earlier != nil {
		before = policies{earlier, earlier.Contents()}
		wasOver = before.overQuota()
	}
	for _, workload := range wanted.Workloads() {
		violations := after.refusalsOf(workload)
		if len(violations) > 0 && earlier != nil {
			violations = policy.Added(violations, before.refusalsOf(workload), func(v policy.Violation) string {
				return v.Reason + v.Field + cmp.Or(v.Value, v.Detail)
			})
		}
		var texts []string
		for _, violation := range violations {
			texts = append(texts, violation.String())
		}
		if len(texts) > 0 {
			message := "would be refused at its next restart: " + strings.Join(texts, "; ")
			findings = append(findings, warning(RefusedAtRestart, "", message).about(snapshot.KeyOf(workload), workload))
		}
	}
	return append(findings, slices.DeleteFunc(after.overQuota(), func(over Finding) bool { return slices.Contains(wasOver, over) })...)
}

// refusalsOf puts the workload's next Pod to admission.
func (p policies) refusalsOf(object client.Object) []policy.Violation {
	pod, caller := nextPod(object)
	if pod == nil || p.Namespace(pod.Namespace) == nil {
		return nil
	}
	ranges := snapshot.Among[*corev1.LimitRange](p.contents[pod.Namespace])
	defaultResources(pod, ranges)
	pods, _ := p.Resources.Find(served.ByResource(native.Pods))
	write := snapshot.Write{Caller: query.Impersonated(caller, nil), Resource: pods, Namespace: pod.Namespace, New: snapshot.Encode(pod)}
	if caller == "" && !tenancy.IsCordoned(p.Namespace(pod.Namespace)) {
		write.Caller = snapshot.Owner
	} else if caller == "" {
		write.Caller = snapshot.Administrator
	}
	decision := p.Admit(write)
	pod = &corev1.Pod{}
	_ = json.Unmarshal(decision.Object, pod) // It was encoded from one.
	violations := slices.Concat(decision.Violations, outOfRange(pod, ranges))
	for _, stored := range p.ownQuotas(pod.Namespace) {
		if missing := native.MissingRequirements(&stored.Spec, pod); len(missing) > 0 {
			violations = append(violations, policy.Violation{Detail: "a ResourceQuota needs " + strings.Join(missing, ", ")})
		}
	}
	return violations
}

// nextPod returns nil for what has ended. creator is "" for a Pod that no workload of Kubernetes makes.
func nextPod(object client.Object) (_ *corev1.Pod, creator string) {
	if stored, is := object.(*corev1.Pod); is {
		if stored.Status.Phase == corev1.PodSucceeded || stored.Status.Phase == corev1.PodFailed {
			return nil, ""
		}
		pod := &corev1.Pod{Spec: *stored.Spec.DeepCopy()}
		pod.Namespace, pod.Labels, pod.Annotations, pod.GenerateName = stored.Namespace, stored.Labels, stored.Annotations, "next-"
		pod.Spec.NodeName, pod.Spec.EphemeralContainers = "", nil
		return pod, ""
	}
	if job, is := object.(*batchv1.Job); is && slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed)
	}) {
		return nil, ""
	}
	var workload policy.Workload
	_ = json.Unmarshal(snapshot.Encode(object), &workload) // It has a part of the object's fields.
	pod, _ := workload.Pod()
	return pod, policy.WorkloadKinds[snapshot.KeyOf(object).GroupKind].Controller()
}

// ownQuotas returns the ResourceQuotas that a namespace shares with no other.
func (p policies) ownQuotas(namespace string) []*corev1.ResourceQuota {
	return slices.DeleteFunc(snapshot.Among[*corev1.ResourceQuota](p.contents[namespace]), func(stored *corev1.ResourceQuota) bool {
		return desired.IsShared(stored)
	})
}

func (p policies) overQuota() (findings []Finding) {
	budgets := p.Budgets.All()
	for _, name := range p.TenantNames() {
		tenant := p.Tenant(name)
		budgets = append(budgets, p.Budgets.OfWrites(tenant, budget.Namespaces, "")...)
		for _, count := range tenant.Counts {
			budgets = append(budgets, p.Budgets.OfWrites(tenant, count.Resource, "")...)
		}
		for _, namespace := range p.Members(tenant) {
			for _, stored := range p.ownQuotas(namespace) {
				budgets = append(budgets, budget.OfQuota(stored)...)
			}
		}
	}
	for _, b := range budgets {
		// What is not served or cannot be measured is in the status of its quota.
		targets, _ := b.Evaluator.Targets(p.Resources)
		if len(b.Limits) == 0 {
			continue
		}
		tally, _ := b.Tally(context.Background(), p.Counted(b.Scope, targets), time.Now())
		used := quota.Ledger{}.Used(tally.Stored)
		for _, name := range slices.Sorted(maps.Keys(b.Limits)) {
			if amount, limit := used[name], b.Limits[name]; amount.Cmp(limit) > 0 {
				message := fmt.Sprintf("%s is over its limit: %s of %s %s in use", b.Title, &amount, &limit, name)
				if !limit.IsZero() {
					message += fmt.Sprintf(" (%.0f%%)", 100*amount.AsApproximateFloat64()/limit.AsApproximateFloat64())
				}
				key := snapshot.Key{GroupKind: schema.GroupKind{Kind: b.Ref.Kind}, Namespace: b.Ref.Namespace, Name: b.Ref.Name}
				findings = append(findings, warning(OverQuota, "", message).about(key, nil))
			}
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int { return strings.Compare(a.Description(), b.Description()) })
	return slices.Compact(findings)
}

// Unready finds Tenure's objects whose controller says so, or has not said anything of the kinds that are always reported on.
func Unready(s *snapshot.Snapshot) (findings []Finding) {
	for _, object := range s.Objects {
		kind := model.KindOf(object)
		if kind == nil || kind.Group == "" || kind.Group == rbacv1.GroupName {
			continue
		}
		var reported struct {
			Status struct{ Conditions []metav1.Condition }
		}
		_ = json.Unmarshal(snapshot.Encode(object), &reported) // Every such kind has these conditions.
		switch ready := meta.FindStatusCondition(reported.Status.Conditions, v1beta2.ReadyCondition); {
		case ready == nil && kind.Awaited:
			findings = append(findings, warning(NotReady, "", "is not Ready, since no manager has reported on it").about(snapshot.KeyOf(object),
				object))
		case ready != nil && ready.Status != metav1.ConditionTrue:
			findings = append(findings, warning(NotReady, "", "is not Ready: "+cmp.Or(ready.Message, ready.Reason)).about(snapshot.KeyOf(object),
				object))
		}
	}
	return findings
}
