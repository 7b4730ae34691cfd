package configuration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/isolation"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// This file has what the isolation of every Tenant needs of the API server.

// ensurePolicies publishes the admission policies, and returns nil once the last is seen to deny. That needs the webhooks to answer.
func (r *Reconciler) ensurePolicies(ctx context.Context, mayProbe bool) error {
	write := func(object client.Object, setSpec func()) error {
		result, err := controllerutil.CreateOrUpdate(ctx, r.Client, object, func() error {
			setSpec()
			return nil
		})
		r.policyInForce = r.policyInForce && result == controllerutil.OperationResultNone
		return err
	}
	for _, wanted := range isolation.Policies() {
		policy := &registration.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}}
		binding := &registration.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}}
		if err := errors.Join(
			write(policy, func() { policy.Spec = wanted.Spec }), write(binding, func() { binding.Spec = isolation.BindingOf(wanted.Name) }),
		); err != nil {
			return fmt.Errorf("publishing the admission policy %s: %w", wanted.Name, err)
		}
	}
	if r.policyInForce || !mayProbe {
		return nil
	}
	err := r.Live.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: isolation.ProbePrefix, Labels: labels.Set{v1beta2.SystemPriorityLabel: v1beta2.SystemPriorityDenied},
	}}, client.DryRunAll)
	switch {
	case err == nil:
		return reconciler.PendingError("Waiting for the API server to load the admission policy " + isolation.PolicyName)
	case strings.Contains(err.Error(), isolation.PolicyName):
		r.policyInForce = true
		return nil
	}
	return reconciler.PendingError("Waiting for the admission policy to deny a dry run: " + err.Error())
}

// levelLifetime is how long a change of the API server's default level can go unnoticed.
const levelLifetime = 10 * time.Minute

type probedLevel struct {
	v1beta2.PodSecurityLevel
	at time.Time
}

const errLevelIsNew = reconciler.PendingError("Waiting for every replica of the manager to learn the default Pod Security level")

// defaultLevel returns the level to record. The recorded one stands while the API server does not tell.
func (r *Reconciler) defaultLevel(ctx context.Context, recorded v1beta2.PodSecurityLevel) (v1beta2.PodSecurityLevel, error) {
	if time.Since(r.level.at) >= levelLifetime {
		level, err := r.probeLevel(ctx)
		switch {
		case err != nil && recorded == "":
			return "", fmt.Errorf("finding the default Pod Security level, without which new namespaces get restricted: %w", err)
		case err != nil:
			logr.FromContextOrDiscard(ctx).Error(err, "Could not confirm the default Pod Security level", "level", recorded)
			level = recorded
		}
		r.level = probedLevel{level, time.Now()}
	}
	if r.level.PodSecurityLevel != recorded {
		return r.level.PodSecurityLevel, errLevelIsNew
	}
	return recorded, nil
}

// probeLevel tries Kubernetes' own namespaces first, so that most clusters need none of Tenure's.
func (r *Reconciler) probeLevel(ctx context.Context) (v1beta2.PodSecurityLevel, error) {
	var failures []error
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespacePublic, corev1.NamespaceNodeLease, tenancy.ProbeNamespace} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := r.Live.Get(ctx, client.ObjectKey{Name: name}, namespace)
		if apierrors.IsNotFound(err) && name == tenancy.ProbeNamespace && !slices.ContainsFunc(failures, isPassing) {
			err = r.Live.Create(ctx, namespace)
		}
		var level v1beta2.PodSecurityLevel
		if err == nil {
			level, err = install.ProbePodSecurity(ctx, r.Core, namespace)
		}
		if err == nil {
			return level, nil
		}
		failures = append(failures, fmt.Errorf("in the namespace %s: %w", name, err))
	}
	return "", errors.Join(failures...)
}

// isPassing reports whether another try in the same namespace may succeed.
func isPassing(err error) bool { return !errors.Is(err, install.ErrOwnLevel) }
