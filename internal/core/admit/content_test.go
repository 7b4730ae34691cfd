package admit_test

import (
	"testing"

	"github.com/tenure-project/tenure/internal/core/admit"
	"github.com/tenure-project/tenure/internal/core/model"
)

func TestContent(t *testing.T) {
	const (
		managed    = `ConfigMap oil-a/c {metadata: {labels: {projectcapsule.dev/managed-by: controller}}}`
		foreignPod = `{containers: [{name: c, image: elsewhere.io/app}]}`
	)
	cordoned := []string{member("oil-a", "oil", `projectcapsule.dev/cordoned: "true"`)}
	registry := []string{tenant(`containerRegistries: {allowed: [registry.io]}`)}
	required := []string{tenant(`rules: [{enforce: {action: allow, metadata: [{kinds: [ConfigMap], labels: {team: {required: true}}}]}}]`)}
	sketch := func(r *admit.Request) { r.Sketch = true }
	run(t, map[string]test{
		"a cordon stops a tenant user": {
			cluster: cordoned, new: `ConfigMap oil-a/c {}`, denied: `tenant "oil": the namespace "oil-a" is cordoned`,
		},
		"but no outsider":                     {cluster: cordoned, user: outsider, new: `ConfigMap oil-a/c {}`},
		"nor an event":                        {cluster: cordoned, new: `Event oil-a/e {}`},
		"nor a subresource that is no change": {cluster: cordoned, subresource: "exec", new: `Pod oil-a/p {}`},
		"a managed object is reserved":        {old: managed, denied: "reserves this object"},
		"to administrators":                   {user: admin, old: managed},
		"a check denies": {
			cluster: registry, new: `Pod oil-a/p {spec: ` + foreignPod + `}`, denied: "spec.containers[0].image",
		},
		"and admits":         {cluster: registry, new: `Pod oil-a/p {spec: {containers: [{name: c, image: registry.io/app}]}}`},
		"only in its Tenant": {cluster: registry, new: `Pod gas-a/p {spec: ` + foreignPod + `}`},
		"a template only draws a warning": {
			cluster: registry, new: `Deployment oil-a/d {spec: {template: {spec: ` + foreignPod + `}}}`,
			warned: `tenant "oil" would refuse the Pods`,
		},
		"a default is patched in, and unknown fields survive": {
			cluster: []string{tenant(`storageClasses: {default: fast}`), `StorageClass fast {}`},
			new:     `PersistentVolumeClaim oil-a/c {spec: {future: 1}}`, stored: `{spec: {storageClassName: fast, future: 1}}`,
		},
		"objects are labelled on request": {
			settings: model.ManagerSettings{LabelObjects: true}, new: `ConfigMap oil-a/c {}`,
			stored: `{metadata: {labels: {projectcapsule.dev/tenant: oil}}}`,
		},
		"and not otherwise": {new: `ConfigMap oil-a/c {}`, stored: `{metadata: {labels: null}}`},
		"a rule binds an update": {
			cluster: required, old: `ConfigMap oil-a/c {}`, new: `ConfigMap oil-a/c {data: {a: b}}`, denied: "is required",
		},
		"but lets an object go":     {cluster: required, old: `ConfigMap oil-a/c {metadata: {finalizers: [a/b]}}`, new: `ConfigMap oil-a/c {}`},
		"a sketch has no content":   {cluster: required, new: `ConfigMap oil-a/c {}`, change: sketch},
		"but a cordon holds for it": {cluster: cordoned, new: `ConfigMap oil-a/c {}`, change: sketch, denied: "is cordoned"},
	})
}
