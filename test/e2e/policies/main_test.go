// Package policies tests a Tenant's classic policies and generated objects, through a real API server.
package policies

import (
	"testing"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var cluster harness.Cluster

func TestMain(m *testing.M) { cluster.Run(m, harness.Options{WithoutProxies: true}) }

// Spelled out, because other programs depend on these exact strings.
const (
	limitPrefix = "quota.resources.capsule.clastix.io/"
	usedPrefix  = "used.resources.capsule.clastix.io/"
)

type pairs = map[string]string

// newTeam returns a team whose Tenant has the spec.
func newTeam(t *testing.T, spec string, changes ...func(*v1beta2.Tenant)) harness.Team {
	t.Helper()
	return cluster.NewTeam(t, append(changes, harness.WithSpec(spec))...)
}

// setSpec replaces all of the Tenant's spec but its owners, and waits until that is in force.
func setSpec(t *testing.T, m harness.Team, spec string) {
	t.Helper()
	cluster.EditTenant(t, m.Tenant, func() { harness.WithSpec(spec)(m.Tenant) })
}
