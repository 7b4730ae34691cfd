package webhook

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
)

func (w *Webhooks) needsMark(namespace *metav1.ObjectMeta) bool {
	return model.Ask(w.Model, func(m *model.Model) bool { return m.Budgets.NeedsMark(namespace, w.Discovery.Snapshot().All()) })
}

// markNamespace puts a namespace under its budgets from its first moment there.
func (w *Webhooks) markNamespace(req *request) {
	if w.needsMark(req.updated) {
		metav1.SetMetaDataLabel(req.updated, v1beta2.BudgetedLabel, "true")
	}
}

// dropsMark catches the subresources of a namespace, which pass no mutating webhook.
func (w *Webhooks) dropsMark(req *request) bool {
	return req.old != nil && req.updated != nil && req.old.Labels[v1beta2.BudgetedLabel] == "true" &&
		req.updated.Labels[v1beta2.BudgetedLabel] != "true" && w.needsMark(req.updated)
}

// hideMark keeps any policy from holding the label against the caller, since it is Tenure's doing.
func (r *request) hideMark() {
	for _, namespace := range []*metav1.ObjectMeta{r.old, r.updated} {
		if namespace != nil {
			delete(namespace.Labels, v1beta2.BudgetedLabel)
		}
	}
}
