package admit_test

import (
	"fmt"
	"strings"
	"testing"
)

// policyCase is a request in the Tenant oil. A denial must have exactly the reasons, and a message that contains says.
// Without reasons the request must be admitted.
type policyCase struct {
	spec, old, new        string
	reasons, says, stored string
	warned                string
}

// runPolicies sends objects of a kind, which are given as YAML. The cluster has the further objects.
func runPolicies(t *testing.T, kind string, cases map[string]policyCase, objects ...string) {
	t.Helper()
	tests := map[string]test{}
	for name, c := range cases {
		converted := test{
			cluster: append([]string{tenant(c.spec)}, objects...), new: kind + " oil-a/object " + c.new,
			denied: c.says, warned: c.warned, stored: c.stored, events: append([]string{}, strings.Fields(c.reasons)...),
		}
		if c.old != "" {
			converted.old = kind + " oil-a/object " + c.old
		}
		tests[name] = converted
	}
	run(t, tests)
}

func TestRegistries(t *testing.T) {
	const (
		spec      = `containerRegistries: {allowed: [quay.io, "reg.local:5000", Upper.io, library, "*.glob.io"], allowedRegex: 'corp\.io'}`
		forbidden = "ForbiddenContainerRegistry"
	)
	cases := map[string]policyCase{
		"an init container and a volume": {
			spec: spec, new: `{spec: {initContainers: [{image: quay.io/a}], volumes: [{image: {reference: quay.io/b}}]}}`,
		},
		"a foreign init container": {
			spec: spec, new: `{spec: {initContainers: [{image: other.io/a}]}}`, reasons: forbidden, says: "spec.initContainers[0].image",
		},
		"a foreign volume": {
			spec: spec, new: `{spec: {volumes: [{image: {reference: other.io/b}}]}}`, reasons: forbidden,
			says: "spec.volumes[0].image.reference",
		},
		"an empty policy": {
			spec: `containerRegistries: {}`, new: `{spec: {containers: [{image: quay.io/a}]}}`, reasons: forbidden, says: "quay.io/a",
		},
		"no policy": {new: `{spec: {containers: [{image: nginx}]}}`},
	}
	for image, reason := range map[string]string{
		"quay.io/a/b@sha256:" + strings.Repeat("0", 64): "",

		"reg.local:5000/b": "", "Upper.io/b": "", "library/nginx": "", "eu.corp.io/b": "", "corp.io.example.net/b": "",
		"docker.io/library/nginx": forbidden, "reg.local/b": forbidden, "quay.io:443/b": forbidden, "upper.io/b": forbidden,
		"a.glob.io/b": forbidden, "other.io/corp.io": forbidden, "nginx": "MissingFQCI", "nginx:1.27": "MissingFQCI",
	} {
		c := policyCase{spec: spec, new: `{spec: {containers: [{image: "` + image + `"}]}}`, reasons: reason}
		if reason != "" {
			c.says = "quay.io, reg.local:5000"
		}
		cases[image] = c
	}
	runPolicies(t, "Pod", cases)
}

func TestPullPolicies(t *testing.T) {
	const spec, reason = `imagePullPolicies: [Always, Never]`, "ForbiddenPullPolicy"
	debugged := func(policy string) string {
		return `{spec: {ephemeralContainers: [{name: a, imagePullPolicy: ` + policy + `}]}}`
	}
	runPolicies(t, "Pod", map[string]policyCase{
		"an init container": {
			spec: spec, new: `{spec: {initContainers: [{imagePullPolicy: IfNotPresent}]}}`, reasons: reason,
			says: "spec.initContainers[0].imagePullPolicy",
		},
	})
	cluster, pod := []string{tenant(spec)}, "Pod oil-a/p "
	run(t, map[string]test{
		"a listed one for debugging": {cluster: cluster, subresource: "ephemeralcontainers", old: pod + `{}`, new: pod + debugged("Never")},
		"another for debugging": {
			cluster: cluster, subresource: "ephemeralcontainers", old: pod + `{}`, new: pod + debugged("IfNotPresent"),
			denied: "spec.ephemeralContainers[0].imagePullPolicy", events: []string{reason},
		},
	})
}

