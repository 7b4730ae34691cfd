package directory

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/netbird/management"
)

var (
	all      = management.GroupRef{ID: "g-all", Name: "All"}
	team     = management.GroupRef{ID: "g-team", Name: "team"}
	runners  = management.GroupRef{ID: "g-runners", Name: "runners"}
	own      = netip.MustParseAddr("100.64.0.1")
	ownPeer  = management.Peer{ID: "proxy", IP: own.String(), Groups: []management.GroupRef{all}}
	laptop   = netip.MustParseAddr("100.64.0.12")
	prefixed = Naming{Prefix: "netbird:"}
)

type account struct {
	peer   management.Peer
	user   management.User
	others []management.User
	naming Naming
}

func usualAccount() account {
	return account{
		peer:   management.Peer{ID: "p1", IP: laptop.String(), UserID: "u1", Groups: []management.GroupRef{team, all, runners}},
		user:   management.User{ID: "u1", Email: "alice@example.com", Status: "active"},
		naming: prefixed,
	}
}

func (a account) decision() decision {
	return newSnapshot([]management.Peer{ownPeer, a.peer}, append(a.others, a.user), nil, a.naming)[laptop]
}

func TestNames(t *testing.T) {
	both := []string{"netbird:runners", "netbird:team"}
	for name, test := range map[string]struct {
		change func(*account)
		want   tenancy.Caller
	}{
		"by default": {func(*account) {}, tenancy.Caller{Name: "netbird:u1", Groups: both}},
		"by e-mail":  {func(a *account) { a.naming.ByEmail = true }, tenancy.Caller{Name: "netbird:alice@example.com", Groups: both}},
		"no prefix":  {func(a *account) { a.naming.Prefix = "" }, tenancy.Caller{Name: "u1", Groups: []string{"runners", "team"}}},
		"with All":   {func(a *account) { a.naming.IncludeAll = true }, tenancy.Caller{Name: "netbird:u1", Groups: append([]string{"netbird:All"}, both...)}},
		"allow-list": {func(a *account) { a.naming.Groups = []string{team.ID} }, tenancy.Caller{Name: "netbird:u1", Groups: both[1:]}},
		"an admitted setup key": {
			func(a *account) { a.peer.UserID, a.naming.SetupKeyGroups = "", []string{runners.ID} },
			tenancy.Caller{Name: "netbird:peer:p1", Groups: both},
		},
		"unusable groups": {
			func(a *account) {
				a.naming.Prefix, a.peer.Groups = "", []management.GroupRef{{Name: "system:masters"}, {Name: "admins "}, {Name: "a\nb"}, {}, team}
			},
			tenancy.Caller{Name: "u1", Groups: []string{"team"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := usualAccount()
			test.change(&a)
			got := a.decision()
			if difference := cmp.Diff(test.want, got.caller); difference != "" || got.barred != "" {
				t.Errorf("barred %q, (-want +got):\n%s", got.barred, difference)
			}
		})
	}
}

func TestWhoIsBarred(t *testing.T) {
	for want, changes := range map[string][]func(*account){
		"blocked":            {func(a *account) { a.user.IsBlocked = true }, func(a *account) { a.user.Status = "blocked" }},
		"login has expired":  {func(a *account) { a.peer.LoginExpired = true }},
		"awaits approval":    {func(a *account) { a.peer.ApprovalRequired = true }, func(a *account) { a.user.PendingApproval = true }},
		"not in the account": {func(a *account) { a.user.ID = "another" }},
		"setup key": {
			func(a *account) { a.peer.UserID = "" },
			func(a *account) { a.peer.UserID, a.naming.SetupKeyGroups = "", []string{"g-other"} },
		},
		"e-mail": {
			func(a *account) { a.naming.ByEmail, a.user.Email = true, "" },
			func(a *account) {
				a.naming.ByEmail, a.others = true, []management.User{{ID: "u2", Email: "Alice@example.com"}}
			},
		},
		"reserved": {
			func(a *account) { a.naming, a.user.Email = Naming{ByEmail: true}, "system:admin" },
			func(a *account) { a.naming.ByEmail, a.user.Email = true, "peer:p2" },
		},
	} {
		for i, change := range changes {
			a := usualAccount()
			change(&a)
			if got := a.decision(); !strings.Contains(string(got.barred), want) || got.caller.Name != "" {
				t.Errorf("%s, case %d: got %+v", want, i, got)
			}
		}
	}
}

func TestNoNameBecomesASystemName(t *testing.T) {
	const target = "system:masters"
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"", " ", "\t", "sys", "tem:", "system:", "masters"}), 0, 3), func(parts []string) string {
		return strings.Join(parts, "")
	})
	rapid.Check(t, func(t *rapid.T) {
		a := usualAccount()
		a.naming = Naming{Prefix: text.Draw(t, "prefix"), ByEmail: true}
		a.user.Email, a.peer.Groups = text.Draw(t, "user"), []management.GroupRef{{Name: text.Draw(t, "group")}, {Name: target}}
		caller := a.decision().caller
		for _, name := range append(caller.Groups, caller.Name) {
			if strings.HasPrefix(strings.TrimSpace(name), "system:") {
				t.Fatalf("got %q", name)
			}
		}
	})
}

func TestAnAddressThatTwoPeersHaveNamesNeither(t *testing.T) {
	a := usualAccount()
	decisions := newSnapshot([]management.Peer{ownPeer, a.peer, a.peer}, []management.User{a.user}, nil, prefixed)
	if decisions[laptop].barred == "" {
		t.Errorf("got %+v", decisions[laptop])
	}
}

func TestAPartialListIsNoSnapshot(t *testing.T) {
	groupless := ownPeer
	groupless.Groups = nil
	for name, peers := range map[string][]management.Peer{"without the proxy": {usualAccount().peer}, "without groups": {groupless}} {
		if checkComplete(peers, own) == nil {
			t.Errorf("a list %s was accepted", name)
		}
	}
}
