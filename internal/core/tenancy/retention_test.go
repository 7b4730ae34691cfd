package tenancy_test

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

const uidKey = v1beta2.TenantUIDAnnotation

// The Tenant coal is absent.
var keptInOil, keptInGas, keptForCoal = retained("web", "oil"), retained("web", "gas"), retained("web", "coal")

func annotated(meta *metav1.ObjectMeta, uid string) *metav1.ObjectMeta {
	meta = meta.DeepCopy()
	metav1.SetMetaDataAnnotation(meta, uidKey, uid)
	return meta
}

func retained(name, tenant string) *metav1.ObjectMeta {
	return annotated(namespace(name, tenant), tenant)
}

func retainingModel(edits ...edit) *tenancy.Model {
	model := usualModel(edits...)
	model.RetainNamespaces()
	for _, name := range model.TenantNames() {
		object := model.Tenant(name).Object()
		model.RemoveTenant(object)
		model.SetTenant(object)
	}
	return model
}

func expectMarks(t failer, what string, want, got *metav1.ObjectMeta) {
	t.Helper()
	expectEqual(t, what+": label", want.Labels[v1beta2.TenantLabel], got.Labels[v1beta2.TenantLabel])
	expectEqual(t, what+": annotation", want.Annotations[uidKey], got.Annotations[uidKey])
	expectEqual(t, what+": references", want.OwnerReferences, got.OwnerReferences)
}

func TestMembershipIsReadInBothForms(t *testing.T) {
	for name, c := range map[string]struct {
		namespace *metav1.ObjectMeta
		tenant    string
	}{
		"a reference":                      {inOil, "oil"},
		"the label and the annotation":     {keptInOil, "oil"},
		"the label alone":                  {namespace("web", "oil"), ""},
		"the annotation alone":             {annotated(plain, "oil"), ""},
		"an annotation beside a reference": {annotated(disputed, "gas"), "oil"},
		"beside two references":            {annotated(namespace("web", "oil", "oil", "gas"), "oil"), ""},
		"both planted on kube-system":      {retained("kube-system", "oil"), ""},
		"default, by a reference":          {memberOf("default", "oil"), "oil"},
	} {
		expectEqual(t, name, tenancy.Reference{Name: c.tenant, UID: types.UID(c.tenant)}, tenancy.ReferenceOf(c.namespace))
	}
}

func managingTheAnnotation(t *testing.T) map[string]edit {
	t.Helper()
	theirs := v1beta2.Metadata{Annotations: entries(uidKey + "=gas")}
	onNamespaces := func(action, keys string) edit {
		return withRules(t, `[{enforce: {action: `+action+`, metadata: [{kinds: [Namespace], `+keys+`}]}}]`)
	}
	return map[string]edit{
		"no options":             nil,
		"managedMetadataOnly":    options(v1beta2.NamespaceOptions{ManagedMetadataOnly: true}),
		"additionalMetadata":     options(v1beta2.NamespaceOptions{AdditionalMetadata: &theirs}),
		"every key forbidden":    options(v1beta2.NamespaceOptions{ForbiddenAnnotations: &v1beta2.DenyList{DeniedRegex: ".*"}}),
		"a rule that sets it":    onNamespaces("allow", `annotations: {`+uidKey+`: {managed: gas}}`),
		"a rule on the label":    onNamespaces("allow", `labels: {`+v1beta2.TenantLabel+`: {managed: gas}}`),
		"a rule that denies all": onNamespaces("deny", `annotations: {"*": {values: [{exact: [oil]}]}}`),
	}
}

func TestNoMetadataRuleSetsOrStripsTheAnnotation(t *testing.T) {
	for name, edit := range managingTheAnnotation(t) {
		for model, want := range map[*tenancy.Model]*metav1.ObjectMeta{usualModel(edit): inOil, retainingModel(edit): keptInOil} {
			created, verdict := create(model, alice, annotated(plain, "gas"))
			expectVerdict(t, name+", on create", "", verdict)
			expectMarks(t, name+", on create", want, created)

			updated, verdict := update(model, alice, "", created, labelled(created, "a=1"))
			expectVerdict(t, name+", on update", "", verdict)
			expectMarks(t, name+", on update", want, updated)

			recorded := &v1beta2.Metadata{Annotations: entries(uidKey + "=gas")}
			model.Tenant("oil").ApplyMetadata(updated, recorded)
			tenancy.RemoveMetadata(updated, recorded)
			expectMarks(t, name+", once recorded", want, updated)
		}
	}
}

