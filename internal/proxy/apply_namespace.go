package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/proxy/audit"
)

// A server-side apply needs the right to patch, even to create. Tenant users have that only on their own namespaces, since a
// patch can read any object through its error. So the proxy lends it, for a namespace that does not exist.

// maxApplyBytes is the API server's own limit.
const maxApplyBytes = 3 << 20

// onlyIfAbsent has a resource version that no namespace has. The API server ignores it on create, and else answers with a conflict.
const onlyIfAbsent = `{"metadata": {"resourceVersion": "1"}}`

var errNamespaceExists = errors.New("the namespace has come into being meanwhile")

func isApply(c call) bool {
	mediaType, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type"))
	return c.info.Verb == "patch" && mediaType == string(types.ApplyYAMLPatchType) &&
		c.r.URL.EscapedPath() == "/api/v1/namespaces/"+c.info.Name && !httpstream.IsUpgradeRequest(c.r)
}

// applyAbsentNamespace shows the caller nothing of the elevated request if the namespace turns out to exist.
func (h *handler) applyAbsentNamespace(c call) error {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxApplyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("a namespace may have %d bytes", maxApplyBytes))
	}
	var guarded []byte
	if err == nil {
		guarded, err = yaml.YAMLToJSONStrict(body)
	}
	if err == nil {
		guarded, err = jsonpatch.MergePatch(guarded, []byte(onlyIfAbsent))
	}
	if err != nil {
		return apierrors.NewBadRequest("the namespace could not be read: " + err.Error())
	}

	await := h.awaitingRights(c)
	if applier, possible := c.who.InGroups(tenancy.ProxyAppliers); possible {
		c.record.Lent(audit.LentKey, tenancy.ProxyAppliers)
		err := h.forwarder.Forward(c.w, withBody(c.r, guarded), applier, func(response *http.Response) error {
			// A conflict tells of an object, even if that has gone again.
			if code := response.StatusCode; code == http.StatusConflict ||
				code != http.StatusCreated && !h.decider.NamespaceAbsent(c.r.Context(), c.info.Name) {
				return errNamespaceExists
			}
			return await(response)
		})
		if !errors.Is(err, errNamespaceExists) {
			return err
		}
	}
	c.r = withBody(c.r, body)
	return h.forward(c, await)
}

func withBody(r *http.Request, body []byte) *http.Request {
	r = r.Clone(r.Context())
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return r
}
