package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/netbird/management"
	"github.com/tenure-project/tenure/internal/netbird/plan"
)

func (a *account) convergeClusterProxy(ctx context.Context, rc *reconciliation[*v1alpha1.ClusterProxy]) error {
	proxy := rc.object
	if err := a.claimClusterName(ctx, rc); err != nil {
		return err
	}
	authorized, err := a.reviewAccount(ctx, proxy)
	if err != nil {
		return err
	}
	rc.set(authorized)

	key := &v1alpha1.SetupKey{ObjectMeta: childOf(proxy)}
	if err := a.ensure(ctx, proxy, key, func() { key.Spec = plan.ProxyKey(proxy) }); err != nil {
		return err
	}
	groups, groupIDs, err := a.checkReachability(ctx, rc)
	if err != nil {
		rc.set(failed(v1alpha1.ReachableCondition, metav1.ConditionUnknown, err))
		return err
	}
	a.checkExclusive(ctx, rc, groupIDs)
	identityArgs, err := plan.IdentityArgs(proxy.Spec.Identity, groups)
	if err := cmp.Or(err, plan.CheckKeyReady(key, groupIDs)); err != nil {
		return err
	}
	if err := a.shareToken(ctx, proxy); err != nil {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: childOf(proxy)}
	wanted := a.workload.Deployment(proxy, key, identityArgs)
	if err := a.ensure(ctx, proxy, deployment, func() { plan.Repair(&deployment.Spec, wanted) }); err != nil {
		return err
	}
	if authorized.Status != metav1.ConditionTrue {
		return &plan.Problem{Reason: v1alpha1.UnauthorizedReason, Message: authorized.Message}
	}
	return plan.CheckAvailable(deployment)
}

func (a *account) claimClusterName(ctx context.Context, rc *reconciliation[*v1alpha1.ClusterProxy]) error {
	var all v1alpha1.ClusterProxyList
	if err := a.live.List(ctx, &all); err != nil {
		return err
	}
	honoured := slices.DeleteFunc(all.Items, func(other v1alpha1.ClusterProxy) bool { return !a.listed(other.Namespace) })
	if err := plan.CheckClusterName(rc.object, honoured); err != nil {
		return err
	}
	rc.object.Status.DNSLabel = plan.DNSLabel(rc.object)
	return rc.save(ctx)
}

func (a *account) reviewAccount(ctx context.Context, proxy *v1alpha1.ClusterProxy) (metav1.Condition, error) {
	name := proxy.Spec.ServiceAccountName
	if err := a.live.Get(ctx, client.ObjectKey{Namespace: proxy.Namespace, Name: name}, &corev1.ServiceAccount{}); apierrors.IsNotFound(err) {
		return plan.Authorized(name, false, nil), nil
	} else if err != nil {
		return metav1.Condition{}, err
	}
	lacks, err := install.Account{Namespace: proxy.Namespace, Name: name}.Lacks(ctx, a.live, plan.ProxyRights...)
	return plan.Authorized(name, true, lacks), err
}

// checkReachability sets Reachable, and returns the groups that it resolved for that.
func (a *account) checkReachability(
	ctx context.Context, rc *reconciliation[*v1alpha1.ClusterProxy],
) (groups plan.Groups, joined []string, err error) {
	if groups, err = a.groupsFor(ctx, rc.object.Namespace); err != nil {
		return groups, nil, err
	}
	if joined, err = groups.ResolveJoined("spec.groups", rc.object.Spec.Groups); err != nil {
		return groups, nil, err
	}
	policies, err := a.remote.Policies(ctx)
	if err != nil {
		return groups, nil, err
	}
	rc.set(plan.Reachable(joined, groups.Remote, policies))
	return groups, joined, nil
}

// checkExclusive sets Exclusive. It holds nothing back, since the proxy is no worse off for running.
func (a *account) checkExclusive(ctx context.Context, rc *reconciliation[*v1alpha1.ClusterProxy], groupIDs []string) {
	peers, err := a.remote.Peers(ctx)
	exclusive := plan.Exclusive(rc.object, groupIDs, peers)
	if err != nil {
		exclusive = failed(v1alpha1.ExclusiveCondition, metav1.ConditionUnknown, err)
	}
	rc.set(exclusive)
	if exclusive.Status != metav1.ConditionTrue {
		rc.warning, rc.recheck = exclusive.Message, recheckProblem
	}
}

// checkToken asks NetBird only about a token that it has not accepted before, since the proxies need that token's whole rate.
func (a *account) checkToken(ctx context.Context, token string) error {
	if token == a.acceptedToken {
		return nil
	}
	users, err := a.reader.Users(ctx)
	if err != nil {
		return fmt.Errorf("trying the token of --netbird-proxy-token-file: %w", err)
	}
	if err := management.CheckReadOnly(users); err != nil {
		return &plan.Problem{Reason: v1alpha1.UnauthorizedReason, Message: "--netbird-proxy-token-file: " + err.Error()}
	}
	a.acceptedToken = token
	return nil
}

// shareToken gives the proxy the read-only token.
func (a *account) shareToken(ctx context.Context, proxy *v1alpha1.ClusterProxy) error {
	token, err := a.options.proxyToken()
	if err != nil {
		return &plan.Problem{Reason: v1alpha1.UnauthorizedReason, Message: err.Error()}
	}
	if err := a.checkToken(ctx, token); err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: childOf(proxy)}
	return a.ensure(ctx, proxy, secret, func() { secret.Data = map[string][]byte{plan.TokenField: []byte(token)} })
}

func (a *account) ensure(ctx context.Context, proxy *v1alpha1.ClusterProxy, child client.Object, change func()) error {
	if err := a.loadChild(ctx, proxy, child); err != nil {
		return err
	}
	return saveChild(ctx, a.live, proxy, child, change)
}

func childOf(proxy *v1alpha1.ClusterProxy) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: proxy.Namespace, Name: plan.ChildName(proxy), Labels: plan.Labels(proxy)}
}
