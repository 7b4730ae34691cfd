package model

import (
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/access"
)

// RecordedSettings returns the settings that the servers have recorded in a configuration, or else those of a standard
// installation. If the proxies have not agreed, they are those of the one that started last.
func RecordedSettings(config *v1beta2.CapsuleConfiguration) (settings Settings, agreed bool) {
	standard := v1beta2.ManagerSettings{Namespace: "tenure-system", ServiceAccount: "tenure"}
	settings.Manager = ManagerSettings(ptr.Deref(config.Status.Manager, standard))
	if recorded := config.Status.Proxies; len(recorded) > 0 {
		settings.Proxy = access.Settings(recorded[0])
	}
	return settings, len(config.Status.Proxies) <= 1
}