func TestPriorityClasses(t *testing.T) {
	const (
		reason    = "ForbiddenPriorityClass"
		allowing  = `priorityClasses: {allowed: [listed], allowedRegex: "^matched-[0-9]$"}`
		defaulted = `priorityClasses: {default: own, allowed: [listed]}`
		absent    = `priorityClasses: {default: absent, allowed: [listed]}`
	)
	of := func(class string) string { return `{spec: {priorityClassName: ` + class + `}}` }
	runPolicies(t, "Pod", map[string]policyCase{
		"none":                      {spec: allowing, new: `{}`},
		"listed":                    {spec: allowing, new: of("listed")},
		"matched":                   {spec: allowing, new: of("matched-1")},
		"the default, by name":      {spec: defaulted, new: of("own"), stored: of("own")},
		"another than the default":  {spec: defaulted, new: of("listed"), stored: of("listed")},
		"unlisted, with a default":  {spec: defaulted, new: of("matched-1"), reasons: reason, says: `"matched-1"`},
		"the default is missing":    {spec: absent, new: `{}`, reasons: reason, says: "absent"},
		"which others do not need":  {spec: absent, new: of("listed")},
		"an empty policy, no class": {spec: `priorityClasses: {}`, new: `{}`},
		"an empty policy":           {spec: `priorityClasses: {}`, new: of("listed"), reasons: reason, says: "spec.priorityClassName"},
	}, `PriorityClass listed {}`, `PriorityClass matched-1 {}`, `PriorityClass own {value: 7}`)
}

func TestRuntimeClasses(t *testing.T) {
	const allowing = `runtimeClasses: {allowed: [listed]}`
	of := func(class string) string { return `{spec: {runtimeClassName: ` + class + `}}` }
	runPolicies(t, "Pod", map[string]policyCase{
		"none":            {spec: allowing, new: `{}`},
		"listed":          {spec: allowing, new: of("listed")},
		"another":         {spec: allowing, new: of("other"), reasons: "ForbiddenRuntimeClass", says: "spec.runtimeClassName"},
		"an empty policy": {spec: `runtimeClasses: {}`, new: of("other")},
	}, `RuntimeClass listed {}`, `RuntimeClass other {}`)
}

func TestStorageClasses(t *testing.T) {
	const (
		reason    = "ForbiddenStorageClass"
		allowing  = `storageClasses: {allowed: [absent], matchLabels: {tier: gold}}`
		defaulted = `storageClasses: {default: own, allowed: [absent]}`
		beta      = "volume.beta.kubernetes.io/storage-class"
	)
	of := func(class string) string { return `{spec: {storageClassName: ` + class + `}}` }
	runPolicies(t, "PersistentVolumeClaim", map[string]policyCase{
		"a listed class need not exist": {spec: allowing, new: of("absent")},
		"static binding":                {spec: allowing, new: of(`""`)},
		"none":                          {spec: allowing, new: `{}`, reasons: "MissingStorageClass", says: "spec.storageClassName"},
		"the old annotation": {
			spec: allowing, new: `{metadata: {annotations: {` + beta + `: other}}, spec: {storageClassName: selected}}`,
			reasons: reason, says: beta,
		},
		"another than the default":       {spec: defaulted, new: of("absent"), stored: of("absent")},
		"unlisted, with a default":       {spec: defaulted, new: of("unknown"), reasons: reason, says: `"unknown"`},
		"static binding, with a default": {spec: defaulted, new: of(`""`), reasons: reason, says: "spec.storageClassName"},
		"an empty policy":                {spec: `storageClasses: {}`, new: of("selected"), reasons: reason, says: `"selected"`},
	}, `StorageClass selected {metadata: {labels: {tier: gold}}}`, `StorageClass other {}`)
}

