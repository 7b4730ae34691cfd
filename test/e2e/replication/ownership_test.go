package replication

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/core/replication"
	"github.com/tenure-project/tenure/test/harness"
)

func TestReorderingAndSharingDeleteNothing(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	object := m.createLocal(t, `resources: [{rawItems: [`+rawMap("a", `v: "1", old: x`)+`, `+rawMap("b", `v: "1"`)+`]}]`)
	awaitReady(t, object)
	before := awaitData(t, m.away, "a", pairs{"v": "1", "old": "x"})

	setEntries(t, m.Owner, object, `[{rawItems: [`+rawMap("b", `v: "1"`)+`]}, {rawItems: [`+rawMap("a", `v: "2"`)+`]}]`)
	awaitReady(t, object)
	harness.Must(t, harness.Equal(object.Status.Size, 4))
	sharer := m.createLocal(t, `resources: [{rawItems: [`+rawMap("a", `extra: z`)+`]}]`)
	awaitReady(t, sharer)
	awaitData(t, m.away, "a", pairs{"v": "2", "extra": "z"})

	remove(t, object)
	harness.Must(t, cluster.Gone(t, configMap(m.away, "b")))
	after := awaitData(t, m.away, "a", pairs{"extra": "z"})
	harness.Must(t, harness.Equal(after.UID, before.UID))
	harness.Must(t, harness.Denied(m.Owner.Delete(t.Context(), after), sharer.Name))
	remove(t, sharer)
	harness.Must(t, cluster.Gone(t, after))
}

func TestAdoption(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	foreign := createMap(t, m.Owner, m.away, "mine", nil, pairs{"own": "1", "both": "1"})
	object := m.createLocal(t, `resources: [{rawItems: [`+rawMap("mine", `both: "2"`)+`]}]`)
	awaitFailure(t, object, "1 item(s)", m.away+"/mine", "adopt")
	awaitData(t, m.home, "mine", pairs{"both": "2"})

	harness.Must(t, m.Owner.Edit(t, object, func() { object.Spec.Settings.Adopt = true }))
	awaitFailure(t, object, "conflict")
	harness.Must(t, harness.Equal(awaitData(t, m.away, "mine", foreign.Data).ResourceVersion, foreign.ResourceVersion))
	harness.Must(t, m.Owner.Edit(t, object, func() { object.Spec.Settings.Force = true }))
	awaitReady(t, object)
	harness.Must(t, harness.Equal(awaitData(t, m.away, "mine", pairs{"own": "1", "both": "2"}).Labels, pairs{managedBy: "replications"}))

	// An adopted object is not protected, and drift waits for the next reconcile.
	harness.Must(t, m.Owner.Edit(t, foreign, func() { foreign.Data["both"] = "3" }))
	harness.Must(t, m.Owner.Edit(t, object, func() { object.Annotations[requestedAt] = "now" }))
	awaitData(t, m.away, "mine", pairs{"own": "1", "both": "2"})
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, object))
		return harness.Equal(object.Annotations[requestedAt], "")
	})

	remove(t, object)
	harness.Must(t, harness.Equal(awaitData(t, m.away, "mine", pairs{"own": "1"}).Labels, nil))
	harness.Must(t, cluster.Gone(t, configMap(m.home, "mine")))
}

// The manager relies on this to never claim an object that appeared after it looked.
func TestAnApplyWithAVersionThatNoObjectHasOnlyCreates(t *testing.T) {
	t.Parallel()
	name := harness.UniqueName("once")
	apply := func() error {
		return cluster.ClusterAdmin.Apply(t.Context(),
			corev1apply.ConfigMap(name, "default").WithResourceVersion("1").WithData(pairs{"a": "b"}), client.FieldOwner("test"))
	}
	harness.Must(t, apply())
	if apply() == nil {
		t.Error("the apply went through on an object that exists")
	}
}

