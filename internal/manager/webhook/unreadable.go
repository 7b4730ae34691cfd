package webhook

import (
	"context"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/cache/sanitize"
	"github.com/tenure-project/tenure/internal/manager/routing"
)

// Salvaging returns a server whose webhooks can decode every object of Tenure's kinds. A write that brings in an unreadable
// value is refused, while an object that was stored with one can be mended or deleted.
func Salvaging(server webhook.Server) webhook.Server { return salvaging{server} }

type salvaging struct{ webhook.Server }

func (s salvaging) Register(path string, handler http.Handler) {
	if hook, admits := handler.(*admission.Webhook); admits {
		next := hook.Handler
		hook.Handler = admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
			// The schema is checked after mutation, and has its own words for what it refuses.
			if problems := mend(&req); len(problems) > 0 && path != routing.MutatePath {
				return admission.Denied(fmt.Sprintf("%s %q is invalid: %v", req.Kind.Kind, req.Name, problems.ToAggregate()))
			}
			return next.Handle(ctx, req)
		})
	}
	s.Server.Register(path, handler)
}

// mend zeroes the unreadable values in a request, and returns those that are new.
func mend(req *admission.Request) field.ErrorList {
	var (
		kind              = schema.GroupVersionKind(req.Kind)
		stored, submitted tenancy.Findings
	)
	req.OldObject.Raw, stored.Problems = sanitize.Fix(kind, req.OldObject.Raw)
	req.Object.Raw, submitted.Problems = sanitize.Fix(kind, req.Object.Raw)
	return submitted.NewSince(stored)
}
