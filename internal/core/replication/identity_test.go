package replication_test

import (
	"slices"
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
		{subject: local(""), want: tenancy.Replicator},
		{global(`serviceAccount: {namespace: m, name: s}`), defaults, "system:serviceaccount:m:s"},
		{global(""), defaults, "system:serviceaccount:n:g"},
		{subject: global(""), want: tenancy.Replicator},
	} {
		got, err := c.subject.Identity(c.config)
		if got.Username != c.want || (err != nil) != (c.want == "") {
			t.Errorf("got %+v and %v, want %q", got, err, c.want)
		}
		class := tenancy.NewModel("manager").Classify(tenancy.Caller{Name: got.Username, Groups: got.Groups})
		if err == nil && (class == tenancy.TenantUser) != (c.subject.Global == nil) {
			t.Errorf("%s acts as %+v, of class %d", c.subject, got, class)
		}
	}
}

func TestAuthorship(t *testing.T) {
	const changed, paused = `settings: {adopt: true}`, `cordoned: true`
	for name, c := range map[string]struct {
		old, updated *v1beta2.TenantResource
		class        tenancy.Class
		want         string
	}{
		"a creator cannot choose":       {nil, authored(byAnn, ""), tenancy.TenantUser, byBob},
		"an outsider is recorded":       {nil, authored("", ""), tenancy.Outsider, byBob},
		"a change of spec":              {authored(byAnn, ""), authored(byAnn, changed), tenancy.TenantUser, byBob},
		"removing the record":           {authored(byAnn, ""), authored("", ""), tenancy.TenantUser, byAnn},
		"adding a record":               {authored("", ""), authored(byAnn, ""), tenancy.TenantUser, ""},
		"a pause":                       {authored(byAnn, ""), authored(byAnn, paused), tenancy.Outsider, byAnn},
		"resuming one without author":   {authored("", paused), authored("", ""), tenancy.TenantUser, byBob},
		"an administrator creates":      {nil, authored("", ""), tenancy.Administrator, ""},
		"an administrator edits":        {authored(byAnn, ""), authored("", changed), tenancy.Administrator, byAnn},
		"an administrator restores one": {nil, authored(byAnn, ""), tenancy.Administrator, byAnn},
	} {
		got, err := replication.AuthorshipOf(c.old, c.updated, authenticationv1.UserInfo{Username: "bob", Groups: []string{tenancy.GlobalReplications}}, c.class)
		if err != nil || ptr.Deref(got.Record, "") != c.want || got.Taken != (c.want == byBob) || !got.RecordedIn(authored(c.want, "")) || got.RecordedIn(authored("x", "")) {
			t.Errorf("%s: got %q and %v", name, ptr.Deref(got.Record, ""), err)
		}
	}
}

func TestProtectedWrite(t *testing.T) {
	made := item("", true)
	claim := made
	claim.Kind = "PersistentVolumeClaim"
	byLocal, byGlobal := tracking(local(""), made, claim), tracking(global(""), made)
	byLocal.Status.ServiceAccount = &v1beta2.AccountReference{Namespace: "a", Name: "s"}
	one, both := []replication.Replication{byLocal}, []replication.Replication{byLocal, byGlobal}
	account, scheduler := tenancy.Caller{Name: "system:serviceaccount:a:s"}, tenancy.Caller{Name: "system:kube-scheduler"}
	forTenant, forAll := tenancy.Caller{Groups: []string{tenancy.TenantReplications}}, tenancy.Caller{Groups: []string{tenancy.GlobalReplications}}
	for name, c := range map[string]struct {
		write    replication.ProtectedWrite
		trackers []replication.Replication
		refusal  string
	}{
		"a stranger":                  {replication.ProtectedWrite{}, one, "TenantResource a/local"},
		"untracked":                   {},
		"adopted":                     {trackers: []replication.Replication{tracking(local(""), item("", false))}},
		"its account":                 {replication.ProtectedWrite{Caller: account}, one, ""},
		"its account, outranked":      {replication.ProtectedWrite{Caller: account}, both, "GlobalTenantResource global"},
		"a tenant's pass":             {replication.ProtectedWrite{Caller: forTenant}, one, ""},
		"a tenant's pass, outranked":  {replication.ProtectedWrite{Caller: forTenant}, both, "global"},
		"a global pass":               {replication.ProtectedWrite{Caller: forAll}, both, ""},
		"finalizers":                  {replication.ProtectedWrite{FinalizerOnly: true}, both, ""},
		"a delete, terminating":       {replication.ProtectedWrite{Delete: true, Deleting: true}, both, ""},
		"an update, terminating":      {replication.ProtectedWrite{Deleting: true}, one, "local"},
		"the scheduler, a claim":      {replication.ProtectedWrite{Caller: scheduler, Object: replication.KeyOf(claim)}, one, ""},
		"the scheduler, another kind": {replication.ProtectedWrite{Caller: scheduler}, one, "local"},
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
