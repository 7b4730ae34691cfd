package directory

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

const (
	// peerPrefix starts the name of a peer that has no user, whatever the naming's prefix.
	peerPrefix = "netbird:peer:"
	// reservedPrefix starts the names that have built-in rights in Kubernetes.
	reservedPrefix = "system:"
)

// Naming says which peers are callers, and what Kubernetes calls them.
type Naming struct {
	// Prefix goes before every user and group.
	Prefix string
	// ByEmail names users by their e-mail address in place of their id.
	ByEmail bool
	// IncludeAll passes on the group All, which every peer is in.
	IncludeAll bool
	// Groups, if any, are the ids of the only groups that are passed on.
	Groups []string
	// SetupKeyGroups are the ids of the groups whose peers are admitted without a user.
	SetupKeyGroups []string
}

// Validate rejects a prefix that would make every name unusable.
func (n Naming) Validate() error {
	if !usable(n.Prefix + "name") {
		return fmt.Errorf("the prefix %q must not start with %q or a space, or have control characters", n.Prefix, reservedPrefix)
	}
	return nil
}

// BarredError says why a known peer may not call.
type BarredError string

func (e BarredError) Error() string { return string(e) }

// snapshot holds the decision for every peer, by exact address.
type snapshot map[netip.Addr]decision

type decision struct {
	caller tenancy.Caller
	barred BarredError
	// unsettled says that the list of users is too old to bar the peer.
	unsettled bool
}

// checkComplete looks for the proxy's own peer and its groups. The server answers 200 with a partial list if the token has
// too few rights, and omits groups if it fails to read them.
func checkComplete(peers []management.Peer, own netip.Addr) error {
	for _, peer := range peers {
		if address, err := netip.ParseAddr(peer.IP); err == nil && address.Unmap() == own && len(peer.Groups) > 0 {
			return nil
		}
	}
	return errors.New("the list of peers lacks the proxy's own, or its groups; the token must be a service user's or an auditor's")
}

// refusedUsers returns the users of logged-in peers who are absent from the list, blocked or unapproved.
func refusedUsers(peers []management.Peer, users []management.User) sets.Set[string] {
	refused := sets.New[string]()
	for _, peer := range peers {
		if peer.UserID != "" && !peer.LoginExpired {
			refused.Insert(peer.UserID)
		}
	}
	for _, user := range users {
		if !isBlocked(user) && !user.PendingApproval {
			refused.Delete(user.ID)
		}
	}
	return refused
}

func isBlocked(user management.User) bool { return user.IsBlocked || user.Status == "blocked" }

// newSnapshot decides on all peers.
func newSnapshot(peers []management.Peer, users []management.User, unsettled sets.Set[string], naming Naming) snapshot {
	index := userIndex{byID: map[string]management.User{}, emails: map[string]int{}}
	for _, user := range users {
		index.byID[user.ID] = user
		index.emails[strings.ToLower(user.Email)]++
	}

	decisions := snapshot{}
	for _, peer := range peers {
		address, err := netip.ParseAddr(peer.IP)
		if err != nil {
			continue
		}
		address = address.Unmap()
		if _, taken := decisions[address]; taken {
			decisions[address] = decision{barred: "several peers have this address"}
			continue
		}
		name, barred := naming.nameOf(peer, index)
		decisions[address] = decision{tenancy.Caller{Name: name, Groups: naming.groupsOf(peer)}, barred, unsettled.Has(peer.UserID)}
	}
	return decisions
}

type userIndex struct {
	byID map[string]management.User
	// emails counts the users of each e-mail address.
	emails map[string]int
}

func (n Naming) nameOf(peer management.Peer, index userIndex) (string, BarredError) {
	user, listed := index.byID[peer.UserID]
	name := n.Prefix + peer.UserID
	if n.ByEmail {
		name = n.Prefix + user.Email
	}
	switch {
	case peer.UserID != "" && isBlocked(user):
		return "", "the peer's user is blocked"
	case peer.LoginExpired:
		return "", "the peer's login has expired, or its user is blocked; run netbird up"
	case peer.ApprovalRequired:
		return "", "the peer awaits approval"
	case peer.UserID == "":
		if !slices.ContainsFunc(peer.Groups, func(group management.GroupRef) bool { return slices.Contains(n.SetupKeyGroups, group.ID) }) {
			return "", "the peer was enrolled by a setup key, and is in no group that admits such peers"
		}
		name = peerPrefix + peer.ID
	case !listed:
		return "", "the peer's user is not in the account"
	case user.PendingApproval:
		return "", "the peer's user awaits approval"
	case n.ByEmail && (user.Email == "" || index.emails[strings.ToLower(user.Email)] > 1):
		return "", "the peer's user has no e-mail address of its own"
	case strings.HasPrefix(name, peerPrefix):
		return "", "the name of the peer's user is reserved for peers without one"
	}
	if !usable(name) {
		return "", "the name of the peer's user is reserved, or has control characters or surrounding spaces"
	}
	return name, ""
}

func (n Naming) groupsOf(peer management.Peer) []string {
	var groups []string
	for _, group := range peer.Groups {
		isAll := group.Name == management.AllGroup
		wanted := slices.Contains(n.Groups, group.ID) || (len(n.Groups) == 0 && !isAll) || (n.IncludeAll && isAll)
		if name := n.Prefix + group.Name; wanted && group.Name != "" && usable(name) {
			groups = append(groups, name)
		}
	}
	// The server's order varies, and a change of groups ends a caller's streams.
	slices.Sort(groups)
	return slices.Compact(groups)
}

func usable(name string) bool {
	return name != "" && !strings.HasPrefix(name, reservedPrefix) && name == strings.TrimSpace(name) &&
		!strings.ContainsFunc(name, unicode.IsControl)
}