func TestAClaimsSelectorIsConfinedToItsTenant(t *testing.T) {
	const own = `{key: capsule.clastix.io/tenant, operator: In, values: [oil]}`
	selecting := func(selector string) string { return `{spec: {selector: {` + selector + `}}}` }
	runPolicies(t, "PersistentVolumeClaim", map[string]policyCase{
		"an empty one": {new: selecting(``), stored: selecting(`matchExpressions: [` + own + `]`)},
		"another Tenant's label": {
			new:    selecting(`matchLabels: {capsule.clastix.io/tenant: gas}`),
			stored: selecting(`matchLabels: null, matchExpressions: [` + own + `]`),
		},
		"other terms stay": {
			new: selecting(`matchLabels: {disk: ssd},
				matchExpressions: [{key: capsule.clastix.io/tenant, operator: DoesNotExist}, {key: zone, operator: Exists}]`),
			stored: selecting(`matchLabels: {disk: ssd}, matchExpressions: [{key: zone, operator: Exists}, ` + own + `]`),
		},
	})
}

func TestIngressClasses(t *testing.T) {
	const (
		reason, missing = "ForbiddenIngressClass", "MissingIngressClass"
		allowing        = `ingressOptions: {allowedClasses: {allowed: [absent], matchLabels: {tier: gold}}}`
		defaulted       = `ingressOptions: {allowedClasses: {default: own, allowed: [absent]}}`
	)
	of := func(class string) string { return `{spec: {ingressClassName: ` + class + `}}` }
	annotated := func(class string) string {
		return `{metadata: {annotations: {kubernetes.io/ingress.class: "` + class + `"}}}`
	}
	runPolicies(t, "Ingress", map[string]policyCase{
		"a listed class need not exist":    {spec: allowing, new: of("absent")},
		"an annotation that is no name":    {spec: allowing, new: annotated("not/a name"), reasons: reason, says: "ingress.class"},
		"none":                             {spec: allowing, new: `{}`, reasons: missing, says: "absent"},
		"an empty annotation":              {spec: allowing, new: annotated(""), reasons: missing, says: "absent"},
		"an empty annotation is defaulted": {spec: defaulted, new: annotated(""), stored: annotated("own")},
		"another than the default":         {spec: defaulted, new: of("absent"), stored: of("absent")},
		"an empty policy":                  {spec: `ingressOptions: {allowedClasses: {}}`, new: of("a"), reasons: reason, says: `"a"`},
		"a stored class is replaced":       {spec: allowing, old: of("old"), new: of("other"), reasons: reason, says: `"other"`},
	})
}

func TestIngressHostnames(t *testing.T) {
	const (
		reason   = "IngressHostnameNotValid"
		allowing = `ingressOptions: {
			allowWildcardHostnames: true, allowedHostnames: {allowed: [oil.io, "*.oil.io"], allowedRegex: '^[a-z]+\.apps\.io$'}}`
	)
	of := func(hosts ...string) string {
		return `{spec: {rules: [{host: "` + strings.Join(hosts, `"}, {host: "`) + `"}]}}`
	}
	runPolicies(t, "Ingress", map[string]policyCase{
		"no policy":                     {new: of("any.io", "")},
		"wildcards are off by default":  {new: of("*.oil.io"), reasons: "WildcardDenied", says: "allowWildcardHostnames"},
		"listed or matched":             {spec: allowing, new: of("oil.io", "*.oil.io", "shop.apps.io")},
		"a listed wildcard is no glob":  {spec: allowing, new: of("oil.io", "www.oil.io"), reasons: reason, says: "spec.rules[1].host"},
		"a wildcard must match as well": {spec: allowing, new: of("*.apps.io"), reasons: reason, says: "*.apps.io"},
		"no host":                       {spec: allowing, new: of(""), reasons: "IngressHostnameEmpty", says: "spec.rules[0].host"},
		"no rule":                       {spec: allowing, new: `{spec: {defaultBackend: {}}}`, reasons: "IngressHostnameEmpty", says: "for any host"},
		"every violation at once": {
			spec: `ingressOptions: {allowedHostnames: {}, allowedClasses: {}}`, new: of("*.oil.io"),
			reasons: "MissingIngressClass " + reason + " WildcardDenied", says: "spec.ingressClassName",
		},
	})
}

