package usage_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	_ "embed"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/usage"
)

//go:embed testdata/cluster.yaml
var cluster string

func TestEveryBudgetOfATenantIsReported(t *testing.T) {
	kinds := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(kinds), v1beta2.AddToScheme(kinds)); err != nil {
		t.Fatal(err)
	}
	var objects []desired.Object
	for document := range strings.SplitSeq(cluster, "---\n") {
		object, _, err := serializer.NewCodecFactory(kinds).UniversalDeserializer().Decode([]byte(document), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object.(desired.Object))
	}
	var got []string
	for _, line := range usage.Report(objects, "") {
		got = append(got, fmt.Sprintf("%s %s %s %s %s/%s %d%% %v", line.Tenant, line.Kind, line.Name, line.Resource, &line.Used,
			&line.Limit, line.Percent, line.Shared))
	}
	if difference := cmp.Diff([]string{
		"gas GlobalCustomQuota volumes  50/50 100% true",
		"oil Tenant annotations count/deployments.apps 29/100 29% false",
		"oil Tenant namespaceOptions.quota namespaces 2/4 50% false",
		"oil Tenant resourceQuotas[0] pods 12/10 120% false",
		"oil GlobalResourceQuota compute cpu 1500m/2 75% true",
		"oil GlobalCustomQuota volumes  50/50 100% true",
		"oil ResourcePool memory memory 2Gi/8Gi 25% false",
		"oil CustomQuota jobs  1/5 20% false",
		"oil ResourceQuota own services 0/0 100% false",
	}, got); difference != "" {
		t.Error(difference)
	}
	if lines := usage.Report(objects, "gas"); len(lines) != 1 {
		t.Errorf("the report on gas is %v", lines)
	}
}
