package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// KeyField is where a setup key is in its Secret.
const KeyField = "setup-key"

// KeySecretName returns the name of a SetupKey's Secret.
func KeySecretName(setupKey string) string { return "setup-key-" + setupKey }

// KeyStep is what a setup key needs.
type KeyStep int

// The steps.
const (
	KeepKey KeyStep = iota
	RegroupKey
	ReplaceKey
)

// DesiredKey returns the request that makes a key for the object.
func DesiredKey(key *v1alpha1.SetupKey, groups []string) (management.SetupKeyRequest, error) {
	request := management.SetupKeyRequest{
		Name: key.Spec.Name + " " + marker(key.UID), Type: management.Reusable, AutoGroups: groups,
		Ephemeral: key.Spec.Ephemeral, AllowExtraDNSLabels: key.Spec.AllowExtraDNSLabels,
	}
	if key.Spec.Duration != "" {
		lifetime, err := time.ParseDuration(key.Spec.Duration)
		if err != nil {
			return request, &Problem{Reason: v1alpha1.InvalidReason, Message: "spec.duration: " + err.Error()}
		}
		// Rounding down to zero would mean no expiry.
		request.ExpiresIn = int64(math.Ceil(lifetime.Seconds()))
	}
	return request, nil
}

// OwnKeys finds the recorded key of an object, and the ids of the others that were made for it.
func OwnKeys(key *v1alpha1.SetupKey, remote []management.SetupKey) (recorded *management.SetupKey, duplicates []string) {
	for _, candidate := range remote {
		switch {
		case candidate.ID == key.Status.SetupKeyID:
			recorded = &candidate
		case strings.HasSuffix(candidate.Name, marker(key.UID)):
			duplicates = append(duplicates, candidate.ID)
		}
	}
	return recorded, duplicates
}

// RenewalOf returns when to replace a key that expires: with a fifth of the object's duration left. It is zero for never.
func RenewalOf(key *v1alpha1.SetupKey, recorded *management.SetupKey) time.Time {
	if recorded == nil || recorded.Expires.IsZero() {
		return time.Time{}
	}
	// DesiredKey reports a duration that does not parse.
	lifetime, _ := time.ParseDuration(key.Spec.Duration)
	return recorded.Expires.Add(-lifetime / 5)
}

// NextKeyStep compares the recorded key, which may be nil, with the value in the Secret and the wanted groups.
func NextKeyStep(key *v1alpha1.SetupKey, recorded *management.SetupKey, stored string, groups []string, now time.Time) (KeyStep, error) {
	switch renewal := RenewalOf(key, recorded); {
	case !renewal.IsZero() && !now.Before(renewal):
		return ReplaceKey, nil
	case recorded == nil, recorded.State == management.KeyExpired, recorded.State == management.KeyRevoked,
		len(stored) <= management.KeyPrefixLength, !strings.HasPrefix(recorded.Key, stored[:management.KeyPrefixLength]):
		return ReplaceKey, nil
	case recorded.State != management.KeyValid:
		return KeepKey, &Problem{
			Reason:  v1alpha1.UnavailableReason,
			Message: fmt.Sprintf("the key %s is %s: revoke it in NetBird to have it replaced", recorded.ID, recorded.State),
		}
	case !slices.Equal(distinct(recorded.AutoGroups), groups):
		return RegroupKey, nil
	}
	return KeepKey, nil
}
