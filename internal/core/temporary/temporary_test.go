package temporary_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/temporary"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

	ann      = tenancy.Caller{Name: "ann", Groups: []string{"on-call", "shop-owners"}}
	bob      = tenancy.Caller{Name: "bob", Groups: []string{"shop-owners"}}
	cat      = tenancy.Caller{Name: "cat", Groups: []string{"on-call", "bank-owners"}}
	robot    = tenancy.Caller{Name: "system:serviceaccount:ci:robot", Groups: []string{"shop-owners"}}
	everyone = []tenancy.Caller{ann, bob, cat, robot}

	readSecrets = access.Request{Verb: "get", Resource: corev1.Resource("secrets")}
)

func group(name string) []v1beta2.Subject {
	return []v1beta2.Subject{{Kind: v1beta2.GroupOwner, Name: name}}
}

func newPolicy(change func(*tenure.AccessPolicySpec)) *tenure.AccessPolicy {
	policy := &tenure.AccessPolicy{ObjectMeta: metav1.ObjectMeta{Name: "prod"}, Spec: tenure.AccessPolicySpec{
		TenantSelector:    &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "product"}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"env": "prod"}},
		ClusterRoles:      []string{"admin"}, Requesters: group("on-call"), Approvers: group("{{ tenant.name }}-owners"),
		MaxDuration: metav1.Duration{Duration: 4 * time.Hour},
	}}
	if change != nil {
		change(&policy.Spec)
	}
	return policy
}

// world is a model in which the manager has stopped: a RoleBinding that was made stays.
type world struct{ *model.Model }

func newWorld() world {
	w := world{model.New(model.Proxy, model.Settings{})}
	w.SetTime(start)
	w.SetClusterRole(&rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: "admin"}, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}},
	})
	w.setTier("product")
	w.setNamespace("shop-prod", "prod", "first")
	w.setNamespace("shop-dev", "dev", "dev")
	w.SetAccessPolicy(newPolicy(nil))
	return w
}

func (w world) setTier(tier string) {
	w.SetTenant(&v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{Name: "shop", UID: "shop", Labels: map[string]string{"tier": tier}}})
}

func (w world) setNamespace(name, env string, uid types.UID) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid, Labels: map[string]string{"env": env}}}
	w.Tenant("shop").SetMembership(&namespace.ObjectMeta)
	w.SetNamespace(namespace)
}

func (w world) store(request *tenure.AccessRequest) {
	w.SetAccessRequest(request)
	for _, binding := range temporary.Bindings(request) {
		w.SetRoleBinding(binding)
	}
}

func (w world) ask(name string, caller tenancy.Caller, change func(*tenure.AccessRequest)) (err error) {
	request := &tenure.AccessRequest{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: tenure.AccessRequestSpec{
		Policy: "prod", Namespace: "shop-prod", Duration: metav1.Duration{Duration: time.Hour}, Reason: "an outage",
	}}
	if change != nil {
		change(request)
	}
	if request.Status, err = w.Circumstances(request).Open(request, caller); err == nil {
		w.store(request)
	}
	return err
}

func (w world) edit(name string, caller tenancy.Caller, change func(*tenure.AccessRequest)) (err error) {
	old := w.AccessRequest(name)
	updated := old.DeepCopy()
	change(updated)
	if updated.Status, err = w.Circumstances(old).Decide(old, updated, caller, false); err == nil {
		w.store(updated)
	}
	return err
}

func decide(decision tenure.State, duration ...time.Duration) func(*tenure.AccessRequest) {
	return func(request *tenure.AccessRequest) {
		if request.Spec.Decision = decision; len(duration) > 0 {
			request.Spec.ApprovedDuration = &metav1.Duration{Duration: duration[0]}
		}
	}
}

