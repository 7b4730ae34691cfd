package rules

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

var nodePorts = &ruleField{
	noun: "node port", reason: "ForbiddenNodePort", kinds: policy.KindsOf[*corev1.Service](),
	entries: portEntries, validate: onServices(validateNodePorts),
}

func portEntries(c *policy.Compiler, path *field.Path, enforce *v1beta2.Enforcement) []entry {
	var entries []entry
	for i, ports := range ptr.Deref(servicesOf(enforce).NodePorts, v1beta2.NodePortRules{}).Ports {
		path, problems := path.Child("services", "nodePorts", "ports").Index(i), len(c.Problems)
		from, to, text := int(ports.From), int(ports.To), fmt.Sprintf("%d-%d", ports.From, ports.To)
		checkPort(c, path.Child("from"), from)
		checkPort(c, path.Child("to"), to)
		if from > to {
			c.Invalid(path, text, "from must not be above to")
		}
		if len(c.Problems) > problems {
			entries = append(entries, invalidEntry(text, enforce.Action))
			continue
		}
		entries = append(entries, entry{text: text, matches: func(value string) bool {
			port, err := strconv.Atoi(value)
			return err == nil && from <= port && port <= to
		}})
	}
	return entries
}

func checkPort(c *policy.Compiler, path *field.Path, port int) {
	if faults := validation.IsValidPortNum(port); len(faults) > 0 {
		c.Invalid(path, strconv.Itoa(port), strings.Join(faults, "; "))
	}
}

func validateNodePorts(spec *corev1.ServiceSpec, p evaluator) {
	if spec.Type != corev1.ServiceTypeNodePort && spec.Type != corev1.ServiceTypeLoadBalancer {
		return
	}
	lacking := policy.AllocatesNodePorts(spec)
	for i, port := range spec.Ports {
		value := policy.Value{Field: fmt.Sprintf("spec.ports[%d].nodePort", i), Text: strconv.Itoa(int(port.NodePort))}
		switch port.NodePort {
		case 0:
			continue
		case policy.PendingNodePort:
			warnOfPick(value, p)
		default:
			p.decide(value)
		}
		lacking = false
	}
	if lacking {
		p.missing("spec.ports")
	}
}

// warnOfPick warns if there is an allow list, and the API server may pick a port of its default range that the rules deny.
func warnOfPick(value policy.Value, p evaluator) {
	const first, last = 30000, 32767
	accepted := p.accepted("allowed")
	for port := first; accepted != "" && port <= last; port++ {
		if decide(p.ruleMatches, strconv.Itoa(port)).denied {
			p.warn(value, "is not set, and the port that the API server picks may be denied"+accepted)
			return
		}
	}
}
