package authn

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/tenure-project/tenure/internal/core/tenancy"
)

// Principal is a user as the API server would see it. It never changes.
type Principal struct {
	user.DefaultInfo
	// Key differs between any two principals that an authorizer could tell apart.
	Key [sha256.Size]byte
	// Expires is when its credential expires, if known.
	Expires time.Time
}

// NewPrincipal returns an authenticated user. It refuses the anonymous one.
func NewPrincipal(info user.Info, expires time.Time) (*Principal, error) {
	if info.GetName() == "" || info.GetName() == user.Anonymous {
		return nil, invalid("the credential names no user")
	}
	groups := info.GetGroups()
	if !slices.Contains(groups, user.AllAuthenticated) {
		groups = append(slices.Clip(groups), user.AllAuthenticated)
	}
	return newPrincipal(user.DefaultInfo{Name: info.GetName(), UID: info.GetUID(), Groups: groups, Extra: info.GetExtra()}, expires), nil
}

func newPrincipal(info user.DefaultInfo, expires time.Time) *Principal {
	encoded := fmt.Appendf(nil, "%q %q %q", info.Name, info.UID, info.Groups)
	for _, key := range slices.Sorted(maps.Keys(info.Extra)) {
		encoded = fmt.Appendf(encoded, " %q %q", key, info.Extra[key])
	}
	return &Principal{DefaultInfo: info, Key: sha256.Sum256(encoded), Expires: expires}
}

// Caller returns the principal's name and groups.
func (p *Principal) Caller() tenancy.Caller { return tenancy.Caller{Name: p.Name, Groups: p.Groups} }

// fitsHeaders reports whether impersonation headers can carry the principal unchanged. HTTP trims
// their values, which would turn the user "admin " into "admin".
func (p *Principal) fitsHeaders() bool {
	unfit := func(value string) bool {
		return value != strings.TrimSpace(value) || strings.ContainsFunc(value, unicode.IsControl)
	}
	for _, values := range p.Extra {
		if slices.ContainsFunc(values, unfit) {
			return false
		}
	}
	return !unfit(p.Name) && !unfit(p.UID) && !slices.ContainsFunc(p.Groups, unfit)
}