// holds reports whether a new request of the caller's, or a session that began under a request, is still allowed.
func (w world) holds(caller tenancy.Caller, name string) (fresh, session bool) {
	request := w.AccessRequest(name)
	if request == nil {
		request = &tenure.AccessRequest{ObjectMeta: metav1.ObjectMeta{UID: types.UID(name)}}
	}
	lent := tenancy.Caller{Name: caller.Name, Groups: []string{temporary.GroupOf(request)}}
	return slices.Contains(w.RequestsHeldBy(caller), request),
		len(w.AllowedIn(lent, readSecrets, []string{"shop-prod"})) > 0 && !w.Expired(lent, "shop-prod", readSecrets)
}

func expect(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestAsking(t *testing.T) {
	for name, c := range map[string]struct {
		caller tenancy.Caller
		change func(*tenure.AccessRequest)
		want   string
	}{
		"a requester":        {ann, nil, ""},
		"anyone else":        {bob, nil, "no AccessPolicy"},
		"another policy":     {ann, func(r *tenure.AccessRequest) { r.Spec.Policy = "other" }, "no AccessPolicy"},
		"another namespace":  {ann, func(r *tenure.AccessRequest) { r.Spec.Namespace = "shop-dev" }, "no AccessPolicy"},
		"outside any Tenant": {ann, func(r *tenure.AccessRequest) { r.Spec.Namespace = "kube-system" }, "no AccessPolicy"},
		"too long":           {ann, func(r *tenure.AccessRequest) { r.Spec.Duration.Duration = 5 * time.Hour }, "the policy's 4h"},
		"no reason":          {ann, func(r *tenure.AccessRequest) { r.Spec.Reason = " " }, "needs a reason"},
		"approved at birth":  {ann, decide(tenure.Approved), "cannot have a decision"},
		"with an owner":      {ann, func(r *tenure.AccessRequest) { r.OwnerReferences = []metav1.OwnerReference{{}} }, "no owner references"},
	} {
		expect(t, name, newWorld().ask("r", c.caller, c.change), c.want)
	}
}

func TestDeciding(t *testing.T) {
	for name, c := range map[string]struct {
		caller tenancy.Caller
		change func(*tenure.AccessRequest)
		want   string
		state  tenure.State
	}{
		"an approver":             {bob, decide(tenure.Approved), "", tenure.Approved},
		"shortens":                {bob, decide(tenure.Approved, time.Minute), "", tenure.Approved},
		"widens":                  {bob, decide(tenure.Approved, 2*time.Hour), "never widen", tenure.Pending},
		"denies":                  {bob, decide(tenure.Denied), "", tenure.Denied},
		"the requester approves":  {ann, decide(tenure.Approved), "their own", tenure.Pending},
		"the requester withdraws": {ann, decide(tenure.Revoked), "", tenure.Withdrawn},
		"another Tenant's":        {cat, decide(tenure.Approved), "only the policy's approvers", tenure.Pending},
		"a ServiceAccount":        {robot, decide(tenure.Approved), "ServiceAccount cannot approve", tenure.Pending},
		"an edit":                 {ann, func(r *tenure.AccessRequest) { r.Spec.Namespace = "shop-dev" }, "cannot change", tenure.Pending},
		"a forged record is lost": {ann, func(r *tenure.AccessRequest) { r.Status.State, r.Status.Approved = tenure.Approved, &tenure.Act{} }, "", tenure.Pending},
	} {
		w := newWorld()
		expect(t, name, w.ask("r", ann, nil), "")
		expect(t, name, w.edit("r", c.caller, c.change), c.want)
		fresh, _ := w.holds(ann, "r")
		if got := w.AccessRequest("r").Status.State; got != c.state || fresh != (c.state == tenure.Approved) {
			t.Errorf("%s: the request is %s and held is %v, want %s", name, got, fresh, c.state)
		}
	}
}

var tightenings = map[string]func(world){
	"fewer roles": func(w world) {
		w.SetAccessPolicy(newPolicy(func(s *tenure.AccessPolicySpec) { s.ClusterRoles = []string{"view"} }))
	},
	"less time": func(w world) {
		w.SetAccessPolicy(newPolicy(func(s *tenure.AccessPolicySpec) { s.MaxDuration.Duration = time.Second }))
	},
	"other requesters": func(w world) {
		w.SetAccessPolicy(newPolicy(func(s *tenure.AccessPolicySpec) { s.Requesters = group("x") }))
	},
	"other approvers": func(w world) {
		w.SetAccessPolicy(newPolicy(func(s *tenure.AccessPolicySpec) { s.Approvers = group("x") }))
	},
	"no policy": func(w world) { w.RemoveAccessPolicy(newPolicy(nil)) },
	"a later policy": func(w world) {
		later := newPolicy(nil)
		later.UID, later.CreationTimestamp = "later", metav1.NewTime(start)
		w.SetAccessPolicy(later)
	},
	"another tier":    func(w world) { w.setTier("lab") },
	"another label":   func(w world) { w.setNamespace("shop-prod", "dev", "first") },
	"a new namespace": func(w world) { w.setNamespace("shop-prod", "prod", "second") },
}

func TestTighteningEndsTheAccessAndTellsOpenSessions(t *testing.T) {
	for name, tighten := range tightenings {
		w := newWorld()
		expect(t, name, w.ask("r", ann, nil), "")
		expect(t, name, w.edit("r", bob, decide(tenure.Approved)), "")
		revision := w.RightsRevisionOf(ann)
		tighten(w)
		if fresh, session := w.holds(ann, "r"); fresh || session || w.RightsRevisionOf(ann) == revision {
			t.Errorf("%s: held is %v, and for a session %v, at revision %d after %d", name, fresh, session, w.RightsRevisionOf(ann), revision)
		}
	}
}

func TestAWaiverBeginsAtOnceAndEndsWithItself(t *testing.T) {
	w := newWorld()
	w.SetAccessPolicy(newPolicy(func(s *tenure.AccessPolicySpec) { s.WaiveApproval = true }))
	expect(t, "asking", w.ask("r", ann, nil), "")
	waived, _ := w.holds(ann, "r")
	w.SetAccessPolicy(newPolicy(nil))
	if unwaived, _ := w.holds(ann, "r"); !waived || unwaived {
		t.Errorf("held is %v with the waiver, and %v without", waived, unwaived)
	}
}

// The test keeps its own account of what was approved, and compares after every step.
//
//nolint:gocognit // Each action is a function of its own.
func TestAccessExistsExactlyInApprovedIntervals(t *testing.T) {
	type account struct {
		by                  string
		asked, from, until  time.Time
		duration            time.Duration
		approved, withdrawn bool
	}
	rapid.Check(t, func(t *rapid.T) {
		w, now, accounts, tight := newWorld(), start, []*account{}, false
		pick := func(t *rapid.T) (string, *account) {
			if len(accounts) == 0 {
				t.Skip()
			}
			i := rapid.IntRange(0, len(accounts)-1).Draw(t, "request")
			if w.AccessRequest(fmt.Sprint(i)) == nil {
				t.Skip()
			}
			return fmt.Sprint(i), accounts[i]
		}
		minutes := func(t *rapid.T) time.Duration {
			return time.Duration(rapid.IntRange(1, 300).Draw(t, "minutes")) * time.Minute
		}
		approve := func(t *rapid.T) {
			name, a := pick(t)
			caller, duration := rapid.SampledFrom(everyone).Draw(t, "caller"), minutes(t)
			_ = w.edit(name, caller, decide(tenure.Approved, duration))
			if (caller.Name == "ann" || caller.Name == "bob") && caller.Name != a.by && !a.approved && !a.withdrawn && !tight &&
				duration <= a.duration && now.Before(a.asked.Add(24*time.Hour)) {
				a.approved, a.from, a.until = true, now, now.Add(duration)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				if tight {
					t.Skip()
				}
				caller, duration := rapid.SampledFrom(everyone).Draw(t, "caller"), minutes(t)
				if w.ask(fmt.Sprint(len(accounts)), caller, func(r *tenure.AccessRequest) { r.Spec.Duration.Duration = duration }) == nil {
					accounts = append(accounts, &account{by: caller.Name, asked: now, duration: duration})
				}
			},
			"approve": approve, "approve again": approve,
			"revoke": func(t *rapid.T) {
				name, a := pick(t)
				if w.edit(name, rapid.SampledFrom(everyone).Draw(t, "caller"), decide(tenure.Revoked)) == nil {
					a.withdrawn = true
				}
			},
			"delete": func(t *rapid.T) {
				name, a := pick(t)
				w.RemoveAccessRequest(w.AccessRequest(name))
				a.withdrawn = true
			},
			"tamper": func(t *rapid.T) {
				name, _ := pick(t)
				late := new(metav1.NewTime(now.Add(1000 * time.Hour)))
				_ = w.edit(name, rapid.SampledFrom(everyone).Draw(t, "caller"), rapid.SampledFrom([]func(*tenure.AccessRequest){
					decide(""),
					func(r *tenure.AccessRequest) { r.Spec.Duration.Duration *= 2 },
					func(r *tenure.AccessRequest) { r.Spec.ApprovedDuration = &r.Spec.Duration },
					func(r *tenure.AccessRequest) { r.Status.ExpiresAt, r.Status.LapsesAt, r.Status.Ended = late, late, nil },
					func(r *tenure.AccessRequest) {
						r.Status.Requested.By, r.Status.Approved = "bob", &tenure.Act{By: "bob"}
					},
				}).Draw(t, "edit"))
			},
			"edit the policy": func(t *rapid.T) {
				w.SetAccessPolicy(newPolicy(nil))
				w.setTier("product")
				w.setNamespace("shop-prod", "prod", "first")
				tighten := tightenings[rapid.SampledFrom([]string{"", "", "", "fewer roles", "less time", "other requesters", "no policy", "another tier"}).Draw(t, "how")]
				if tight = tighten != nil; tight {
					tighten(w)
				}
			},
			"wait": func(t *rapid.T) {
				now = now.Add(rapid.SampledFrom([]time.Duration{time.Second, time.Minute, time.Hour, 23 * time.Hour}).Draw(t, "for"))
				w.SetTime(now)
			},
			"": func(t *rapid.T) {
				for i, a := range accounts {
					inside := a.approved && !a.withdrawn && !tight && !now.Before(a.from) && now.Before(a.until)
					for _, caller := range everyone {
						fresh, session := w.holds(caller, fmt.Sprint(i))
						if session != inside || fresh != (inside && caller.Name == a.by) {
							t.Fatalf("at %s, %s holds %+v: %v, and for a session %v", now, caller.Name, *a, fresh, session)
						}
					}
				}
			},
		})
	})
}

