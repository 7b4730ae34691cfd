// Package authn finds out who sent a request, and as whom it acts.
package authn

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// recheckInterval is how often the credential of an open watch or session is checked again.
const recheckInterval = 5 * time.Second

// Credential is what a Method found in a request.
type Credential struct {
	Sender *Principal
	// Token is set if the API server itself would accept the sender.
	Token string
}

// Method is one way to authenticate. It returns nil for a request that does not use it, and never
// changes the request.
type Method func(*http.Request) (*Credential, error)

// Identity is the caller of a request: its sender, or the user that the sender impersonates.
type Identity struct {
	*Principal
	Credential
	// Impersonation holds the impersonation headers, without the groups that were dropped.
	Impersonation http.Header
}

// Impersonated reports whether the sender impersonates the caller.
func (i *Identity) Impersonated() bool { return i.Impersonation != nil }

// InGroups returns the caller with more groups, for the proxy to impersonate. It fails if headers cannot carry the caller.
func (i *Identity) InGroups(groups ...string) (_ *Identity, possible bool) {
	info := i.DefaultInfo
	info.Groups = append(slices.Clip(info.Groups), groups...)
	return &Identity{Principal: newPrincipal(info, i.Expires), Credential: Credential{Sender: i.Sender}}, i.fitsHeaders()
}

// Authenticator identifies requests.
type Authenticator struct {
	// Methods are tried in order, and the first that succeeds decides.
	Methods       []Method
	Impersonation *Impersonation
}

// Identify returns the caller of a request, or the refusal.
func (a *Authenticator) Identify(r *http.Request) (*Identity, error) {
	credential, err := a.authenticate(r)
	if err != nil {
		return nil, err
	}
	who := &Identity{Principal: credential.Sender, Credential: *credential}
	if err := a.Impersonation.apply(r, who); err != nil {
		return nil, err
	}
	if who.Token == "" && !who.fitsHeaders() {
		return nil, invalid("the user's name or groups have control characters or surrounding spaces")
	}
	return who, nil
}

func (a *Authenticator) authenticate(r *http.Request) (*Credential, error) {
	var failure error
	for _, method := range a.Methods {
		credential, err := method(r)
		if err == nil && credential != nil {
			return credential, nil
		}
		// A failed check takes precedence over a rejection, because that credential may be valid.
		if err != nil && (failure == nil || apierrors.IsUnauthorized(failure)) {
			failure = err
		}
	}
	if failure == nil {
		failure = invalid("the request has no credential")
	}
	return nil, failure
}

// WhileValid returns a context that ends once the request would no longer be identified as who.
func (a *Authenticator) WhileValid(r *http.Request, who *Identity) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(r.Context())
	r = r.Clone(ctx)
	go func() {
		for {
			wait := recheckInterval
			if left := time.Until(who.Sender.Expires); left > 0 {
				wait = min(wait, left)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			if now, err := a.Identify(r); err != nil || now.Key != who.Key {
				cancel(errors.New("the credential is no longer valid"))
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func invalid(why string) error { return apierrors.NewUnauthorized("Unauthorized: " + why) }
