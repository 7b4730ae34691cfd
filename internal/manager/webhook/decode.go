package webhook

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
)

// decode zeroes the values that Go cannot read, so that an object which was stored with one can be fixed or deleted.
// unreadable names those that the write brings in.
func decode(raw admission.Request) (_ *admit.Request, unreadable field.ErrorList, _ error) {
	request := &admit.Request{
		Kind:     schema.GroupVersionKind(raw.Kind),
		Resource: schema.GroupVersionResource(raw.Resource).GroupResource(), Subresource: raw.SubResource, Namespace: raw.Namespace,
		Version: raw.Resource.Version, SentVersion: ptr.Deref(raw.RequestResource, raw.Resource).Version,
		User: raw.UserInfo, DryRun: ptr.Deref(raw.DryRun, false), Time: time.Now(),
	}
	var stored, submitted tenancy.Findings
	request.OldJSON, stored.Problems = sanitize.Fix(request.Kind, raw.OldObject.Raw)
	request.NewJSON, submitted.Problems = sanitize.Fix(request.Kind, raw.Object.Raw)
	if err := request.Decode(); err != nil {
		return nil, nil, err
	}
	if request.New != nil && request.New.Name == "" && request.New.GenerateName != "" {
		request.GeneratedName = names.SimpleNameGenerator.GenerateName(request.New.GenerateName)
	}
	return request, submitted.NewSince(stored), nil
}