func TestWhatIsWithheld(t *testing.T) {
	for action, want := range map[string]bool{
		"create rolebindings.rbac.authorization.k8s.io": true, "escalate roles.rbac.authorization.k8s.io": true, "create serviceaccounts/token": true,
		"impersonate serviceaccounts": true, "create tenantresources.capsule.clastix.io": true, "patch accessrequests.tenure-project.github.io": true,
		"list rolebindings.rbac.authorization.k8s.io": false, "create pods/exec": false, "delete deployments.apps": false,
	} {
		if verb, resource, _ := strings.Cut(action, " "); temporary.Withholds(verb, schema.ParseGroupResource(resource)) != want {
			t.Errorf("%s: want withheld to be %v", action, want)
		}
	}
}

func TestInvalidPolicies(t *testing.T) {
	for want, change := range map[string]func(*tenure.AccessPolicySpec){
		"":                     nil,
		"or set waiveApproval": func(s *tenure.AccessPolicySpec) { s.Approvers = nil },
		"only {{ tenant.name":  func(s *tenure.AccessPolicySpec) { s.Requesters = group("{{ tenant.owner }}") },
		"cannot approve":       func(s *tenure.AccessPolicySpec) { s.Approvers = []v1beta2.Subject{tenancy.Account(robot.Name)} },
		"at least 1s":          func(s *tenure.AccessPolicySpec) { s.MaxDuration.Duration = 0 },
	} {
		expect(t, want, temporary.Compile(newPolicy(change)).Problems.ToAggregate(), want)
	}
}
