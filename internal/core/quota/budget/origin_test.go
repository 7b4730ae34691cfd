package budget_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
)

func TestAControllerReservesOnlyThePodsThatItLacks(t *testing.T) {
	const set, job = "apiVersion: apps/v1, kind: ReplicaSet", "apiVersion: batch/v1, kind: Job"
	pod := func(name, owner, rest string) *corev1.Pod {
		return parse[corev1.Pod](t, fmt.Sprintf(
			`metadata: {namespace: a, generateName: x, name: %s, uid: %[1]s, ownerReferences: [{%s, name: web, uid: web, controller: true}]}, %s`, name, owner, rest))
	}
	running, failed := pod("running", set, "status: {phase: Running}"), pod("failed", set, "status: {phase: Failed}")
	quotaOf20 := budget.CompileGlobal(parse[v1beta2.GlobalResourceQuota](t, `spec: {quota: {hard: {pods: 20}}}`)).Budgets[0]
	for name, c := range map[string]struct {
		owner, spec string
		stored      []metav1.Object
		want        int
	}{
		"one replica":              {owner: set, spec: "replicas: 1", want: 1},
		"some that run":            {owner: set, spec: "replicas: 5", stored: []metav1.Object{running, failed}, want: 4},
		"one, whatever it says":    {owner: set, spec: "replicas: 0", want: 1},
		"a Job":                    {owner: job, spec: "parallelism: 3", want: 3},
		"a kind that is not known": {owner: "apiVersion: example.com/v1, kind: ReplicaSet", spec: "replicas: 1", want: 10},
	} {
		read := func(_ budget.Scope, targets []budget.Target) ([]metav1.Object, error) {
			if targets == nil {
				return c.stored, nil
			}
			return []metav1.Object{parse[unstructured.Unstructured](t, c.owner+", spec: {"+c.spec+"}")}, nil
		}
		var ledger quota.Ledger
		for i := range 10 {
			r := budget.Reservation{Budget: quotaOf20, Namespace: &metav1.ObjectMeta{Name: "a"}}
			r.Write.New = pod(fmt.Sprint("try", i), c.owner, "")
			r.Charge, _ = r.Evaluator.Charge(t.Context(), r.Write, time.Time{})
			next, err := r.AddTo(t.Context(), ledger, c.stored, time.Time{})
			if err = errors.Join(err, r.CheckController(next, read)); err == nil {
				ledger = next
			} else if !errors.Is(err, budget.ErrRetriedTooSoon) || len(r.Violations(err)) != 1 {
				t.Errorf("%s: %v", name, err)
			}
		}
		if len(ledger) != c.want {
			t.Errorf("%s: got %d reservations, want %d", name, len(ledger), c.want)
		}
	}
}
