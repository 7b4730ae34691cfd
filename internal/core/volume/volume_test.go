package volume_test

import (
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/tenure-project/tenure/internal/core/volume"
)

func parse[T any](t *testing.T, texts ...string) []T {
	t.Helper()
	var all []T
	if err := yaml.Unmarshal([]byte("["+strings.Join(texts, ",")+"]"), &all); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestAssign(t *testing.T) {
	free := func(name, size string) string {
		return `{metadata: {name: ` + name + `, labels: {capsule.clastix.io/tenant: oil}}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: ` + size + `}}}`
	}
	claim := func(name, phase, spec string) string {
		return `{metadata: {namespace: a, name: ` + name + `, uid: u}, status: {phase: ` + phase + `}, spec: {resources: {requests: {storage: 2}}, ` + spec + `}}`
	}
	const fits, reserved = `storageClassName: disk, accessModes: [ReadWriteOnce],`, "reserved"
	for name, c := range map[string]struct {
		volumes, claims []string
		// want has each volume's claim, with its UID if the claimRef has one.
		want string
	}{
		"no claim":               {[]string{free("v", "2")}, nil, reserved},
		"the smallest that fits": {[]string{free("v", "1"), free("w", "9"), free("x", "3")}, []string{claim("c", "Pending", fits)}, "reserved reserved c"},
		"one claim each":         {[]string{free("v", "2")}, []string{claim("c", "Pending", fits), claim("d", "Pending", fits)}, "c"},
		"by name first":          {[]string{free("v", "2")}, []string{claim("c", "Pending", fits), claim("d", "Pending", fits+`volumeName: v, selector: {matchLabels: {a: b}}`)}, "d/u"},
		"another class":          {[]string{free("v", "2")}, []string{claim("c", "Pending", `storageClassName: other`)}, reserved},
		"another access mode":    {[]string{free("v", "2")}, []string{claim("c", "Pending", `storageClassName: disk, accessModes: [ReadWriteMany]`)}, reserved},
		"another selector":       {[]string{free("v", "2")}, []string{claim("c", "Pending", fits+`selector: {matchLabels: {a: b}}`)}, reserved},
		"served elsewhere":       {[]string{free("v", "2")}, []string{claim("c", "Bound", fits+`volumeName: w`)}, reserved},
		"one that lost it":       {[]string{free("v", "1")}, []string{claim("c", "Lost", `volumeName: v`)}, "c/u"},
		"no longer a Tenant's":   {[]string{`{metadata: {name: v}}`}, nil, "free"},
	} {
		volumes := parse[corev1.PersistentVolume](t, c.volumes...)
		assigned := volume.Assign(volumes, parse[corev1.PersistentVolumeClaim](t, c.claims...))
		var got []string
		for _, stored := range volumes {
			stored.Spec.ClaimRef = assigned[stored.Name]
			reference := ptr.Deref(stored.Spec.ClaimRef, corev1.ObjectReference{Name: "free"})
			got = append(got, path.Join(reference.Name, string(reference.UID)))
			if settled := reference.UID != "" || reference.Name == "free"; volume.InCare(&stored) == settled {
				t.Errorf("%s: in care is %t with the claimRef %+v", name, settled, reference)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
