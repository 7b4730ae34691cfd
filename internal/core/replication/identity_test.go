package replication_test

import (
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const byAnn, byBob = `{"username":"ann"}`, `{"username":"bob"}`

func authored(record, spec string) *v1beta2.TenantResource {
	object := tenantResource(spec)
	if record != "" {
		object.Annotations = pairs{v1beta2.AuthorAnnotation: record}
	}
	return object
}

func TestIdentity(t *testing.T) {
	defaults := v1beta2.ImpersonationConfiguration{TenantDefaultServiceAccount: "t", GlobalDefaultServiceAccount: "g", GlobalDefaultServiceAccountNamespace: "n"}
	for _, c := range []struct {
		subject replication.Replication
		config  v1beta2.ImpersonationConfiguration
		want    string
	}{
		{replication.Of(authored(byAnn, `serviceAccount: {name: s}`)), defaults, "system:serviceaccount:a:s"},
		{replication.Of(authored(byAnn, "")), defaults, "system:serviceaccount:a:t"},
		{subject: replication.Of(authored(byAnn, "")), want: "ann"},
		{subject: replication.Of(authored("{}", ""))},
		{subject: replication.Of(authored(replication.ByOwners, ""))},
		{subject: local(""), want: tenancy.Replicator},
		{global(`serviceAccount: {namespace: m, name: s}`), defaults, "system:serviceaccount:m:s"},
		{global(""), defaults, "system:serviceaccount:n:g"},
		{subject: global(""), want: tenancy.Replicator},
	} {
		got, err := c.subject.Identity(c.config, nil)
		if got.Username != c.want || (err != nil) != (c.want == "") {
			t.Errorf("got %+v and %v, want %q", got, err, c.want)
		}
		class := tenancy.NewModel("manager").Classify(tenancy.Caller{Name: got.Username, Groups: got.Groups})
		if err == nil && (class == tenancy.TenantUser) != (c.subject.Global == nil) {
			t.Errorf("%s acts as %+v, of class %d", c.subject, got, class)
		}
	}
}

func TestWithoutAnAuthorItActsAsAnOwner(t *testing.T) {
	owner := func(kind v1beta2.OwnerKind, name string, route tenancy.RouteKind, roles ...string) tenancy.Owner {
		return tenancy.Owner{Owner: v1beta2.Owner{Subject: v1beta2.Subject{Kind: kind, Name: name}, ClusterRoles: roles}, Routes: []tenancy.Route{{Kind: route}}}
	}
	administrator, viewers := owner("Group", "platform", tenancy.Administering, "admin"), owner("Group", "viewers", tenancy.Listed, "view")
	for want, owners := range map[string][]tenancy.Owner{
		"":                         {administrator},
		"ann system:authenticated": {administrator, viewers, owner("User", "ann", tenancy.Listed, "admin")},
		"system:tenure:owner viewers system:authenticated":                                               {viewers},
		"system:serviceaccount:a:s system:serviceaccounts system:serviceaccounts:a system:authenticated": {owner("ServiceAccount", "system:serviceaccount:a:s", tenancy.Joined, "edit")},
	} {
		got, err := replication.Of(authored(replication.ByOwners, "")).Identity(v1beta2.ImpersonationConfiguration{}, owners)
		spelled := strings.TrimSuffix(strings.Join(append([]string{got.Username}, got.Groups...), " "), " "+tenancy.TenantReplications)
		if spelled != want || (err != nil) != (want == "") {
			t.Errorf("got %q and %v, want %q", spelled, err, want)
		}
	}
}

func TestAuthorship(t *testing.T) {
	const changed, paused, resynced, byOwners = `settings: {adopt: true}`, `cordoned: true`, `resyncPeriod: 5s`, replication.ByOwners
	const tenant, clusterAdmin, administrator = 0, 1, 2
	for name, c := range map[string]struct {
		old, updated *v1beta2.TenantResource
		writer       int
		want         string
	}{
		"a creator cannot choose":              {nil, authored(byAnn, ""), tenant, byBob},
		"a change of the items":                {authored(byAnn, ""), authored(byAnn, changed), tenant, byBob},
		"a change of the period":               {authored(byAnn, ""), authored(byAnn, resynced), tenant, byAnn},
		"removing the record":                  {authored(byAnn, ""), authored("", ""), tenant, byAnn},
		"adding a record":                      {authored("", ""), authored(byAnn, ""), tenant, ""},
		"a pause":                              {authored(byAnn, ""), authored(byAnn, paused), tenant, byAnn},
		"resuming a stored one":                {authored("", paused), authored("", ""), tenant, ""},
		"new items in a stored one":            {authored("", ""), authored("", changed), tenant, byBob},
		"a cluster admin creates":              {nil, authored("", ""), clusterAdmin, byBob},
		"a cluster admin restores one":         {nil, authored(byAnn, ""), clusterAdmin, byAnn},
		"a cluster admin sets the period":      {authored(byAnn, ""), authored(byAnn, resynced), clusterAdmin, byAnn},
		"a cluster admin edits items":          {authored(byAnn, ""), authored(byAnn, changed), clusterAdmin, byAnn},
		"a cluster admin edits a stored one":   {authored("", ""), authored("", changed), clusterAdmin, byOwners},
		"an administrator creates":             {nil, authored("", ""), administrator, byOwners},
		"an administrator edits":               {authored(byAnn, ""), authored("", changed), administrator, byAnn},
		"an administrator restores one":        {nil, authored(byAnn, ""), administrator, byAnn},
		"an administrator pauses a stored one": {authored("", ""), authored("", paused), administrator, ""},
		"an administrator edits a stored one":  {authored("", ""), authored("", changed), administrator, byOwners},
	} {
		got, err := replication.AuthorshipOf(c.old, c.updated, replication.Writer{
			UserInfo:      authenticationv1.UserInfo{Username: "bob", Groups: []string{tenancy.GlobalReplications}},
			Administrator: c.writer == administrator, ClusterAdmin: func() bool { return c.writer == clusterAdmin },
		})
		if err != nil || ptr.Deref(got.Record, "") != c.want || got.Taken != (c.want == byBob) || !got.RecordedIn(authored(c.want, "")) || got.RecordedIn(authored("x", "")) {
			t.Errorf("%s: got %q and %v", name, ptr.Deref(got.Record, ""), err)
		}
	}
}

func TestProtectedWrite(t *testing.T) {
	made := item("", true)
	failed := made
	failed.Status.Status = metav1.ConditionFalse
	failing, yes := []replication.Replication{tracking(local(""), failed)}, func() bool { return true }
	collector := tenancy.Caller{Name: tenancy.GarbageCollector, Groups: []string{tenancy.KubeSystemAccounts}}
	byLocal, byGlobal := tracking(local(""), made), tracking(global(""), made)
	byLocal.Status.ServiceAccount = &v1beta2.AccountReference{Namespace: "a", Name: "s"}
	one, both := []replication.Replication{byLocal}, []replication.Replication{byLocal, byGlobal}
	account, scheduler := tenancy.Caller{Name: "system:serviceaccount:a:s"}, tenancy.Caller{Name: "system:kube-scheduler"}
	forTenant, forAll := tenancy.Caller{Groups: []string{tenancy.TenantReplications}}, tenancy.Caller{Groups: []string{tenancy.GlobalReplications}}
	for name, c := range map[string]struct {
		write    replication.ProtectedWrite
		trackers []replication.Replication
		refusal  string
	}{
		"a stranger":                      {replication.ProtectedWrite{}, one, "TenantResource a/local"},
		"untracked":                       {},
		"adopted":                         {trackers: []replication.Replication{tracking(local(""), item("", false))}},
		"its account":                     {replication.ProtectedWrite{Caller: account}, one, ""},
		"its account, outranked":          {replication.ProtectedWrite{Caller: account}, both, "GlobalTenantResource global"},
		"a tenant's pass":                 {replication.ProtectedWrite{Caller: forTenant}, one, ""},
		"a tenant's pass, outranked":      {replication.ProtectedWrite{Caller: forTenant}, both, "global"},
		"a global pass":                   {replication.ProtectedWrite{Caller: forAll}, both, ""},
		"finalizers":                      {replication.ProtectedWrite{FinalizerOnly: true}, both, ""},
		"a delete, terminating":           {replication.ProtectedWrite{Delete: true, Deleting: true}, both, ""},
		"an update, terminating":          {replication.ProtectedWrite{Deleting: true}, one, "local"},
		"Kubernetes updates it":           {replication.ProtectedWrite{Caller: scheduler}, one, ""},
		"Kubernetes adopts it":            {replication.ProtectedWrite{Caller: scheduler, Adopts: true}, one, "local"},
		"Kubernetes deletes it":           {replication.ProtectedWrite{Caller: scheduler, Delete: true}, one, ""},
		"the garbage collector does":      {replication.ProtectedWrite{Caller: collector, Delete: true, Exempt: yes}, failing, "local"},
		"an administrator, a sound copy":  {replication.ProtectedWrite{Delete: true, Exempt: yes}, one, "local"},
		"an administrator, a failing one": {replication.ProtectedWrite{Delete: true, Exempt: yes}, failing, ""},
		"an owner, a failing one":         {replication.ProtectedWrite{Delete: true, Exempt: func() bool { return false }}, failing, "local"},
	} {
		if c.write.Object.Name == "" {
			c.write.Object = replication.KeyOf(made)
		}
		if err := c.write.Validate(c.trackers); !says(err, c.refusal) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBlocked(t *testing.T) {
	peer := func(name, dependency string, generation int64) replication.Replication {
		r := local(`dependsOn: [{name: ` + dependency + `}]`)
		r.Name, r.Generation, r.Status.Conditions = name, generation, []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
		return r
	}
	peers := []replication.Replication{peer("ready", "ready", 0), peer("outdated", "none", 1), peer("loop", "local", 0)}
	for dependency, want := range map[string]string{"ready": "", "outdated": "not Ready", "none": "does not exist", "loop": "cycle: local -> loop -> local"} {
		err := peer("local", dependency, 0).Blocked(func(name string) (replication.Replication, bool) {
			i := slices.IndexFunc(peers, func(r replication.Replication) bool { return r.Name == name })
			return peers[max(i, 0)], i >= 0
		})
		if !says(err, want) {
			t.Errorf("%s: got %v", dependency, err)
		}
	}
}
