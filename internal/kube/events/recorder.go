// Package events writes Kubernetes events in the background. client-go's recorder cannot set
// labels, annotations or the namespace, which the events of admission need.
package events

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const (
	queueLength  = 1024
	perSecond    = 20
	burst        = 200
	repeatWindow = time.Minute
	maxNoteBytes = 1024
)

// Event is something that happened to an object.
type Event struct {
	Type, Action, Reason, Note string
	Regarding                  corev1.ObjectReference
	// Tenant, if known, becomes the related object.
	Tenant *tenancy.Tenant
	// RequestUID and Username identify the admission request behind the event, if there was one.
	RequestUID, Username string
	// OfWorkload reports it on the Deployment or CronJob behind the object, if any, and only once for as long as events are kept.
	OfWorkload bool
}

// Recorder writes events, best effort. It drops what exceeds its queue, and a warning that repeats within a minute.
type Recorder struct {
	writer client.Client
	// namespace returns where events about cluster-scoped objects go.
	namespace func() string
	queue     chan Event
	recent    *cache.LRUExpireCache
}

// NewRecorder returns a recorder, which writes once it is started.
func NewRecorder(writer client.Client, namespace func() string) *Recorder {
	return &Recorder{
		writer: writer, namespace: namespace, queue: make(chan Event, queueLength), recent: cache.NewLRUExpireCache(4 * queueLength),
	}
}

// Record queues an event. It never blocks.
func (r *Recorder) Record(event Event) {
	event.Note = strings.ToValidUTF8(event.Note[:min(len(event.Note), maxNoteBytes)], "")
	if event.Type == corev1.EventTypeWarning {
		key := [...]string{event.Reason, event.Regarding.Kind, event.Regarding.Namespace, event.Regarding.Name, event.Username, event.Note}
		if _, repeated := r.recent.Get(key); repeated {
			return
		}
		r.recent.Add(key, struct{}{}, repeatWindow)
	}
	select {
	case r.queue <- event:
	default:
	}
}

// Start writes events until the context ends.
func (r *Recorder) Start(ctx context.Context) error {
	limiter := rate.NewLimiter(perSecond, burst)
	for limiter.Wait(ctx) == nil {
		select {
		case event := <-r.queue:
			if event.OfWorkload {
				event.Regarding = r.workloadOf(ctx, event.Regarding)
			}
			if err := client.IgnoreAlreadyExists(r.writer.Create(ctx, r.object(event))); err != nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Could not record an event", "reason", event.Reason)
			}
		case <-ctx.Done():
		}
	}
	return nil
}

// workloadOf lists by name, since the manager may list any resource but not get it. On an error, it returns what it was given.
func (r *Recorder) workloadOf(ctx context.Context, object corev1.ObjectReference) corev1.ObjectReference {
	var found metav1.PartialObjectMetadataList
	found.APIVersion, found.Kind = object.APIVersion, object.Kind+"List"
	err := r.writer.List(ctx, &found, client.InNamespace(object.Namespace), client.MatchingFields{metav1.ObjectNameField: object.Name})
	if err == nil && len(found.Items) == 1 {
		if owner := metav1.GetControllerOf(&found.Items[0]); owner != nil {
			object.APIVersion, object.Kind, object.Name, object.UID = owner.APIVersion, owner.Kind, owner.Name, owner.UID
		}
	}
	return object
}

// NeedLeaderElection is false: every replica answers webhooks.
func (r *Recorder) NeedLeaderElection() bool { return false }

func (r *Recorder) object(event Event) *eventsv1.Event {
	namespace := event.Regarding.Namespace
	if namespace == "" {
		namespace = r.namespace()
		// Outside these two namespaces, the API server requires the object to be in the event's namespace.
		if namespace != metav1.NamespaceDefault && namespace != metav1.NamespaceSystem {
			event.Regarding.Namespace = namespace
		}
	}
	object := &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: namespace, GenerateName: namePrefix(event.Regarding)},
		EventTime:           metav1.NowMicro(),
		ReportingController: "controller.projectcapsule.dev",
		ReportingInstance:   "capsule-controller",
		Type:                event.Type,
		Action:              event.Action,
		Reason:              event.Reason,
		Note:                event.Note,
		Regarding:           event.Regarding,
	}
	if event.OfWorkload {
		// Every replica arrives at the same name.
		digest := sha256.Sum256([]byte(string(event.Regarding.UID) + event.Reason + event.Note))
		object.Name, object.GenerateName = fmt.Sprintf("%.200s%x", object.GenerateName, digest[:8]), ""
	}
	if event.RequestUID != "" {
		object.ReportingInstance = "capsule-admission"
		object.Annotations = map[string]string{
			"audit.projectcapsule.dev/request-uid": event.RequestUID,
			"audit.projectcapsule.dev/username":    event.Username,
		}
	}
	if event.Tenant != nil {
		tenant := event.Tenant.OwnerReference()
		object.Labels = event.Tenant.Labels()
		object.Related = &corev1.ObjectReference{APIVersion: tenant.APIVersion, Kind: tenant.Kind, Name: tenant.Name, UID: tenant.UID}
	}
	return object
}

// namePrefix falls back to the kind, because some names, such as those of roles, are not valid in an event's name.
func namePrefix(regarding corev1.ObjectReference) string {
	if len(validation.IsDNS1123Subdomain(regarding.Name)) > 0 {
		return strings.ToLower(regarding.Kind) + "-"
	}
	return regarding.Name + "-"
}
