package plan

import (
	"testing"
	"time"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

func TestDesiredKey(t *testing.T) {
	for duration, seconds := range map[string]int64{"": 0, "0m": 0, "1h30m": 5400, "0.001m": 1} {
		key := &v1alpha1.SetupKey{ObjectMeta: object, Spec: v1alpha1.SetupKeySpec{Name: "ci", Ephemeral: true, Duration: duration}}
		request, err := DesiredKey(key, []string{"1"})
		fails(t, duration, err, "")
		equal(t, duration, request, management.SetupKeyRequest{
			Name: "ci [tenure:uid]", Type: "reusable", ExpiresIn: seconds, AutoGroups: []string{"1"}, Ephemeral: true,
		})
	}
	_, err := DesiredKey(&v1alpha1.SetupKey{Spec: v1alpha1.SetupKeySpec{Duration: "soon"}}, nil)
	fails(t, "soon", err, "Invalid: spec.duration")
}

func TestOwnKeys(t *testing.T) {
	recorded, duplicates := OwnKeys(&v1alpha1.SetupKey{ObjectMeta: object, Status: v1alpha1.SetupKeyStatus{SetupKeyID: "b"}}, []management.SetupKey{
		{ID: "a", Name: "former name [tenure:uid]"}, {ID: "b", Name: "unmarked"}, {ID: "c", Name: "ci [tenure:uid2]"}, {ID: "d", Name: "ci"},
	})
	equal(t, "recorded", recorded.ID, "b")
	equal(t, "strays", duplicates, []string{"a"})
}

func TestNextKeyStep(t *testing.T) {
	const stored = "ABCDE123-0000"
	remote := func(state management.KeyState, groups ...string) *management.SetupKey {
		return &management.SetupKey{ID: "k", Key: "ABCDE****", State: state, AutoGroups: groups}
	}
	key, now := &v1alpha1.SetupKey{Spec: v1alpha1.SetupKeySpec{Duration: "10h"}}, time.Unix(1e9, 0)
	expiring := func(left time.Duration) *management.SetupKey {
		recorded := remote("valid", "1", "2")
		recorded.Expires = now.Add(left)
		return recorded
	}
	for name, c := range map[string]struct {
		recorded *management.SetupKey
		stored   string
		step     KeyStep
		fault    string
	}{
		"healthy":         {remote("valid", "2", "1"), stored, KeepKey, ""},
		"other groups":    {remote("valid", "1"), stored, RegroupKey, ""},
		"missing":         {nil, stored, ReplaceKey, ""},
		"expired":         {remote("expired"), stored, ReplaceKey, ""},
		"not due yet":     {expiring(2*time.Hour + time.Second), stored, KeepKey, ""},
		"due":             {expiring(2 * time.Hour), stored, ReplaceKey, ""},
		"revoked":         {remote("revoked"), stored, ReplaceKey, ""},
		"overused":        {remote("overused"), stored, KeepKey, "Unavailable: the key k is overused"},
		"no Secret":       {remote("valid"), "", ReplaceKey, ""},
		"a short value":   {remote("valid"), "ABC", ReplaceKey, ""},
		"another's value": {remote("valid"), "ABCDF123-0000", ReplaceKey, ""},
	} {
		step, err := NextKeyStep(key, c.recorded, c.stored, []string{"1", "2"}, now)
		equal(t, name, step, c.step)
		fails(t, name, err, c.fault)
	}
}
