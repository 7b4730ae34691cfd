// Package model has the one Model that the webhook, the controllers, the proxy and the commands all ask, and the
// table of the kinds that feed it.
package model

import (
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Program is a set of the servers that keep a Model.
type Program int

// The servers.
const (
	Manager Program = 1 << iota
	Proxy
)

// Settings are the flags of the two servers that change answers.
type Settings struct {
	Manager ManagerSettings
	Proxy   access.Settings
}

// ManagerSettings are the manager's part of the Settings.
type ManagerSettings v1beta2.ManagerSettings

// Username returns the name of the manager's ServiceAccount, or "" if that is not known.
func (s ManagerSettings) Username() string {
	if s.Namespace == "" {
		return ""
	}
	return serviceaccount.MakeUsername(s.Namespace, s.ServiceAccount)
}

// Model is the state that decisions are made on: tenancy, grants, RBAC and budgets. It keeps the objects that it is
// given and never changes them. Writes must not overlap with any other call.
type Model struct {
	*access.Model
	Budgets  *budget.Registry
	Settings Settings
}

// New returns an empty model. The manager's derives no grants, since it never asks about them.
func New(program Program, settings Settings) *Model {
	tenants := tenancy.NewModel(settings.Manager.Username())
	if settings.Manager.RetainNamespaces {
		tenants.RetainNamespaces()
	}
	tenants.ReserveNames(settings.Manager.NetBirdNamespaces...)
	m := &Model{Model: access.NewModel(tenants, settings.Proxy), Settings: settings}
	if program&Proxy != 0 {
		m.DeriveGrants()
	}
	m.Budgets = budget.NewRegistry(tenants, settings.Manager.Namespace)
	m.Budgets.ReportOnly = settings.Manager.CustomQuotasReportOnly
	return m
}

// Reader lends out a Model that does not change during the call. The call must not block.
type Reader interface {
	Read(func(*Model))
}

// Read makes a Model that only one goroutine uses its own Reader.
func (m *Model) Read(read func(*Model)) { read(m) }

// Ask is Read for a question with one answer.
func Ask[Answer any](reader Reader, question func(*Model) Answer) (answer Answer) {
	reader.Read(func(m *Model) { answer = question(m) })
	return answer
}

// TenantNames returns HolderOf as a function of its own.
func TenantNames(reader Reader) func(namespace string) string {
	return func(namespace string) string {
		return Ask(reader, func(m *Model) string { return m.HolderOf(namespace) })
	}
}

// RecordedSettings returns the settings that the servers have recorded in a configuration, or else those of a standard
// installation. If the proxies have not agreed, they are those of the one that started last.
func RecordedSettings(config *v1beta2.CapsuleConfiguration) (settings Settings, agreed bool) {
	standard := v1beta2.ManagerSettings{Namespace: "tenure-system", ServiceAccount: "tenure", RetainNamespaces: true}
	settings.Manager = ManagerSettings(ptr.Deref(config.Status.Manager, standard))
	if recorded := config.Status.Proxies; len(recorded) > 0 {
		settings.Proxy = access.Settings(recorded[0])
	}
	return settings, len(config.Status.Proxies) <= 1
}
