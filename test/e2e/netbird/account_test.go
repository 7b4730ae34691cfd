package netbird

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

// inNetBird returns the sorted ids of the remote objects that are the scene's.
func (s *scene) inNetBird() (ids []string) {
	s.Helper()
	add := func(id, name string) {
		if strings.HasPrefix(name, s.name) || slices.ContainsFunc(s.proxyKeys, func(key string) bool { return strings.HasPrefix(name, key) }) {
			ids = append(ids, id)
		}
	}
	groups, groupsErr := s.netbird.Groups(s.ctx())
	keys, keysErr := s.netbird.SetupKeys(s.ctx())
	policies, policiesErr := s.netbird.Policies(s.ctx())
	s.must(errors.Join(groupsErr, keysErr, policiesErr))
	for _, group := range groups {
		add(group.ID, group.Name)
	}
	for _, key := range keys {
		add(key.ID, key.Name)
	}
	for _, policy := range policies {
		add(policy.ID, policy.Name)
	}
	return sorted(ids...)
}

// The next three return the zero value for an object that does not exist.

func (s *scene) remoteGroup(id string) management.Group {
	s.Helper()
	return find(s, s.netbird.Groups, func(group management.Group) bool { return group.ID == id })
}

func (s *scene) remoteKey(id string) management.SetupKey {
	s.Helper()
	return find(s, s.netbird.SetupKeys, func(key management.SetupKey) bool { return key.ID == id })
}

func (s *scene) remotePolicy(id string) management.Policy {
	s.Helper()
	return find(s, s.netbird.Policies, func(policy management.Policy) bool { return policy.ID == id })
}

func find[T any](s *scene, list func(context.Context) ([]T, error), matches func(T) bool) (found T) {
	s.Helper()
	items, err := list(s.ctx())
	s.must(err)
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return found
}

// checkKeyStored returns an error unless the recorded key is valid and is the one in the Secret.
func (s *scene) checkKeyStored(key *v1alpha1.SetupKey) error {
	s.Helper()
	secret := secretOf(key)
	if err := errors.Join(cluster.Refresh(s.T, key), cluster.Refresh(s.T, secret)); err != nil {
		return err
	}
	remote, stored := s.remoteKey(key.Status.SetupKeyID), string(secret.Data["setup-key"])
	if remote.State != management.KeyValid || len(stored) != 36 || !strings.HasPrefix(remote.Key, stored[:5]) {
		return fmt.Errorf("the Secret does not hold the key %q, whose state is %q", key.Status.SetupKeyID, remote.State)
	}
	return nil
}

func sorted(items ...string) []string { return slices.Sorted(slices.Values(items)) }