func TestCreatingWithTheAnnotation(t *testing.T) {
	model := retainingModel()
	for name, c := range map[string]struct {
		caller      tenancy.Caller
		asked, want *metav1.ObjectMeta
		refusal     string
	}{
		"an outsider, with both":         {caller: outsider, asked: keptInOil, refusal: "may not update all Tenants"},
		"an outsider, with it alone":     {caller: outsider, asked: annotated(plain, "oil"), refusal: "may not update all Tenants"},
		"an outsider, with no Tenant":    {caller: outsider, asked: keptForCoal, refusal: "may not update all Tenants"},
		"an outsider, with neither":      {caller: outsider, asked: plain, want: plain},
		"an owner, for another Tenant":   {caller: alice, asked: keptInGas, refusal: "owns no Tenant named"},
		"an owner, with no Tenant":       {caller: alice, asked: keptForCoal, refusal: "owns no Tenant named"},
		"an owner, with a reference":     {caller: alice, asked: inOil, want: keptInOil},
		"an administrator, an old UID":   {caller: admin, asked: annotated(keptInOil, "oil/old"), want: keptInOil},
		"an administrator, no label":     {caller: admin, asked: annotated(plain, "oil"), refusal: "is required"},
		"an administrator, in a default": {caller: admin, asked: namespace("default", "oil"), want: memberOf("default", "oil")},
	} {
		result, verdict := create(model, c.caller, c.asked)
		expectVerdict(t, name, c.refusal, verdict)
		if c.refusal == "" {
			expectMarks(t, name, c.want, result)
		}
	}
	expectVerdict(t, "assigned by a replica without the flag", "", model.ValidateNamespaceCreate(alice, inOil))
	expectVerdict(t, "assigned by a replica with the flag", "", usualModel().ValidateNamespaceCreate(alice, keptInOil))
	expectVerdict(t, "a wrong UID", "could not be set", model.ValidateNamespaceCreate(alice, annotated(keptInOil, "gas")))
}

func TestUpdatingARetainedNamespace(t *testing.T) {
	const onlyAdministrators, frozen = "only an administrator", "cannot change while"
	labelOnly, planted, system := namespace("web", "oil"), annotated(inOil, "gas"), namespace("kube-system", "oil")
	for name, c := range map[string]struct {
		caller           tenancy.Caller
		subresource      string
		old, asked, want *metav1.ObjectMeta
		refusal          string
	}{
		"an owner drops the annotation":  {caller: alice, old: keptInOil, asked: labelOnly, want: keptInOil},
		"an owner drops the label":       {caller: alice, old: keptInOil, asked: annotated(plain, "oil"), want: keptInOil},
		"an owner changes the UID":       {caller: alice, old: keptInOil, asked: annotated(keptInOil, "gas"), want: keptInOil},
		"an owner adds a reference":      {caller: alice, old: keptInOil, asked: annotated(inOil, "oil"), want: keptInOil},
		"an owner plants one":            {caller: alice, old: inOil, asked: planted, want: inOil},
		"an owner uses what was planted": {caller: alice, old: planted, asked: keptInGas, refusal: onlyAdministrators},
		"an owner drops both":            {caller: alice, old: keptInOil, asked: plain, refusal: onlyAdministrators},
		"an owner of both moves":         {caller: bob, old: keptInGas, asked: retained("web", "gas-north"), refusal: onlyAdministrators},
		"a user takes a plain one":       {caller: alice, old: plain, asked: keptInOil, refusal: "is in no Tenant that"},
		"a user, the Tenant absent":      {caller: alice, old: keptForCoal, asked: keptInOil, refusal: "is in no Tenant that"},
		"an outsider edits":              {caller: outsider, old: keptInOil, asked: labelled(keptInOil, "a=1"), want: keptInOil},
		"an outsider drops it":           {caller: outsider, old: keptInOil, asked: labelOnly, refusal: onlyAdministrators},
		"an outsider sets it":            {caller: outsider, old: plain, asked: annotated(plain, "oil"), refusal: onlyAdministrators},
		"status, by an owner":            {caller: alice, subresource: "status", old: keptInOil, asked: keptInOil, want: keptInOil},
		"status, dropping it":            {caller: alice, subresource: "status", old: keptInOil, asked: labelOnly, refusal: onlyAdministrators},
		"status, leaving it alone": {
			caller: admin, subresource: "status", old: keptInOil, asked: annotated(plain, "oil"), refusal: "needs the label",
		},
		"finalize, by an owner":    {caller: alice, subresource: "finalize", old: keptInOil, asked: keptInOil, want: keptInOil},
		"finalize, dropping it":    {caller: admin, subresource: "finalize", old: keptInOil, asked: labelOnly, refusal: frozen},
		"terminating, by an owner": {caller: alice, old: terminating(keptInOil), asked: keptInOil, want: keptInOil},
		"terminating, dropping it": {caller: alice, old: terminating(keptInOil), asked: labelOnly, refusal: frozen},

		"an administrator adds":               {caller: admin, old: plain, asked: labelOnly, want: keptInOil},
		"an administrator adds, past a plant": {caller: admin, old: annotated(plain, "gas"), asked: annotated(labelOnly, "gas"), want: keptInOil},
		"an administrator converts nothing":   {caller: admin, old: inOil, asked: labelled(inOil, "a=1"), want: inOil},
		"an administrator drops the label":    {caller: admin, old: keptInOil, asked: annotated(plain, "oil"), want: plain},
		"an administrator drops the UID":      {caller: admin, old: keptInOil, asked: labelOnly, want: keptInOil},
		"an administrator moves":              {caller: admin, old: keptInOil, asked: namespace("web", "gas"), want: keptInGas},
		"an administrator changes the label":  {caller: admin, old: keptInOil, asked: annotated(keptInGas, "oil"), want: keptInGas},
		"an administrator names a wrong UID": {
			caller: admin, old: keptInOil, asked: annotated(keptInGas, "coal"), refusal: "leave the annotation out",
		},
		"an administrator releases":    {caller: admin, old: keptInOil, asked: plain, want: plain},
		"a release, past a plant":      {caller: admin, old: planted, asked: annotated(plain, "gas"), want: plain},
		"absent, edited":               {caller: admin, old: keptForCoal, asked: labelled(keptForCoal, "a=1"), want: keptForCoal},
		"absent, half released":        {caller: admin, old: keptForCoal, asked: namespace("web", "coal"), want: keptForCoal},
		"absent, released":             {caller: admin, old: keptForCoal, asked: plain, want: plain},
		"absent, moved":                {caller: admin, old: keptForCoal, asked: labelOnly, want: keptInOil},
		"a stray label on kube-system": {caller: admin, old: system, asked: labelled(system, "a=1"), refusal: "remove them all"},
		"that label removed":           {caller: admin, old: system, asked: namespace("kube-system", ""), want: plain},
	} {
		result, verdict := update(retainingModel(), c.caller, c.subresource, c.old, c.asked)
		expectVerdict(t, name, c.refusal, verdict)
		if c.refusal == "" {
			expectMarks(t, name, c.want, result)
		}
	}
}

