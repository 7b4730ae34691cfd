package admit

import (
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"k8s.io/utils/ptr"

	tenure "github.com/tenure-project/tenure/api/tenure/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/temporary"
)

// maxRecordAge is how far apart the mutation and the validation of one write may be, on replicas whose clocks differ.
const maxRecordAge = time.Minute

// recordRequest replaces whatever status was sent. A refused step leaves no trace in it, and validation then says why.
func recordRequest(a *admission, old, updated *tenure.AccessRequest) {
	status, err := a.nextRecord(old, updated, a.Time)
	if err != nil {
		status = ptr.Deref(old, tenure.AccessRequest{}).Status
	}
	if !equality.Semantic.DeepEqual(status, updated.Status) {
		a.patch("add", "/status", status)
	}
}

func validateRequest(a *admission, old, updated *tenure.AccessRequest) {
	if updated == nil || a.Sketch {
		return
	}
	at := temporary.LastStep(&updated.Status).Time
	if a.Time.Sub(at).Abs() > maxRecordAge || old != nil && equality.Semantic.DeepEqual(old.Status, updated.Status) {
		at = a.Time
	}
	status, err := a.nextRecord(old, updated, at)
	if err != nil {
		a.deny("", "%v", err)
	} else if !equality.Semantic.DeepEqual(status, updated.Status) {
		a.deny("status", "is not what admission has recorded; try again")
	}
}

func (a *admission) nextRecord(old, updated *tenure.AccessRequest, at time.Time) (status tenure.AccessRequestStatus, err error) {
	in := model.Ask(a.state, func(m *model.Model) temporary.Circumstances { return m.Circumstances(updated) })
	if in.Now = at; old != nil {
		status, err = in.Decide(old, updated, a.caller, false)
		deletion := authorizationv1.ResourceAttributes{Verb: "delete", Group: a.Resource.Group, Resource: a.Resource.Resource, Name: old.Name}
		if errors.Is(err, temporary.ErrNotAParty) && a.cluster.Allows(a.User, deletion) {
			return in.Decide(old, updated, a.caller, true)
		}
		return status, err
	}
	status, err = in.Open(updated, a.caller)
	a.state.Read(func(m *model.Model) {
		if status.Rules = m.RulesOf(status.ClusterRoles); err == nil && m.RequestsBy(a.caller.Name) >= temporary.MaxStored {
			err = fmt.Errorf("%q has %d stored requests, which is the limit; an administrator can delete old ones", a.caller.Name,
				temporary.MaxStored)
		}
	})
	return status, err
}
