// Package review amends self reviews, so that they include what the proxy adds to a caller's rights.
package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/cbor"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/forward"
)

const maxBodyBytes = 1 << 20

var codecs = serializer.NewCodecFactory(scheme.Scheme, serializer.WithSerializer(cbor.NewSerializerInfo))

// Is reports whether a request creates a self review.
func Is(info *request.RequestInfo) bool {
	return info.Verb == "create" && info.APIGroup == authorizationv1.GroupName && info.APIVersion == "v1" && info.Name == "" &&
		(info.Resource == "selfsubjectaccessreviews" || info.Resource == "selfsubjectrulesreviews")
}

// Server answers self reviews.
type Server struct {
	Decider   *authz.Decider
	Forwarder *forward.Forwarder
}

// Serve forwards a review and amends the response. The response repeats the spec, so the request need not be parsed.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, who *authn.Identity) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a review may have %d bytes", maxBodyBytes))
	} else if err != nil {
		return apierrors.NewBadRequest("the review could not be read: " + err.Error())
	}
	if !s.Decider.Model.Synced() {
		return authz.ErrStale
	}
	r = r.Clone(r.Context())
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	r.Header.Del("Accept-Encoding")
	return s.Forwarder.Forward(w, r, who, func(response *http.Response) error { return s.amendResponse(r.Context(), who, response) })
}

func (s *Server) amendResponse(ctx context.Context, who *authn.Identity, response *http.Response) error {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	info, known := runtime.SerializerInfoForMediaType(codecs.SupportedMediaTypes(), mediaType)
	if !known || response.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	body, err := forward.Peek(response)
	if err != nil {
		return err
	}
	answer, kind, err := info.Serializer.Decode(body, nil, nil)
	if err != nil {
		return nil //nolint:nilerr // Formats such as Table have no status to amend.
	}
	if changed, err := s.amend(ctx, who, answer); !changed || err != nil {
		return err
	}
	answer.GetObjectKind().SetGroupVersionKind(*kind)
	if body, err = runtime.Encode(info.Serializer, answer); err != nil {
		return err
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return nil
}

func (s *Server) amend(ctx context.Context, who *authn.Identity, answer runtime.Object) (changed bool, err error) {
	switch review := answer.(type) {
	case *authorizationv1.SelfSubjectAccessReview:
		if review.Spec.ResourceAttributes != nil {
			before := review.Status
			review.Status, err = s.throughProxy(ctx, who, *review.Spec.ResourceAttributes, before)
			changed = review.Status != before
		}
	case *authorizationv1.SelfSubjectRulesReview:
		served, held := s.Decider.Discovery.Snapshot().All(), s.Decider.Held(who)
		s.Decider.Model.Read(func(m *model.Model) {
			added := m.Rules(who.Caller(), served)
			for _, request := range held {
				if request.Spec.Namespace == review.Spec.Namespace {
					added = append(added, resourceRules(temporary.Lent(m.RulesOf(request.Status.ClusterRoles)))...)
				}
			}
			review.Status.ResourceRules, changed = append(review.Status.ResourceRules, added...), len(added) > 0
		})
	}
	return changed, err
}

func resourceRules(rules []rbacv1.PolicyRule) (converted []authorizationv1.ResourceRule) {
	for _, rule := range rules {
		converted = append(converted, authorizationv1.ResourceRule{
			Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
		})
	}
	return converted
}