func TestOnlyAnAdministratorChangesTheAnnotation(t *testing.T) {
	draw := func(t *rapid.T, what string) *metav1.ObjectMeta {
		if uid := oneOf(t, "uid", "oil", "gas", "oil/old", ""); uid != "" {
			return annotated(anyMarks.Draw(t, what), uid)
		}
		return anyMarks.Draw(t, what)
	}
	models := []*tenancy.Model{usualModel(), retainingModel()}
	rapid.Check(t, func(t *rapid.T) {
		old, asked, model := draw(t, "old"), draw(t, "asked"), models[rapid.IntRange(0, 1).Draw(t, "model")]
		for _, caller := range []tenancy.Caller{alice, bob, carol, robot, outsider} {
			for _, subresource := range []string{"", "status", "finalize"} {
				if result, verdict := update(model, caller, subresource, old, asked); verdict.Allowed() {
					expectMarks(t, caller.Name, old, result)
				}
			}
		}
	})
}

func TestWhatGoesWithATenant(t *testing.T) {
	for name, c := range map[string]struct {
		model          *tenancy.Model
		stored, tied   *metav1.ObjectMeta
		ends, outlasts bool
	}{
		"by default":           {usualModel(deleteOil), annotated(inOil, "gas"), inOil, true, true},
		"not yet switched off": {usualModel(deleteOil), keptInOil, inOil, false, false},
		"not yet switched on":  {retainingModel(deleteOil), annotated(inOil, "gas"), keptInOil, false, true},
		"retained":             {retainingModel(deleteOil), keptInOil, keptInOil, false, false},
		"default, retained":    {retainingModel(deleteOil), memberOf("default", "oil"), inOil, false, false},
	} {
		oil, result := c.model.Tenant("oil"), c.stored.DeepCopy()
		oil.SetMembership(result)
		expectMarks(t, name, c.tied, result)
		expectEqual(t, name+": ends and outlasts", [2]bool{c.ends, c.outlasts}, [2]bool{oil.Deletes(c.stored), oil.WaitsFor(c.stored)})
	}
}