func TestServiceTypes(t *testing.T) {
	cases := map[string]policyCase{}
	for option, forbidden := range map[string]string{
		"nodePort": "NodePort", "loadBalancer": "LoadBalancer", "externalName": "ExternalName",
	} {
		for _, serviceType := range []string{"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"} {
			c := policyCase{spec: `serviceOptions: {allowedServices: {` + option + `: false}}`, new: `{spec: {type: ` + serviceType + `}}`}
			if serviceType == forbidden {
				c.reasons, c.says = "Forbidden"+forbidden, "spec.type"
			}
			cases[serviceType+" without "+option] = c
		}
	}
	runPolicies(t, "Service", cases)
}

func TestExternalIPs(t *testing.T) {
	const (
		reason   = "ForbiddenExternalServiceIP"
		allowing = `serviceOptions: {externalIPs: {allowed: [192.0.2.0/28, 198.51.100.7, "2001:db8::/64", 203.0.113.0/99]}}`
		none     = `serviceOptions: {externalIPs: {allowed: []}}`
	)
	of := func(addresses string) string { return `{spec: {externalIPs: [` + addresses + `]}}` }
	cases := map[string]policyCase{
		"inside":                    {spec: allowing, new: of(`192.0.2.15, 198.51.100.7, "2001:db8::1"`)},
		"a load balancer's address": {spec: allowing, new: `{spec: {type: LoadBalancer, loadBalancerIP: 203.0.113.1}}`},
		"an empty list, no address": {spec: none, new: `{}`},
		"an empty list":             {spec: none, new: of(`192.0.2.1`), reasons: reason, says: "spec.externalIPs[0]"},
		"added beside a stored one": {
			spec: none, old: of(`192.0.2.1`), new: of(`192.0.2.2, 192.0.2.1`), reasons: reason, says: "192.0.2.2",
		},
	}
	for _, address := range []string{"192.0.2.16", "198.51.100.8", "2001:db8:1::1", "203.0.113.0"} {
		cases[address] = policyCase{spec: allowing, new: of(`192.0.2.1, "` + address + `"`), reasons: reason, says: "spec.externalIPs[1]"}
	}
	runPolicies(t, "Service", cases)
}

func TestForbiddenServiceMetadata(t *testing.T) {
	const spec = `serviceOptions: {
		allowedServices: {nodePort: false}, externalIPs: {allowed: []},
		forbiddenLabels: {denied: [exposed, exposed-too, zone]}, forbiddenAnnotations: {deniedRegex: 'cloud\.io/'},
		additionalMetadata: {labels: {zone: inner}, annotations: {cloud.io/internal: "true"}}}`
	labelled := func(labels string) string { return `{metadata: {labels: {` + labels + `}}}` }
	runPolicies(t, "Service", map[string]policyCase{
		"only keys count, exactly": {
			spec: spec, new: `{metadata: {labels: {state: exposed, Exposed: a}, annotations: {note: cloud.io/lb}}}`,
		},
		"a label": {spec: spec, new: labelled(`exposed: ""`), reasons: "ForbiddenLabel", says: "metadata.labels[exposed]"},
		"an annotation": {
			spec: spec, new: `{metadata: {annotations: {eu.cloud.io/lb: a}}}`, reasons: "ForbiddenAnnotation",
			says: "metadata.annotations[eu.cloud.io/lb]",
		},
		"the Tenant's own key is overwritten": {spec: spec, new: labelled(`zone: outer`), stored: labelled(`zone: inner`)},
		"added beside a stored one": {
			spec: spec, old: labelled(`exposed: a`), new: labelled(`exposed: a, exposed-too: a`), reasons: "ForbiddenLabel",
			says: "metadata.labels[exposed-too]",
		},
		"every violation at once": {
			spec:    spec,
			new:     `{metadata: {labels: {exposed: a}, annotations: {cloud.io/lb: a}}, spec: {type: NodePort, externalIPs: [192.0.2.1]}}`,
			reasons: "ForbiddenNodePort ForbiddenAnnotation ForbiddenLabel ForbiddenExternalServiceIP", says: "spec.externalIPs[0]",
		},
	})
}

