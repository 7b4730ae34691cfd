package filter

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/proxy/audit"
	"github.com/tenure-project/tenure/internal/proxy/authn"
	"github.com/tenure-project/tenure/internal/proxy/authz"
	"github.com/tenure-project/tenure/internal/proxy/reply"
	"github.com/tenure-project/tenure/internal/proxy/wire"
)

const (
	versionParameter  = "resourceVersion"
	matchParameter    = "resourceVersionMatch"
	labelsParameter   = "labelSelector"
	fieldsParameter   = "fieldSelector"
	limitParameter    = "limit"
	continueParameter = "continue"
	includeParameter  = "includeObject"
	bookmarkParameter = "allowWatchBookmarks"
	watchParameter    = "watch"
)

var timeoutParameters = []string{"timeoutSeconds", "timeout"}

var errNotAcceptable = reply.Refusal(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
	"none of the accepted media types can be filtered for this resource; application/json always can")

// read is one filtered request.
type read struct {
	*Server
	authz.Read
	w       http.ResponseWriter
	request *http.Request
	who     *authn.Identity
	share   share
	// begun is set once the headers are sent.
	begun bool

	resource metav1.APIResource
	view     access.View
	revision access.Revision
	// fingerprint returns the view's fingerprint, computed once.
	fingerprint func() string

	options metainternal.ListOptions
	// query is what every upstream call carries: the selectors, and options that the proxy does not know.
	query   url.Values
	formats []wire.Format
	format  wire.Format

	auditID string
	record  *audit.Entry
	relayed sync.Once
}

func (s *Server) newRead(
	w http.ResponseWriter, request *http.Request, who *authn.Identity, asked authz.Read, decision authz.Decision,
) (*read, error) {
	record := audit.From(request.Context())
	r := &read{
		Server: s, Read: asked, w: w, request: request, who: who, record: record, auditID: record.ID(),
		resource: decision.Resource, query: without(request.URL.Query(), "pretty"), share: share{s.budget, s.decider.ShareOf(who.Principal)},
	}
	r.adopt(decision)
	if r.Verb != access.Get {
		if err := r.parseListOptions(); err != nil {
			return nil, err
		}
	}
	r.formats = wire.Negotiate(request.Header.Get("Accept"), r.Verb == access.List, r.Verb == access.Watch)
	if len(r.formats) == 0 {
		return nil, errNotAcceptable
	}
	// Rows are filtered by their metadata, so fetch it and drop it afterwards.
	if r.query.Get(includeParameter) == string(metav1.IncludeNone) {
		r.query.Del(includeParameter)
		for i := range r.formats {
			r.formats[i].BareRows = true
		}
	}
	return r, nil
}

func (r *read) adopt(decision authz.Decision) {
	r.view, r.revision, r.fingerprint = decision.View, decision.Revision, sync.OnceValue(decision.View.Fingerprint)
	r.record.Filtered(decision.View)
}

// parseListOptions validates the options as the API server would. It never sees the caller's paging and versions.
func (r *read) parseListOptions() error {
	if err := metascheme.ParameterCodec.DecodeParameters(r.query, metav1.SchemeGroupVersion, &r.options); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	r.options.Watch = r.Verb == access.Watch
	if errs := metavalidation.ValidateListOptions(&r.options, true); len(errs) > 0 {
		return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	if r.options.Continue != "" && r.hasVersion() && !r.options.Watch {
		return apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	}
	r.query = without(r.query, versionParameter, matchParameter, limitParameter, continueParameter,
		watchParameter, bookmarkParameter, "sendInitialEvents")
	if r.options.LabelSelector == nil || r.options.LabelSelector.Empty() {
		r.query.Del(labelsParameter)
	}
	if r.Name != "" && r.options.Watch {
		// The legacy form has the name in its path.
		r.query = narrowed(r.query, fieldsParameter, named(r.Name))
	}
	return nil
}

func named(name string) string {
	return fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
}

// narrowed returns a copy of the query, with a term added to one of its selectors.
func narrowed(query url.Values, parameter, term string) url.Values {
	query = without(query)
	switch selector := query.Get(parameter); {
	case term == "":
	case selector == "":
		query.Set(parameter, term)
	default:
		query.Set(parameter, term+","+selector)
	}
	return query
}

// hasVersion reports whether the caller asked for a particular resource version.
func (r *read) hasVersion() bool {
	return r.options.ResourceVersion != "" && r.options.ResourceVersion != "0"
}

// exact reports whether a list asks for an exact resource version.
func (r *read) exact() bool {
	match := r.options.ResourceVersionMatch
	return r.hasVersion() && (match == metav1.ResourceVersionMatchExact || (match == "" && r.options.Limit > 0))
}

// resumes reports whether a watch continues from what the client already has.
func (r *read) resumes() bool {
	return r.hasVersion() && (r.options.SendInitialEvents == nil || !*r.options.SendInitialEvents)
}

// tryFormats runs attempt in each accepted format until the resource supports one. attempt must write nothing before it reports an
// unsupported format.
func (r *read) tryFormats(attempt func() error) (err error) {
	for _, r.format = range r.formats {
		if err = attempt(); errors.Is(err, wire.ErrListTooLarge) {
			err = reply.Refusal(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable, "%v; set a limit, or accept JSON", err)
		}
		if !apierrors.IsNotAcceptable(err) {
			break
		}
	}
	return err
}

// parseVersion returns a resource version as a number, or 0 if it is none.
func parseVersion(version string) uint64 {
	number, err := strconv.ParseUint(version, 10, 64)
	if err != nil {
		return 0
	}
	return number
}