func TestAGeneratedObjectNamesItsTenantOnlyUnderTheManagedLabel(t *testing.T) {
	for model, references := range map[*tenancy.Model]int{usualModel(): 1, retainingModel(): 0} {
		oil := model.Tenant("oil")
		bindings := model.RoleBindings(oil)
		expectEqual(t, "bindings", 3, len(bindings))
		for binding := range maps.Values(bindings) {
			expectEqual(t, "references", references, len(binding.OwnerReferences))
			expectEqual(t, "generator", oil.Reference(), tenancy.GeneratorOf(binding))
		}
	}
	expectEqual(t, "an owner's own", tenancy.Reference{},
		tenancy.GeneratorOf(annotated(labelled(plain, v1beta2.TenantObjectLabel+"=oil"), "oil")))
}

func TestWritesWhileTheTenantIsAbsent(t *testing.T) {
	const frozen = "is retained for the Tenant"
	model, object := usualModel(), &metav1.ObjectMeta{}
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *keptForCoal})
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *terminating(retained("ending", "coal"))})
	model.SetNamespace(&corev1.Namespace{ObjectMeta: *retained("oil-b", "oil")})
	restored := labelled(namespace("binding", "", "coal"), v1beta2.ManagedByLabel+"="+v1beta2.ManagedByController)

	type write = tenancy.Write
	for name, c := range map[string]struct {
		write   write
		refusal string
	}{
		"a user creates":            {write{Caller: alice, Namespace: "web", New: object}, frozen},
		"a user deletes":            {write{Caller: alice, Namespace: "web", Old: object}, frozen},
		"a user scales":             {write{Caller: alice, Namespace: "web", Subresource: "scale", Old: object, New: object}, frozen},
		"an account inside deletes": {write{Caller: account("web", "robot"), Namespace: "web", Old: object}, frozen},
		"an Event": {
			write{Caller: alice, Namespace: "web", Resource: schema.GroupResource{Resource: "events"}, New: object}, "",
		},
		"an outsider creates":       {write{Caller: outsider, Namespace: "web", New: object}, frozen},
		"an outsider deletes":       {write{Caller: outsider, Namespace: "web", Old: object}, ""},
		"an outsider evicts":        {write{Caller: outsider, Namespace: "web", Subresource: "eviction", New: object}, ""},
		"an outsider lets go":       {write{Caller: outsider, Namespace: "web", Old: terminating(object), New: terminating(object)}, ""},
		"a controller creates":      {write{Caller: account("kube-system", "replicaset-controller"), Namespace: "web", New: object}, ""},
		"an administrator creates":  {write{Caller: admin, Namespace: "web", New: object}, ""},
		"a user lets go at the end": {write{Caller: alice, Namespace: "ending", Old: terminating(object), New: terminating(object)}, ""},
		"a user edits at the end":   {write{Caller: alice, Namespace: "ending", Old: object, New: object}, frozen},
		"the Tenant is there":       {write{Caller: alice, Namespace: "oil-b", New: object}, ""},
		"collecting a restored one": {
			write{Caller: tenancy.Caller{Name: tenancy.ControllerManager}, Namespace: "web", Old: restored}, "reserves this object",
		},
		"collecting it at the end": {write{Caller: tenancy.Caller{Name: tenancy.ControllerManager}, Namespace: "ending", Old: restored}, ""},
	} {
		expectVerdict(t, name, c.refusal, model.ValidateWrite(c.write))
	}
	expectVerdict(t, "a user deletes the namespace", frozen, model.ValidateNamespaceDelete(alice, keptForCoal))
	expectVerdict(t, "an outsider deletes the namespace", "", model.ValidateNamespaceDelete(outsider, keptForCoal))
	expectVerdict(t, "a user deletes a member", "", model.ValidateNamespaceDelete(alice, keptInOil))
}

func TestTheCordonOfARetainedNamespaceLeavesAnotherAlone(t *testing.T) {
	for before, want := range map[string][2]string{"false": {v1beta2.CordonedWhileRetained, ""}, "true": {"true", "true"}} {
		result := labelled(keptInOil, v1beta2.CordonedLabel+"="+before)
		tenancy.Freeze(result, time.Now())
		absent := result.Labels[v1beta2.CordonedLabel]
		usualModel().Tenant("oil").ApplyMetadata(result, nil)
		expectEqual(t, before, want, [2]string{absent, result.Labels[v1beta2.CordonedLabel]})
	}
}

func TestANamespaceFromGitWaitsForItsTenantWithoutAWarning(t *testing.T) {
	model, result := usualModel(), &corev1.Namespace{ObjectMeta: *namespace("web", "coal")}
	expectEqual(t, "held", true, model.RetainRestored(admin, result, time.Now()) && tenancy.IsCordoned(&result.ObjectMeta))
	verdict := model.ValidateNamespaceCreate(admin, &result.ObjectMeta)
	expectVerdict(t, "created", "", verdict)
	expectEqual(t, "warnings", 0, len(verdict.Warnings))
}

