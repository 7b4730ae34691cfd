package desired_test

import (
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/quota/custom"
)

func TestAGlobalQuotaCountsATerminatingNamespaceAsLastSeen(t *testing.T) {
	pods := func(count string) corev1.ResourceList { return corev1.ResourceList{"pods": resource.MustParse(count)} }
	global := &v1beta2.GlobalResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "solar-compute"}}
	global.Spec.Quota.Hard, global.Status.NamespaceUsage = pods("10"), map[string]v1beta2.NamespaceUsage{"going": {Used: pods("3")}}
	plan := desired.PlanGlobal(global, []*metav1.ObjectMeta{{Name: "busy"}, {Name: "going", DeletionTimestamp: &metav1.Time{}}, {Name: "new"}},
		map[string]*corev1.ResourceQuota{"busy": {Status: corev1.ResourceQuotaStatus{Used: pods("2")}}})

	got := slices.Concat([]string{
		plan.Copies["new"].Name, plan.Copies["busy"].Spec.Hard.Pods().String(), plan.Copies["new"].Spec.Hard.Pods().String(), plan.Status.Total.Used.Pods().String(),
	}, plan.Status.Namespaces, plan.Unmeasured)
	if want := []string{"capsule-global-quota-e381dd15cf5f3a7c24e3", "10", "10", "5", "busy", "new", "new"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARuleQuotaSelectsOnlyItsOwnTenant(t *testing.T) {
	tenant := &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "oil"}, Spec: v1beta2.TenantSpec{Rules: []v1beta2.Rule{{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{v1beta2.TenantLabel: "gas", "a": "b"}}, Quota: []v1beta2.RuleQuota{{Name: "q"}},
	}}}}
	generated := desired.RuleQuotas(tenant)[0]
	if got := generated.Name + " " + metav1.FormatLabelSelector(&generated.Spec.NamespaceSelectors[0]); got != "oil-q a=b,capsule.clastix.io/tenant=oil" {
		t.Errorf("got %s", got)
	}
}

func TestALongListOfClaimsIsCutButTheTotalIsNot(t *testing.T) {
	count := custom.Count{Total: resource.MustParse("600")}
	for i := range 600 {
		object := &unstructured.Unstructured{}
		object.SetName(strconv.Itoa(i))
		count.Shares = append(count.Shares, custom.Share{Object: object, Matches: true})
	}
	var status v1beta2.CustomQuotaStatus
	claims := desired.ReportCount(&status, &v1beta2.CustomQuotaSpec{Limit: resource.MustParse("5")}, nil, count)
	if claims != 600 || len(status.Claims) != desired.MaxListedClaims || status.Usage.Used.Value() != 600 || !status.Usage.Available.IsZero() {
		t.Errorf("of %d claims, %d are listed with %+v", claims, len(status.Claims), status.Usage)
	}
}
