package questions_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/test/harness"
	"github.com/tenure-project/tenure/test/scenario"
)

var (
	firstSeed = flag.Uint64("seed", 3, "the first scenario")
	seedCount = flag.Uint64("seeds", 2, "how many scenarios to try")
)

func TestAnswersAgreeWithRealRequests(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := scenario.Draw(seed, fmt.Sprintf("s%d-", seed))
			manifests := install(t, s)
			// Every other scenario meets a proxy with reflection.
			proxy, options := cluster.Proxies[0], snapshot.Options{}
			if options.Reflection = seed%2 == 0; options.Reflection {
				proxy = cluster.StartProxy(t, "--enable-reflector")
			}
			var probes []probe
			for _, caller := range s.Callers {
				user := login(t, caller)
				probes = append(probes, probe{caller, newRequester(t, user), newRequester(t, user.Via(t, proxy))})
			}

			var live *snapshot.Snapshot
			// The proxy and the authorizer learn of the last objects a moment after the test does.
			harness.Eventually(t, func() error {
				live = readCluster(t, cluster.ClusterAdmin, options)
				return compareWithRequests(t, s, live, probes)
			})
			compareWithManifests(t, s, live, snapshot.FromManifests(manifests, options))
			harness.Must(t, live.Fetch(t.Context(), manifests))
			harness.Must(t, harness.Equal(query.Diff(live.With(nil), live.With(manifests)), query.Difference{}))
		})
	}
}

// install applies a scenario, and returns it as read from manifests.
func install(t *testing.T, s *scenario.Scenario) []client.Object {
	t.Helper()
	wanted := &s.Configuration.Spec
	wanted.Administrators = append(wanted.Administrators, cluster.Administrator.Subject)
	cluster.Configure(t, func(spec *v1beta2.CapsuleConfigurationSpec) {
		spec.Users, spec.Administrators, spec.IgnoreUserWithGroups = wanted.Users, wanted.Administrators, wanted.IgnoreUserWithGroups
		spec.AllowServiceAccountPromotion, spec.ProtectedNamespaceRegex = wanted.AllowServiceAccountPromotion, wanted.ProtectedNamespaceRegex
	})
	manifests := scenario.Read(t, scenario.Manifests(t, s.All()...))
	members := map[string][]string{}
	for _, object := range s.Objects {
		if _, is := object.(*corev1.Namespace); is {
			tenant := object.GetLabels()[v1beta2.TenantLabel]
			members[tenant] = append(members[tenant], object.GetName())
		}
		harness.Must(t, cluster.Administrator.Create(t.Context(), object))
	}
	for _, tenant := range snapshot.All[*v1beta2.Tenant](s.Objects) {
		cluster.AwaitTenant(t, tenant, members[tenant.Name]...)
	}
	return manifests
}

func login(t *testing.T, caller tenancy.Caller) *harness.User {
	t.Helper()
	if namespace, name, err := serviceaccount.SplitUsername(caller.Name); err == nil {
		return cluster.ServiceAccount(t, namespace, name)
	}
	return cluster.User(t, caller.Name, caller.Groups...)
}

func readCluster(t *testing.T, asker *harness.User, options snapshot.Options) *snapshot.Snapshot {
	t.Helper()
	w, err := snapshot.FromCluster(t.Context(), asker.Config, options)
	harness.Must(t, err)
	return w
}

// questionsOf adds a request whose spelling only the model knows.
func questionsOf(s *scenario.Scenario, w *snapshot.Snapshot) []string {
	managed := slices.Min(slices.Collect(maps.Keys(w.RoleBindings(w.Tenant(s.Name("gas"))))))
	return append(s.Questions(), "delete rolebindings "+managed+" -n "+s.Name("gas-a"), "delete rolebindings written -n "+s.Name("gas-a"))
}

type probe struct {
	tenancy.Caller
	direct, proxied requester
}

// asked is a question with everyone's permits and, for a collection, the scenario's objects in it.
type asked struct {
	query.Question
	permits  []query.Permit
	existing []metav1.PartialObjectMetadata
}

func compareWithRequests(t *testing.T, s *scenario.Scenario, w *snapshot.Snapshot, probes []probe) error {
	t.Helper()
	administrator := newRequester(t, cluster.ClusterAdmin)
	var questions []asked
	for _, spelled := range questionsOf(s, w) {
		a := asked{Question: scenario.Ask(t, w, spelled)}
		if a.permits = query.WhoCan(w, a.Question); isCollection(a.Question) {
			everything := a.Question
			everything.Verb = access.List
			a.existing = slices.DeleteFunc(administrator.send(t, everything).items, func(object metav1.PartialObjectMetadata) bool {
				return !strings.HasPrefix(object.Namespace+object.Name, s.Prefix)
			})
		}
		questions = append(questions, a)
	}

	var faults []error
	levels := map[query.Level]int{}
	var lock sync.Mutex
	var callers sync.WaitGroup
	for _, p := range probes {
		callers.Go(func() {
			t.Run(p.Name, func(t *testing.T) {
				for _, q := range questions {
					c := comparison{t: t, w: w, probe: p, existing: q.existing, answer: query.Explain(w, p.Caller, q.Question)}
					c.permits = slices.DeleteFunc(slices.Clone(q.permits), func(permit query.Permit) bool { return !p.Is(permit.Subject) })
					err := c.compare(q.Question)
					lock.Lock()
					if levels[c.answer.Access]++; err != nil {
						faults = append(faults, fmt.Errorf("%s, %s: %w\n\texplain: %+v\n\twho-can: %+v", p.Name, q.Question, err, c.answer, c.permits))
					}
					lock.Unlock()
				}
			})
		})
	}
	callers.Wait()
	t.Logf("answers by level: %v; %d disagree", levels, len(faults))
	if min(levels[query.Full], levels[query.Filtered], levels[query.None]) == 0 || levels[query.Unknown] > 0 {
		faults = append(faults, fmt.Errorf("want answers of every level but unknown, got %v", levels))
	}
	return errors.Join(faults[:min(len(faults), 12)]...)
}

