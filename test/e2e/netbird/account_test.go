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

// inNetBird returns the sorted ids of the remote objects that are the fixture's.
func (f *fixture) inNetBird() (ids []string) {
	f.Helper()
	add := func(id, name string) {
		if strings.HasPrefix(name, f.name) || slices.ContainsFunc(f.proxyKeys, func(key string) bool {
			return strings.HasPrefix(name, key)
		}) {
			ids = append(ids, id)
		}
	}
	groups, groupsErr := f.netbird.Groups(f.ctx())
	keys, keysErr := f.netbird.SetupKeys(f.ctx())
	policies, policiesErr := f.netbird.Policies(f.ctx())
	f.must(errors.Join(groupsErr, keysErr, policiesErr))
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

func (f *fixture) remoteGroup(id string) management.Group {
	f.Helper()
	return find(f, f.netbird.Groups, func(group management.Group) bool { return group.ID == id })
}

func (f *fixture) remoteKey(id string) management.SetupKey {
	f.Helper()
	return find(f, f.netbird.SetupKeys, func(key management.SetupKey) bool { return key.ID == id })
}

func (f *fixture) remotePolicy(id string) management.Policy {
	f.Helper()
	return find(f, f.netbird.Policies, func(policy management.Policy) bool { return policy.ID == id })
}

func find[T any](f *fixture, list func(context.Context) ([]T, error), matches func(T) bool) (found T) {
	f.Helper()
	items, err := list(f.ctx())
	f.must(err)
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return found
}

// checkKeyStored returns an error unless the recorded key is valid and is the one in the Secret.
func (f *fixture) checkKeyStored(key *v1alpha1.SetupKey) error {
	f.Helper()
	secret := secretOf(key)
	if err := errors.Join(cluster.Refresh(f.T, key), cluster.Refresh(f.T, secret)); err != nil {
		return err
	}
	remote, stored := f.remoteKey(key.Status.SetupKeyID), string(secret.Data["setup-key"])
	if remote.State != management.KeyValid || len(stored) != 36 || !strings.HasPrefix(remote.Key, stored[:5]) {
		return fmt.Errorf("the Secret does not hold the key %q, whose state is %q", key.Status.SetupKeyID, remote.State)
	}
	return nil
}

func sorted(items ...string) []string { return slices.Sorted(slices.Values(items)) }
