package metrics

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/quota"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCache(t *testing.T) client.WithWatch {
	t.Helper()
	content, err := os.ReadFile("testdata/objects.yaml")
	must(t, err)
	types := scheme.New()
	builder, decoder := fake.NewClientBuilder().WithScheme(types), serializer.NewCodecFactory(types, serializer.EnableStrict).UniversalDeserializer()
	for document := range strings.SplitSeq(string(content), "---\n") {
		object, _, err := decoder.Decode([]byte("apiVersion: capsule.clastix.io/v1beta2\n"+document), nil, nil)
		must(t, err)
		builder.WithRuntimeObjects(object)
	}
	return builder.Build()
}

func sharedPods(context.Context, client.Reader, *v1beta2.Tenant) ([]quota.Shared, error) {
	return []quota.Shared{{}, {Limits: corev1.ResourceList{"pods": resource.MustParse("8")}, Used: corev1.ResourceList{"pods": resource.MustParse("2")}}}, nil
}

// gather returns the samples as text. The pedantic registry rejects a series that Describe left out.
func gather(t *testing.T, collector *Collector) (samples string, names int, err error) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	must(t, registry.Register(collector))
	families, err := registry.Gather()
	var text strings.Builder
	for _, family := range families {
		must(t, expfmt.NewEncoder(&text, expfmt.NewFormat(expfmt.TypeTextPlain)).Encode(family))
	}
	return regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(text.String(), ""), len(families), err
}

func withoutClass(tenant *v1beta2.Tenant) (*v1beta2.Tenant, bool) { return tenant, true }

func TestEveryGauge(t *testing.T) {
	want, err := os.ReadFile("testdata/samples.txt")
	must(t, err)
	got, names, err := gather(t, &Collector{Cache: newCache(t), SharedQuotas: sharedPods, Effective: withoutClass})
	must(t, err)
	if difference := cmp.Diff(string(want), got); difference != "" {
		t.Error(difference)
	}
	if names != len(declared) {
		t.Errorf("%d gauges are declared, but %d have samples", len(declared), names)
	}
}

func TestAFailedReadFailsTheScrape(t *testing.T) {
	failure := errors.New("not synced")
	failList := interceptor.Funcs{List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return failure }}
	failQuotas := func(context.Context, client.Reader, *v1beta2.Tenant) ([]quota.Shared, error) { return nil, failure }
	for name, collector := range map[string]*Collector{
		"a list":        {Cache: interceptor.NewClient(newCache(t), failList), SharedQuotas: sharedPods, Effective: withoutClass},
		"shared quotas": {Cache: newCache(t), SharedQuotas: failQuotas, Effective: withoutClass},
	} {
		if _, _, err := gather(t, collector); err == nil || !strings.Contains(err.Error(), failure.Error()) {
			t.Errorf("%s: got %v, want %v", name, err, failure)
		}
	}
}
