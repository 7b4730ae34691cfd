package authn

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
)

func TestDifferentPrincipalsHaveDifferentKeys(t *testing.T) {
	seen := map[[32]byte]user.DefaultInfo{}
	for _, info := range []user.DefaultInfo{
		{Name: "a"}, {Name: "a", UID: "b"}, {Name: "a b"}, {Name: `a" "b`},
		{Name: "a", Groups: []string{"b", "c"}}, {Name: "a", Groups: []string{"b c"}}, {Name: "a", Groups: []string{`b" "c`}},
		{Name: "a", Extra: map[string][]string{"b": {"c"}}}, {Name: "a", Extra: map[string][]string{"b": nil, "c": nil}},
	} {
		key := newPrincipal(info, time.Time{}).Key
		if other, taken := seen[key]; taken {
			t.Errorf("%+v and %+v share a key", info, other)
		}
		seen[key] = info
	}
}

func TestNamesThatHeadersWouldAlterAreRefused(t *testing.T) {
	for _, test := range []struct {
		info    user.DefaultInfo
		token   string
		refused bool
	}{
		{info: user.DefaultInfo{Name: "Ada Lovelace", Groups: []string{"é"}}},
		{info: user.DefaultInfo{Name: "admin "}, refused: true},
		{info: user.DefaultInfo{Name: "a", Groups: []string{" system:masters"}}, refused: true},
		{info: user.DefaultInfo{Name: "a", Extra: map[string][]string{"k": {"x\ny"}}}, refused: true},
		{info: user.DefaultInfo{Name: "admin "}, token: "travels in place of the name"},
	} {
		method := func(*http.Request) (*Credential, error) {
			return &Credential{Sender: newPrincipal(test.info, time.Time{}), Token: test.token}, nil
		}
		authenticator := Authenticator{Methods: []Method{method}, Impersonation: &Impersonation{}}
		if _, err := authenticator.Identify(httptest.NewRequest(http.MethodGet, "/api", nil)); apierrors.IsUnauthorized(err) != test.refused {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
