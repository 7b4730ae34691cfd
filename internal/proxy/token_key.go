package proxy

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/tenure-project/tenure/internal/proxy/filter"
)

const (
	tokenKeySecret = "tenure-proxy-continue-key"
	tokenKeyField  = "key"
)

// sharedTokenKey returns the key that seals continue tokens. The first replica makes it.
func sharedTokenKey(ctx context.Context, secrets coreclient.SecretInterface) ([]byte, error) {
	fresh := make([]byte, filter.TokenKeyBytes)
	// It never fails.
	_, _ = rand.Read(fresh)

	secret, err := secrets.Get(ctx, tokenKeySecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: tokenKeySecret}, Data: map[string][]byte{tokenKeyField: fresh}}
		secret, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		secret, err = secrets.Get(ctx, tokenKeySecret, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		// The account of a ClusterProxy has no rights in its namespace.
		logr.FromContextOrDiscard(ctx).Error(err, "Could not share the key of continue tokens, so only this replica can continue its lists")
		return fresh, nil
	case err != nil:
		return nil, fmt.Errorf("reading the Secret %s: %w", tokenKeySecret, err)
	case len(secret.Data[tokenKeyField]) != len(fresh):
		return nil, fmt.Errorf("the Secret %s must have a %q of %d bytes; delete it to have a new one made",
			tokenKeySecret, tokenKeyField, len(fresh))
	}
	return secret.Data[tokenKeyField], nil
}
