package admit_test

import (
	"fmt"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var retaining = model.ManagerSettings{RetainNamespaces: true}

// recordOf spells the record of an earlier oil with that one owner.
func recordOf(user string) string {
	return fmt.Sprintf(`tenure-project.github.io/owners: '{"tenant":"oil","uid":"earlier","owners":["User:%s"]}'`, user)
}

// kept spells a retained namespace of the oil with that UID, with more annotations.
func kept(name, uid, annotations string) string {
	return fmt.Sprintf(`Namespace %s {metadata: {labels: {capsule.clastix.io/tenant: oil},
		annotations: {tenure.capsule.clastix.io/tenant-uid: %s, %s}}}`, name, uid, annotations)
}

func TestDeletingATenantSaysWhatBecomesOfItsNamespaces(t *testing.T) {
	converted, deleting, keeping := kept("oil-a", "oil", ``), tenant(`deletionPolicy: Delete`), tenant(`deletionPolicy: Retain`)
	const stays, goes = `1 namespace(s) of the Tenant "oil" will be kept`, "will be deleted with all their contents"
	const crd = `CustomResourceDefinition tenants.capsule.clastix.io {}`
	run(t, map[string]test{
		"retained":                  {settings: retaining, cluster: with(converted), user: admin, old: tenant(``), warned: stays},
		"retained by its policy":    {cluster: with(keeping, converted), user: admin, old: keeping, warned: stays},
		"deleted by its policy":     {settings: retaining, cluster: with(deleting), user: admin, old: deleting, warned: goes},
		"a new policy deletes none": {settings: retaining, cluster: with(converted), user: admin, old: deleting, warned: stays},
		"not converted yet":         {settings: retaining, user: admin, old: tenant(``), denied: "the garbage collector could still delete oil-a"},
		"without namespaces":        {settings: retaining, cluster: with(`Tenant coal {}`), user: admin, old: `Tenant coal {}`},
		"the CRD":                   {user: admin, old: crd, denied: "would delete 2 Tenant(s): gas, oil"},
		"another CRD":               {user: admin, old: `CustomResourceDefinition widgets.example.com {}`},
	})
}

func TestWhatAnEarlierTenantHadPassesOnlyToItsHeir(t *testing.T) {
	const approved = `Tenant oil {metadata: {annotations: {tenure-project.github.io/inherit: "true"}}, spec: {owners: [{kind: User, name: alice}]}}`
	const claim, notHers = `PersistentVolumeClaim oil-a/data {spec: {volumeName: disk}}`, "is not a volume of this Tenant"
	volume := func(user, claimRef string) string {
		return `PersistentVolume disk {metadata: {labels: {capsule.clastix.io/tenant: oil}, annotations: {` + recordOf(user) + `}}, spec: {` + claimRef + `}}`
	}
	const bound = `claimRef: {namespace: oil-a, name: data, uid: data}`
	held := func(user string) []string {
		return with(`Lease tenure-system/tenure-deleted-web {metadata: {annotations: {` + recordOf(user) + `}}, spec: {holderIdentity: oil}}`)
	}
	theirs, hers := kept("web", "earlier", recordOf("zoe")), kept("web", "earlier", recordOf("alice"))
	run(t, map[string]test{
		"a stranger is warned":     {cluster: with(theirs), user: admin, new: tenant(``), warned: "with no owner in common, had web"},
		"an heir is not":           {cluster: with(hers), user: admin, new: tenant(``)},
		"nor is an approved one":   {cluster: with(theirs), user: admin, new: approved},
		"the namespace is frozen":  {cluster: with(theirs), new: `ConfigMap web/c {}`, denied: "is retained for the Tenant"},
		"an edit does not move it": {cluster: with(theirs), user: admin, old: theirs, new: theirs, stored: `{metadata: {annotations: {tenure.capsule.clastix.io/tenant-uid: earlier}}}`},
		"nor does a restore":       {user: admin, new: theirs, warned: "the namespace is frozen", stored: `{metadata: {labels: {projectcapsule.dev/cordoned: retained}}}`},
		"an heir's is restored":    {settings: retaining, user: admin, new: hers, stored: `{metadata: {annotations: {tenure.capsule.clastix.io/tenant-uid: oil}}}`},
		"a stranger's volume":      {cluster: with(volume("zoe", ``)), new: claim, denied: notHers},
		"her own volume":           {cluster: with(volume("alice", ``)), new: claim},
		"an approved volume":       {cluster: with(volume("zoe", ``), approved), new: claim},
		"the binder is stopped":    {user: outsider, old: volume("zoe", ``), new: volume("zoe", bound), denied: "was an earlier Tenant's"},
		"but not for her own":      {user: outsider, old: volume("alice", ``), new: volume("alice", bound)},
		"a stranger's old name":    {cluster: held("zoe"), new: `Namespace web {}`, denied: "held back"},
		"her own old name":         {cluster: held("alice"), new: `Namespace web {}`},
		"she cannot write a record": {
			new:    `Namespace web {metadata: {annotations: {` + recordOf("zoe") + `}}}`,
			stored: `{metadata: {annotations: {tenure-project.github.io/owners: '{"tenant":"oil","uid":"oil","owners":["User:alice"]}'}}}`,
		},
	})
}

func TestTheGarbageCollectorDeletesNothingForATenantUser(t *testing.T) {
	const owner = `{apiVersion: v1, kind: Namespace, name: oil-b, uid: oil-b}`
	const owned, why = `Namespace oil-a {metadata: {labels: {capsule.clastix.io/tenant: oil}, annotations: {tenure.capsule.clastix.io/tenant-uid: oil},
		ownerReferences: [` + owner + `]}}`, "would have the garbage collector delete the namespace"
	plain, cordoned := kept("oil-a", "oil", ``), with(member("oil-a", "oil", `projectcapsule.dev/cordoned: "true"`))
	dependent := `Secret oil-a/s {metadata: {ownerReferences: [` + owner + `]}}`
	controller := authenticationv1.UserInfo{Username: "system:serviceaccount:kube-system:job-controller", Groups: []string{tenancy.KubeSystemAccounts}}
	run(t, map[string]test{
		"a namespace gets no owner":  {settings: retaining, cluster: with(plain), old: plain, new: owned, denied: why},
		"nor does a new one":         {settings: retaining, new: `Namespace web {metadata: {ownerReferences: [` + owner + `]}}`, denied: why},
		"but from an administrator":  {settings: retaining, cluster: with(plain), user: admin, old: plain, new: owned},
		"one that it has can stay":   {settings: retaining, cluster: with(owned), old: owned, new: owned},
		"under a cordon":             {cluster: cordoned, user: collector, old: dependent, denied: "the end of another one deletes nothing"},
		"without one":                {user: collector, old: dependent},
		"for an owner in the cordon": {cluster: cordoned, user: collector, old: `Pod oil-a/p {metadata: {ownerReferences: [{kind: Job, name: j}]}}`},
		"another controller":         {cluster: cordoned, user: controller, old: dependent},
	})
}

func TestAnInvalidSelectorRestrictsEverywhereAndAllowsNowhere(t *testing.T) {
	const invalid = `namespaceSelector: {matchExpressions: [{key: a, operator: Sometimes}]}, `
	rule := func(selector, action string) string {
		return `{` + selector + `enforce: {action: ` + action + `, services: {types: [NodePort]}}},`
	}
	ruling := func(rules string) []string { return with(tenant(`rules: [` + rules + `]`)) }
	const nodePort, plain = `Service oil-a/s {spec: {type: NodePort}}`, `Service oil-a/s {spec: {type: ClusterIP}}`
	quota := with(`GlobalResourceQuota q {spec: {namespaceSelectors: [{matchExpressions: [{key: a, operator: Sometimes}]}], quota: {hard: {services: 0}}}}`)
	run(t, map[string]test{
		"a deny holds":                 {cluster: ruling(rule(invalid, "deny")), new: nodePort, denied: `"NodePort" is denied`},
		"and denies no more":           {cluster: ruling(rule(invalid, "deny")), new: plain},
		"an allow lifts nothing":       {cluster: ruling(rule(``, "deny") + rule(invalid, "allow")), new: nodePort, denied: `"NodePort" is denied`},
		"as a valid one would":         {cluster: ruling(rule(``, "deny") + rule(``, "allow")), new: nodePort},
		"a quota holds in Tenants":     {cluster: quota, new: plain, denied: `GlobalResourceQuota "q"`},
		"and not in the cluster's own": {cluster: quota, user: outsider, new: `Service plain/s {spec: {type: ClusterIP}}`},
	})
}

func TestAValueIsReadWhereKubernetesTakesItFrom(t *testing.T) {
	classes := with(tenant(`storageClasses: {allowed: [fast], default: fast}`), `StorageClass fast {}`,
		`StorageClass old {metadata: {annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}}`)
	annotated := func(class string) string {
		return `PersistentVolumeClaim oil-a/c {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: ` + class + `}}}`
	}
	reserved := func(claim string) []string {
		return with(`PersistentVolume disk {spec: {claimRef: {namespace: oil-a, name: ` + claim + `}}}`)
	}
	const claim = `PersistentVolumeClaim oil-a/data {spec: {volumeName: disk}}`
	ranges := with(tenant(`rules: [{enforce: {action: allow, services: {loadBalancers: {cidrs: [10.0.0.0/8]}}}}]`))
	balancer := func(networks string) string {
		return `Service oil-a/s {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "` + networks + `"}},
			spec: {type: LoadBalancer, loadBalancerIP: 10.0.0.1}}`
	}
	run(t, map[string]test{
		"a class by annotation":      {cluster: classes, new: annotated("fast"), stored: `{spec: null}`},
		"a forbidden one":            {cluster: classes, new: annotated("old"), denied: `"old"`},
		"the cluster's beta default": {cluster: classes, new: `PersistentVolumeClaim oil-a/c {spec: {storageClassName: old}}`, stored: `{spec: {storageClassName: fast}}`},
		"a volume for this claim":    {cluster: reserved("data"), new: claim},
		"one for another":            {cluster: reserved("other"), new: claim, denied: "is not a volume of this Tenant"},
		"source ranges":              {cluster: ranges, new: balancer("10.1.0.0/16, 10.2.0.0/16")},
		"forbidden ones":             {cluster: ranges, new: balancer("10.1.0.0/16,0.0.0.0/0"), denied: "0.0.0.0/0"},
	})
}
