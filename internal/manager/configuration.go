package manager

import (
	"github.com/tenure-project/tenure/internal/manager/controller/configuration"
)

// configure tells the configuration's reconciler who the manager is, and how it was installed.
func (o *Options) configure(r *configuration.Reconciler) {
	r.Name, r.Namespace, r.Username = o.ConfigurationName, o.Namespace, o.settings().Username()
	r.WebhookURL, r.Installation, r.LabelObjects = o.WebhookURL, o.Installation, o.LabelObjects
}
