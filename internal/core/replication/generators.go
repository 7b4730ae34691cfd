package replication

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/templating"
	"github.com/tenure-project/tenure/internal/core/weight"
)

// printedValue matches the errors of text/template that end in a value, which may be a secret.
var printedValue = regexp.MustCompile(`(?s)(range can't iterate over|can't use|if/with can't use|non-comparable types?) .*`)

// templateData returns what the generators of an entry see for one target.
func (s site) templateData(entry *v1beta2.ReplicationEntry) (map[string]any, error) {
	data := map[string]any{}
	if entry.Context != nil {
		for i, resource := range entry.Context.Resources {
			objects, err := s.loadContext(&resource.SourceReference)
			if err != nil {
				return nil, fmt.Errorf("context.resources[%d]: %w", i, err)
			}
			if len(objects) > 0 {
				data[cmp.Or(resource.Index, strconv.Itoa(i))] = objects
			}
		}
	}

	tenant, err := describe(s.tenant, v1beta2.GroupVersion.String(), "Tenant")
	if err != nil {
		return nil, err
	}
	tenant["rbac"], data["tenant"] = templating.RolesBySubject(s.tenant.Status.Owners, s.tenant.Spec.AdditionalRoleBindings), tenant
	if s.namespace != nil {
		data["namespace"], err = describe(s.namespace, corev1.SchemeGroupVersion.String(), "Namespace")
	}
	return data, err
}

func (s site) loadContext(reference *v1beta2.SourceReference) (list []any, err error) {
	if reference, err = expanded(reference, s.target); err != nil {
		return nil, err
	}
	objects, err := s.load(reference, Query{Namespace: s.target.Namespace, ForContext: true})
	for i := range objects {
		list = append(list, trimmed(&objects[i]).Object)
	}
	return list, err
}

func describe(object runtime.Object, apiVersion, kind string) (map[string]any, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, fmt.Errorf("encoding the %s: %w", kind, err)
	}
	fields["apiVersion"], fields["kind"] = apiVersion, kind
	dropBookkeeping(fields)
	return fields, nil
}

func (p *planner) generate(generator v1beta2.Generator, data map[string]any) ([]*unstructured.Unstructured, error) {
	if p.templates[generator.Template] == nil {
		parsed, err := templating.Parse(generator.Template, templating.All)
		if err != nil {
			return nil, err
		}
		p.templates[generator.Template] = parsed
	}
	text, err := p.templates[generator.Template].RenderWith(p.ctx, data, cmp.Or(generator.MissingKey, "zero"))
	if err != nil {
		return nil, errors.New(printedValue.ReplaceAllString(err.Error(), "$1 that value"))
	}
	if output := weight.OfYAML(text); output.Values > maxOutputValues || output.TextBytes > maxOutputBytes {
		return nil, errOutputTooLarge
	}
	return decodeStream(text)
}
