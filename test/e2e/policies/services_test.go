package policies

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure-project/tenure/test/harness"
)

func service(spec string) *corev1.Service {
	object := &corev1.Service{Spec: harness.Parse[corev1.ServiceSpec](spec)}
	object.Spec.Ports = []corev1.ServicePort{{Port: 80}}
	return object
}

func TestServiceTypes(t *testing.T) {
	t.Parallel()
	m := newTeam(t, `{serviceOptions: {allowedServices: {nodePort: false}}}`)
	// The API server gives a LoadBalancer node ports too.
	harness.WantAdmitted(t, m, service(`type: LoadBalancer`))
	m.WantDenied(t, service(`type: NodePort`), "ForbiddenNodePort", "spec.type", "NodePort", "ClusterIP")
}

func TestAChosenNodePort(t *testing.T) {
	t.Parallel()
	m, balanced := newTeam(t, `{serviceOptions: {allowedServices: {nodePort: false}}}`), service(`type: LoadBalancer`)
	balanced.Spec.Ports[0].NodePort = 31999
	m.WantDenied(t, balanced, "ForbiddenNodePort", "spec.ports[0].nodePort", "31999")

	// One that the API server picked stays through an update.
	stored := harness.MustCreate(t, m, service(`type: LoadBalancer`))
	harness.Must(t, m.Owner.Touch(t, stored))
}
