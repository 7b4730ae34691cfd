package events

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAnEventHasAValidNameWhateverItIsAbout(t *testing.T) {
	for name, want := range map[string]string{"web.v1": "web.v1-", "system:reader": "rolebinding-", "": "rolebinding-"} {
		event := (&Recorder{}).object(Event{Regarding: corev1.ObjectReference{Kind: "RoleBinding", Namespace: "oil", Name: name}})
		if event.GenerateName != want {
			t.Errorf("about %q: got the prefix %q, want %q", name, event.GenerateName, want)
		}
	}
}