// comparison holds what the commands said of one caller's request.
type comparison struct {
	probe
	t        *testing.T
	w        *snapshot.Snapshot
	existing []metav1.PartialObjectMetadata
	answer   query.Explanation
	permits  []query.Permit
}

func (c comparison) compare(q query.Question) error {
	if q.Tenant != "" && q.Verb != "create" {
		return c.compareTenant(q)
	}
	actual := c.proxied.send(c.t, q)
	if q.Verb == access.Get || isCollection(q) {
		if direct := c.direct.send(c.t, q); (direct.status != http.StatusForbidden) != (c.answer.Access == query.Full) {
			return fmt.Errorf("the API server itself answers %s", direct)
		}
	}
	served := actual.succeeded() || (q.Absent && actual.status == http.StatusNotFound && c.answer.Access == query.Full)
	switch {
	case isCollection(q) && c.answer.Allowed && served:
		if err := c.compareItems(q, actual.items); err != nil {
			return err
		}
	case isCollection(q) && !c.answer.Allowed && len(actual.items) == 0:
		served = false
	case served != c.answer.Allowed:
		return fmt.Errorf("explain is wrong: the answer is %s", actual)
	}
	return c.comparePermits(q, served)
}

// comparePermits wants a permit for whatever is served, and whatever a permit promises to be served.
func (c comparison) comparePermits(q query.Question, served bool) error {
	namespace := q.Namespace
	if q.Resource.Name == access.Namespaces.Resource {
		namespace = q.Name
	}
	// A caller's other groups can change which Tenant a new namespace is for, or exempt it from having any.
	uncertain := q.Verb == "create" && !q.Resource.Namespaced && (q.Tenant == "" || c.w.Classify(c.Caller) == tenancy.Outsider)
	listed, promised := false, false
	for _, permit := range c.permits {
		here := permit.Namespace == "" || permit.Namespace == namespace
		listed = listed || here || (isCollection(q) && q.Namespace == "")
		granted := permit.Via == "proxy" && permit.Namespace == ""
		promised = promised || (here && !uncertain && (permit.Access == query.Full || granted))
	}
	if (served && !listed) || (promised && !served) {
		return fmt.Errorf("who-can is wrong: served is %t", served)
	}
	return nil
}

// compareItems wants a collection to hold exactly what explain allows, object by object or namespace by namespace.
func (c comparison) compareItems(q query.Question, items []metav1.PartialObjectMetadata) error {
	if q.Resource.Namespaced && c.answer.Access == query.Filtered {
		namespaces := sets.New[string]()
		for _, item := range items {
			namespaces.Insert(item.Namespace)
		}
		return harness.Equal(sets.List(namespaces), c.answer.Namespaces)
	}
	for _, object := range c.existing {
		one := q
		if !q.Resource.Namespaced {
			one.Name, one.Object = object.Name, &object.ObjectMeta
		}
		shown := slices.ContainsFunc(items, func(item metav1.PartialObjectMetadata) bool { return item.UID == object.UID })
		answer := query.Explain(c.w, c.Caller, one)
		// A role for one name allows a list of that name, and says nothing of the whole list.
		byName := answer.Access == query.Full && c.answer.Access == query.Filtered
		if shown != answer.Allowed && !byName {
			return fmt.Errorf("explain is wrong about %s: shown is %t", object.Name, shown)
		}
	}
	return nil
}

func (c comparison) compareTenant(q query.Question) error {
	members := c.w.Members(c.w.Tenant(q.Tenant))
	var served []string
	for _, namespace := range members {
		one := q
		if one.Tenant, one.Namespace = "", namespace; !q.Resource.Namespaced {
			one.Name, one.Namespace = namespace, ""
		}
		succeeded := c.proxied.send(c.t, one).succeeded()
		if succeeded {
			served = append(served, namespace)
		}
		// A grant's permit says by its limit which namespaces it opens.
		if err := c.comparePermits(one, succeeded); err != nil && (succeeded || q.Resource.Namespaced) {
			return fmt.Errorf("in %s: %w", namespace, err)
		}
	}
	if c.answer.Allowed && c.answer.Namespaces == nil {
		return harness.Equal(served, members)
	}
	return harness.Equal(served, c.answer.Namespaces)
}