func TestWriteProtection(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	global := m.createGlobal(t, `resources: [{rawItems: [`+rawMap("kept", `v: "1"`)+`]}]`)
	awaitReady(t, global)
	kept := configMap(m.away, "kept")
	for _, user := range []*harness.User{m.Owner, cluster.Administrator} {
		harness.Must(t, harness.Denied(user.Edit(t, kept, func() { kept.Data["v"] = "2" }), global.Name))
		harness.Must(t, harness.Denied(user.Edit(t, kept, func() { kept.Labels = nil }), global.Name))
		harness.Must(t, harness.Denied(user.Delete(t.Context(), kept), global.Name))
	}
	harness.Must(t, m.Owner.Edit(t, kept, func() { kept.Finalizers = []string{"example.com/hold"} }))
	harness.Must(t, m.Owner.Edit(t, kept, func() { kept.Finalizers = nil }))

	rival := m.createLocal(t, `{settings: {adopt: true, force: true}, resources: [{rawItems: [`+rawMap("kept", `v: "3"`)+`]}]}`)
	awaitFailure(t, rival, global.Name)
	remove(t, rival)
	awaitData(t, m.away, "kept", pairs{"v": "1"})

	harness.Must(t, m.Owner.Delete(t.Context(), &corev1.Namespace{ObjectMeta: harness.Named(m.away)}))
	harness.Must(t, client.IgnoreNotFound(m.Owner.Delete(t.Context(), kept)))
	harness.Eventually(t, func() error {
		harness.Must(t, cluster.Refresh(t, global))
		return harness.Equal(global.Status.Size, 1)
	})
}

func TestTakingOverWhatCapsuleMade(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	object := m.newLocal(t, `{cordoned: true, resources: [{rawItems: [`+rawMap("old", `v: "1"`)+`]}]}`)
	object.Finalizers = []string{"capsule.clastix.io/resources"}
	harness.Must(t, cluster.Administrator.Create(t.Context(), object))
	awaitReady(t, object)
	before := createMap(t, m.Owner, m.away, "old", pairs{replication.LegacyLabel: "0"}, pairs{"v": "1"})
	createMap(t, m.Owner, m.away, "stale", pairs{createdBy: "replications", managedBy: "replications"}, nil)
	patch := `{"status":{"processedItems":[{"version":"v1","kind":"ConfigMap","name":"stale",` +
		`"namespace":"` + m.away + `","tenant":"` + m.Tenant.Name +
		`","origin":"0/raw-1","status":{"type":"Ready","status":"True","created":true}}]}}`
	harness.Must(t, cluster.ClusterAdmin.Status().Patch(t.Context(), object,
		client.RawPatch("application/merge-patch+json", []byte(patch))))

	harness.Must(t, cluster.Administrator.Edit(t, object, func() { object.Spec.Cordoned = false }))
	awaitReady(t, object)
	after := awaitData(t, m.away, "old", before.Data)
	harness.Must(t, harness.Equal(after.UID, before.UID))
	harness.Must(t, harness.Equal(after.Labels, pairs{createdBy: "replications", managedBy: "replications"}))
	harness.Must(t, cluster.Gone(t, configMap(m.away, "stale")))
	harness.Must(t, harness.Equal(object.Finalizers, []string{"controller.projectcapsule.dev/finalize"}))
}

func TestResyncsWriteNothing(t *testing.T) {
	t.Parallel()
	m := newTeam(t)
	object := m.createLocal(t, `{resyncPeriod: 1s, resources: [{rawItems: [`+rawMap("idle", `a: b`)+`, `+rawMap("idle", `c: d`)+`]}]}`)
	awaitReady(t, object)
	// Every request but a read counts, whether or not it changed anything.
	count := func(reading bool) (n int) {
		for _, event := range cluster.AuditLog(t) {
			if target := event.ObjectRef; target != nil && (target.Name == "idle" || target.Name == object.Name) &&
				slices.Contains([]string{"get", "list"}, event.Verb) == reading {
				n++
			}
		}
		return n
	}
	awaitResync := func() {
		goal := count(true) + 2
		harness.Eventually(t, func() error { return harness.Equal(min(count(true), goal), goal) })
	}
	awaitResync()
	writes := count(false)
	awaitResync()
	awaitResync()
	harness.Must(t, harness.Equal(count(false), writes))
}
