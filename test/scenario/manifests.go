package scenario

import (
	"errors"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/manifests"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

var kinds = scheme.New()

// withKind returns a copy of the object with its apiVersion and kind set.
func withKind(object client.Object) client.Object {
	kind, err := apiutil.GVKForObject(object, kinds)
	if err != nil {
		panic(err)
	}
	typed, _ := object.DeepCopyObject().(client.Object)
	typed.GetObjectKind().SetGroupVersionKind(kind)
	return typed
}

// Describe returns "KIND/NAME" or "KIND/NAMESPACE/NAME".
func Describe(object client.Object) string {
	return path.Join(withKind(object).GetObjectKind().GroupVersionKind().Kind, object.GetNamespace(), object.GetName())
}

// OfType returns the objects of one type.
func OfType[T client.Object](objects []client.Object) (typed []T) {
	for _, object := range objects {
		if found, is := object.(T); is {
			typed = append(typed, found)
		}
	}
	return typed
}

// Members returns the namespaces of a Tenant.
func (s *Scenario) Members(tenant string) []*corev1.Namespace {
	return slices.DeleteFunc(OfType[*corev1.Namespace](s.Objects), func(namespace *corev1.Namespace) bool {
		return namespace.Labels[v1beta2.TenantLabel] != tenant
	})
}

// All returns the configuration, followed by the other objects.
func (s *Scenario) All() []client.Object {
	return append([]client.Object{s.Configuration}, s.Objects...)
}

// Manifests encodes objects as YAML.
func Manifests(tb testing.TB, objects ...client.Object) string {
	tb.Helper()
	var text strings.Builder
	for _, object := range objects {
		encoded, err := yaml.Marshal(withKind(object))
		if err != nil {
			tb.Fatal(err)
		}
		text.WriteString("---\n" + string(encoded))
	}
	return text.String()
}

// Read returns the objects of valid manifests, as the commands read them.
func Read(tb testing.TB, text string) []client.Object {
	tb.Helper()
	input, err := manifests.Read(manifests.Paths{Files: []string{"-"}, Stdin: strings.NewReader(text)})
	for _, document := range input.Documents {
		err = errors.Join(err, document.Err())
	}
	if err != nil {
		tb.Fatal(err)
	}
	return input.Objects()
}
