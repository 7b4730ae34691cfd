package plan

import (
	"testing"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
)

func TestOwnGroup(t *testing.T) {
	for name, c := range map[string]struct {
		status v1alpha1.GroupStatus
		want   string
	}{
		"nothing recorded":          {},
		"recorded":                  {v1alpha1.GroupStatus{GroupID: "1"}, "1"},
		"deleted by hand":           {v1alpha1.GroupStatus{GroupID: "9"}, ""},
		"created but unrecorded":    {v1alpha1.GroupStatus{PendingName: "dev"}, "1"},
		"intended but not created":  {v1alpha1.GroupStatus{PendingName: "other"}, ""},
		"one of two with that name": {v1alpha1.GroupStatus{PendingName: "twin"}, ""},
	} {
		own, found := OwnGroup(c.status, groups.Remote)
		equal(t, name, own.ID, c.want)
		equal(t, name, found, c.want != "")
	}
}

func TestCheckNameFree(t *testing.T) {
	other := localGroup("other", "")
	other.Status.PendingName = "promised"
	for name, fault := range map[string]string{"free": "", "dev": "NameConflict: NetBird already has", "promised": "NameConflict: the Group home/other"} {
		group := v1alpha1.Group{ObjectMeta: object, Spec: v1alpha1.GroupSpec{Name: name}, Status: v1alpha1.GroupStatus{PendingName: name}}
		fails(t, name, CheckNameFree(&group, groups.Remote, []v1alpha1.Group{group, other}), fault)
	}
}
