package proxy

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/proxy/forward"
	"github.com/tenure-project/tenure/internal/proxy/reply"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const rightsWaitLimit = 5 * time.Second

// mayCreateNamespace is also true of a patch, since a server-side apply is one.
func mayCreateNamespace(c call) bool {
	return c.info.IsResourceRequest && c.info.APIGroup == "" && c.info.Resource == access.Namespaces.Resource && c.info.Subresource == "" &&
		(c.info.Verb == "create" || c.info.Verb == "patch")
}

// createNamespace holds the answer until the owner's rights exist, because installers write to a new namespace at once.
func (h *handler) createNamespace(c call) error {
	if !h.decider.WorksInTenants(c.who.Principal) {
		return h.forward(c, nil)
	}
	c.r.Header.Del("Accept-Encoding")
	if isApply(c) && h.decider.LendsPatch(c.r.Context(), c.who.Principal, c.info.Name) {
		return h.applyAbsentNamespace(c)
	}
	await := h.awaitingRights(c)
	return h.forward(c, func(response *http.Response) error {
		if response.StatusCode == http.StatusForbidden && h.decider.LacksUserEntry(c.r.Context(), c.who.Principal) &&
			(c.info.Verb == "create" || isApply(c) && h.decider.NamespaceAbsent(c.r.Context(), c.info.Name)) {
			return apierrors.NewForbidden(access.Namespaces, c.info.Name,
				fmt.Errorf("%q owns a Tenant but cannot create namespaces: %s", c.who.Name, tenancy.UserAdvice))
		}
		return await(response)
	})
}

// awaitingRights returns what holds back the answer to a request that created a namespace.
func (h *handler) awaitingRights(c call) forward.Inspector {
	return func(response *http.Response) error {
		if response.StatusCode != http.StatusCreated || c.r.URL.Query().Has("dryRun") {
			return nil
		}
		body, err := forward.Peek(response)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(c.r.Context(), rightsWaitLimit)
		defer cancel()
		namespace, err := metadataOf(body, response.Header.Get("Content-Type"))
		if err == nil {
			err = h.decider.AwaitRights(ctx, c.who.Principal, namespace)
		}
		if err != nil {
			reply.Warn(response.Header, "the namespace was created, but the caller's rights in it were not confirmed within %s; "+
				"the first requests may be refused", rightsWaitLimit)
		}
		return nil
	}
}

func metadataOf(body []byte, contentType string) (meta *metav1.ObjectMeta, err error) {
	format := wire.JSON
	switch {
	case strings.HasPrefix(contentType, runtime.ContentTypeProtobuf):
		format.MediaType = runtime.ContentTypeProtobuf
	case strings.HasPrefix(contentType, runtime.ContentTypeYAML):
		body, err = yaml.YAMLToJSON(body)
	}
	if err == nil {
		meta, _, err = format.Codec().ReadObject(body)
	}
	return meta, err
}
