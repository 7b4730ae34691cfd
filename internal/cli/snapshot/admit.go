package snapshot

import (
	"context"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/served"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

// UnusedName ends a name that is made up, such as that of a trial namespace.
const UnusedName = "xxxxx"

// Write is a request that is put to admission and never stored.
type Write struct {
	Caller                 tenancy.Caller
	Resource               metav1.APIResource
	Subresource, Namespace string
	// Old and New are JSON. Old is empty on create, and New on delete.
	Old, New []byte
	// Sketch is that of admit.Request.
	Sketch bool
}

// Decision is what admission says of a Write. Its reservations are still to be tried.
type Decision struct {
	*admit.Result
	// Object is the new object after mutation.
	Object []byte
	// Assumed names the classes and volumes that could not be looked up, and were taken to exist without labels.
	Assumed []string
}

// Admit mutates and validates a write, as the API server and the webhook would.
func (s *Snapshot) Admit(write Write) Decision {
	s.need(func(kind *model.Kind) bool { return kind.FollowedBy&model.Manager != 0 })
	mutation, mutated := s.mutate(write)
	write.New = mutated
	cluster := &lookups{Snapshot: s}
	result := s.decide(admit.Validate, cluster, write)
	builtin := s.decide(admit.Builtin, cluster, write)
	result.Violations = slices.Concat(builtin.Violations, result.Violations, mutation.Violations)
	result.PodViolations = append(builtin.PodViolations, result.PodViolations...)
	result.Requirements = append(builtin.Requirements, result.Requirements...)
	result.Warnings = append(result.Warnings, mutation.Warnings...)
	return Decision{Result: result, Object: mutated, Assumed: cluster.assumed}
}

func (s *Snapshot) mutate(write Write) (*admit.Result, []byte) {
	result := s.decide(admit.Mutate, &lookups{Snapshot: s}, write)
	if len(result.Patch) == 0 {
		return result, write.New
	}
	patch, _ := jsonpatch.DecodePatch(Encode(result.Patch))
	mutated, err := patch.ApplyWithOptions(write.New, &jsonpatch.ApplyOptions{EnsurePathExistsOnAdd: true})
	if err != nil {
		s.AddGap("a %s could not be mutated: %v", write.Resource.Kind, err)
		return result, write.New
	}
	return result, mutated
}

// mutated returns an object as admission would complete it. replaced is nil if it is new.
func (s *Snapshot) mutated(caller tenancy.Caller, replaced, object client.Object) client.Object {
	resource, _ := s.Resources.Find(served.ByKind(KeyOf(object).GroupKind))
	write := Write{Caller: caller, Resource: resource, Namespace: object.GetNamespace(), New: Encode(object)}
	if replaced != nil {
		write.Old = Encode(replaced)
	}
	result, encoded := s.mutate(write)
	if len(result.Patch) > 0 {
		if mutated, err := decode(object.GetObjectKind().GroupVersionKind(), encoded); err == nil {
			return mutated
		}
	}
	return object
}

// decide makes a gap of an object that admission cannot decode.
func (s *Snapshot) decide(step admit.Step, cluster *lookups, write Write) *admit.Result {
	resource := write.Resource
	request := &admit.Request{
		Kind: served.KindOf(resource), Resource: served.NameOf(resource).GroupResource(), Version: resource.Version,
		Subresource: write.Subresource, Namespace: write.Namespace, OldJSON: write.Old, NewJSON: write.New,
		User: authenticationv1.UserInfo{Username: write.Caller.Name, Groups: write.Caller.Groups}, Assumed: write.Caller.Assumed,
		Cordoned: tenancy.IsCordoned(s.Namespace(write.Namespace)), Sketch: write.Sketch, DryRun: true, Time: time.Now(),
	}
	result, err := &admit.Result{}, request.Decode()
	if err == nil {
		if request.New != nil {
			request.GeneratedName = request.New.GenerateName + UnusedName
		}
		cluster.request = request
		result, err = step(s.Model, cluster, request)
	}
	if err != nil {
		s.AddGap("admission cannot decide on a %s: %v", resource.Kind, err)
		return &admit.Result{}
	}
	return result
}

// AdmitBesideStored is Admit, with the reservations tried beside the objects that are stored.
func (s *Snapshot) AdmitBesideStored(write Write) *admit.Result {
	decision := s.Admit(write)
	var violations []policy.Violation
	for _, r := range decision.Reservations {
		if r.Grows {
			_, err := r.AddTo(context.Background(), nil, s.Counted(r.Scope, r.Targets), time.Now())
			violations = append(violations, r.Violations(err)...)
		}
	}
	decision.Reserved(violations)
	return decision.Result
}

// Counted returns the targets' objects in a scope.
func (s *Snapshot) Counted(scope budget.Scope, targets []budget.Target) (objects []metav1.Object) {
	if tenant := s.Resolve(scope.Tenant); tenant != nil && len(targets) == 1 && targets[0].Resource() == budget.Namespaces {
		for _, name := range slices.DeleteFunc(s.Members(tenant), IsPlaceholder) {
			objects = append(objects, s.Namespace(name))
		}
		return objects
	}
	if s.cluster != nil {
		objects, err := s.countedInCluster(scope, targets)
		if err != nil {
			s.AddGap("the usage of a quota is unknown: %v", err)
		}
		return objects
	}
	for _, target := range targets {
		for _, object := range s.stored[served.KindOf(target.APIResource).GroupKind()] {
			switch {
			case !scope.Covers(s.Namespace(object.GetNamespace())) || IsPlaceholder(object.GetName()):
			case target.Form == budget.Unstructured:
				objects = append(objects, toUnstructured(object))
			default:
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// countedInCluster reads what the manager would. Once manifests are applied, the cluster no longer knows which namespaces are in scope.
func (s *Snapshot) countedInCluster(scope budget.Scope, targets []budget.Target) (objects []metav1.Object, _ error) {
	store := ledger.NewStore(s.cluster.client, model.ManagerSettings{})
	if s.Live {
		return store.Objects(s.cluster.ctx, scope, targets)
	}
	for _, target := range targets {
		key := fmt.Sprint(served.NameOf(target.APIResource), target.Form)
		if s.cluster.counted[key] == nil {
			all, err := store.Objects(s.cluster.ctx, budget.Scope{Everywhere: true}, []budget.Target{target})
			if err != nil {
				return nil, err
			}
			s.cluster.counted[key] = map[string][]metav1.Object{}
			for _, object := range all {
				s.cluster.counted[key][object.GetNamespace()] = append(s.cluster.counted[key][object.GetNamespace()], object)
			}
		}
		for namespace, inside := range s.cluster.counted[key] {
			if scope.Covers(s.Namespace(namespace)) {
				objects = append(objects, inside...)
			}
		}
	}
	return objects, nil
}