func TestDeviceClasses(t *testing.T) {
	const (
		reason   = "ForbiddenDeviceClass"
		allowing = `deviceClasses: {allowed: [listed, absent], allowedRegex: "^matched-[0-9]$", matchLabels: {tier: gold}}`
		listing  = `deviceClasses: {allowed: [listed]}`
	)
	exactly := func(class string) string { return `{exactly: {deviceClassName: ` + class + `}}` }
	either := func(a, b string) string {
		return `{firstAvailable: [{deviceClassName: ` + a + `}, {deviceClassName: ` + b + `}]}`
	}
	for kind, format := range map[string]string{"ResourceClaim": `{spec: %s}`, "ResourceClaimTemplate": `{spec: {spec: %s}}`} {
		of := func(requests ...string) string {
			return fmt.Sprintf(format, `{devices: {requests: [`+strings.Join(requests, ", ")+`]}}`)
		}
		t.Run(kind, func(t *testing.T) {
			runPolicies(t, kind, map[string]policyCase{
				"no request":                {spec: allowing, new: of()},
				"listed, matched, selected": {spec: allowing, new: of(exactly("listed"), either("matched-1", "selected"))},
				"a later request": {
					spec: allowing, new: of(exactly("listed"), exactly("other")), reasons: reason,
					says: "requests[1].exactly.deviceClassName",
				},
				"an alternative": {
					spec: allowing, new: of(either("listed", "other")), reasons: reason,
					says: "requests[0].firstAvailable[1].deviceClassName",
				},
				"listed but absent": {spec: allowing, new: of(exactly("absent")), reasons: reason, says: "does not exist"},
				"a list alone":      {spec: listing, new: of(exactly("selected")), reasons: reason, says: `"selected"`},
				"an empty policy":   {spec: `deviceClasses: {}`, new: of(exactly("other"))},
				"an empty policy and absent": {
					spec: `deviceClasses: {}`, new: of(exactly("absent")), reasons: reason, says: "does not exist",
				},
			}, `DeviceClass listed {}`, `DeviceClass matched-1 {}`, `DeviceClass other {}`,
				`DeviceClass selected {metadata: {labels: {tier: gold}}}`)
		})
	}
}

func TestGatewayClasses(t *testing.T) {
	const reason = "ForbiddenGatewayClass"
	classes := func(policy string) string { return `gatewayOptions: {allowedClasses: {` + policy + `}}` }
	allowing, defaulted := classes(`allowed: [listed, absent]`), classes(`default: other, allowed: [listed]`)
	of := func(class string) string {
		return `{spec: {gatewayClassName: ` + class + `, listeners: [{hostname: "*.any.io"}]}}`
	}
	runPolicies(t, "Gateway", map[string]policyCase{
		"listed":                     {spec: allowing, new: of("listed")},
		"listed but absent":          {spec: allowing, new: of("absent"), reasons: reason, says: "does not exist"},
		"an empty name":              {spec: allowing, new: of(`""`), reasons: reason, says: "spec.gatewayClassName"},
		"an empty name is defaulted": {spec: defaulted, new: of(`""`), stored: of("other")},
		"a default keeps other fields": {
			spec: defaulted, new: `{spec: {addresses: [{value: a}]}}`, stored: `{spec: {gatewayClassName: other, addresses: [{value: a}]}}`,
		},
		"another than the default": {spec: defaulted, new: of("listed"), stored: of("listed")},
		"the default is missing":   {spec: classes(`default: absent`), new: `{}`, reasons: reason, says: `"absent"`},
		"an empty policy":          {spec: classes(``), new: of("listed"), reasons: reason, says: `"listed"`},
		"no policy":                {new: of("absent")},
	}, `GatewayClass listed {}`, `GatewayClass other {}`)
}