func TestRestoringANamespaceAheadOfItsTenant(t *testing.T) {
	copied := corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}}
	for name, c := range map[string]struct {
		caller      tenancy.Caller
		asked, want *metav1.ObjectMeta
		spec        corev1.NamespaceSpec
	}{
		"with a reference":      {caller: admin, asked: memberOf("web", "coal"), want: keptForCoal},
		"with the annotation":   {caller: admin, asked: keptForCoal, want: keptForCoal},
		"with the label alone":  {caller: admin, asked: namespace("web", "coal"), spec: copied, want: annotated(keptForCoal, "unknown")},
		"with marks in dispute": {caller: admin, asked: namespace("web", "coal", "oil")},
		"a plain one":           {caller: admin, asked: plain, spec: copied},
		"after its Tenant":      {caller: admin, asked: inOil},
		"by an outsider":        {caller: outsider, asked: keptForCoal},
		"by a user":             {caller: alice, asked: keptForCoal},
	} {
		model, result := usualModel(), &corev1.Namespace{ObjectMeta: *c.asked.DeepCopy(), Spec: c.spec}
		expectEqual(t, name+": held", c.want != nil, model.RetainRestored(c.caller, result, time.Now()))
		if c.want != nil {
			verdict := model.ValidateNamespaceCreate(c.caller, &result.ObjectMeta)
			expectVerdict(t, name, "", verdict)
			expectEqual(t, name+": warnings", 1, len(verdict.Warnings))
			expectMarks(t, name, c.want, &result.ObjectMeta)
		}
	}
}

func TestWhichNamespacesRejoin(t *testing.T) {
	const nameKey, labelKey = `"f:kubernetes.io/metadata.name":{}`, `"f:capsule.clastix.io/tenant":{}`
	entry := func(second int64, keys string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{
			Time: &metav1.Time{Time: time.Unix(second, 0)}, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{` + keys + `}}}`),
		}
	}
	written := func(meta *metav1.ObjectMeta, entries ...metav1.ManagedFieldsEntry) *metav1.ObjectMeta {
		meta = meta.DeepCopy()
		meta.CreationTimestamp, meta.ManagedFields = metav1.Unix(10, 0), entries
		return meta
	}
	born := func(name string) *metav1.ObjectMeta {
		return written(namespace(name, "oil"), entry(10, nameKey+","+labelKey))
	}
	web := namespace("web", "oil")
	model := usualModel(func(d declarations) { d.config.ProtectedNamespaceRegex = "^infra$" })
	for name, c := range map[string]struct {
		namespace                    *metav1.ObjectMeta
		hasGeneratedObjects, rejoins bool
	}{
		"an old reference":            {namespace("web", "oil", "oil/old"), false, true},
		"another Tenant's reference":  {namespace("web", "oil", "coal"), true, false},
		"with generated objects":      {web, true, true},
		"created with the label":      {born("web"), false, true},
		"applied with the label":      {written(web, entry(10, labelKey)), false, true},
		"labelled later":              {written(web, entry(11, nameKey+","+labelKey)), false, false},
		"labelled at once by another": {written(web, entry(10, nameKey), entry(10, labelKey)), false, false},
		"with no record":              {web, false, false},
		"an annotation proves none":   {annotated(web, "oil/old"), false, false},
		"kube-system":                 {born("kube-system"), true, false},
		"another of Kubernetes'":      {born("kube-flannel"), false, false},
		"the manager's":               {born("tenure-system"), false, false},
		"a protected name":            {born("infra"), false, false},
		"terminating":                 {terminating(born("web")), true, false},
	} {
		expectEqual(t, name, c.rejoins, model.MayRejoin(c.namespace, c.hasGeneratedObjects))
	}
}

func TestAccessEndsTenMinutesAfterTheFirstFreeze(t *testing.T) {
	result, start := keptForCoal.DeepCopy(), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	_, frozen := tenancy.AccessEnds(result)
	expectEqual(t, "before", false, frozen)
	tenancy.Freeze(result, start)
	tenancy.Freeze(result, start.Add(time.Hour))
	end, frozen := tenancy.AccessEnds(result)
	expectEqual(t, "after", true, frozen && end.Equal(start.Add(10*time.Minute)))

	model := retainingModel()
	model.Maintain(model.Tenant("oil"), result, nil)
	_, frozen = tenancy.AccessEnds(result)
	expectEqual(t, "rejoined", false, frozen)
}
