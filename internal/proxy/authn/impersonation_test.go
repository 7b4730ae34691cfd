package authn

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestConstrainedImpersonation(t *testing.T) {
	rights := []string{"impersonate:user-info users/erin", "impersonate-on:user-info:list pods/"}
	for name, test := range map[string]struct {
		minor, as, resource string
		allowed             bool
	}{
		"the user and the request":   {"36", "erin", "pods", true},
		"a distribution's version":   {"37+", "erin", "pods", true},
		"another request":            {"36", "erin", "secrets", false},
		"another user":               {"36", "frank", "pods", false},
		"an API server that has not": {"35", "erin", "pods", false},
	} {
		impersonation := &Impersonation{
			Allows: func(_ context.Context, _ *Principal, right authorizationv1.ResourceAttributes) (bool, error) {
				return slices.Contains(rights, right.Verb+" "+right.Resource+"/"+right.Name), nil
			},
			Constrained: func() bool { return HonoursConstraints(&version.Info{Minor: test.minor}) },
		}
		r := httptest.NewRequest(http.MethodGet, "/api/v1/namespaces/web/"+test.resource, nil)
		r.Header.Set("Impersonate-User", test.as)
		sender := &Principal{DefaultInfo: user.DefaultInfo{Name: "agent"}}
		who := &Identity{Principal: sender, Credential: Credential{Sender: sender}}
		err := impersonation.apply(r, who)
		if test.allowed && (err != nil || who.Name != test.as) || !test.allowed && (!apierrors.IsForbidden(err) || who.Name != "agent") {
			t.Errorf("%s: the caller is %s, with %v", name, who.Name, err)
		}
	}
}
