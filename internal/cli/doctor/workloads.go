package doctor

import (
	"fmt"
	"path"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// This file checks the manager and the proxy: their Deployments, their configuration and their accounts.

func checkWorkloads(e *checker) string {
	if _, ok := known(e, "list Deployments", e.Deployments); !ok {
		return ""
	}
	var running []string
	for _, component := range []string{"manager", "proxy"} {
		deployment := e.deployment(component)
		if deployment == nil {
			continue
		}
		wanted, ready := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status.ReadyReplicas
		state := fmt.Sprintf("The %s has %d of %d replicas ready", component, ready, wanted)
		pods := fmt.Sprintf("kubectl -n %s describe pods -l %s=%s", deployment.Namespace, componentLabel, component)
		switch {
		case wanted == 0:
			e.report(Problem, NoReplica, fmt.Sprintf("The %s is scaled to zero", component),
				fmt.Sprintf("kubectl -n %s scale deployment %s --replicas 2", deployment.Namespace, deployment.Name))
		case ready == 0:
			e.report(Problem, NoReplica, state, "See why: "+pods)
		case ready < wanted:
			e.report(Warning, FewReplicas, state, "See why: "+pods)
		case deployment.Status.Replicas > deployment.Status.UpdatedReplicas:
			e.report(Warning, FewReplicas, fmt.Sprintf("The rollout of the %s has not finished", component),
				"If that lasts, see why: "+pods)
		}
		running = append(running, state)
	}
	switch {
	case len(running) > 0:
		return strings.Join(running, ". ")
	case e.runsOutsideCluster():
		return "The manager runs outside the cluster, as under `tenure up`, so there are no Deployments to check"
	}
	e.report(Warning, NoReplica, "The namespace "+e.Identity.Namespace+" has no Deployment of the chart's",
		"If Tenure is elsewhere, give --namespace. Otherwise: "+e.reinstall())
	return ""
}

func checkConfiguration(e *checker) string {
	object, ok := known(e, "read the CapsuleConfiguration", e.Configuration)
	name := "The CapsuleConfiguration " + e.ConfigurationName
	if !ok {
		return ""
	}
	if object == nil {
		e.report(Problem, ConfigurationMissing, name+" does not exist",
			"If another is active, give --configuration-name. Otherwise the manager makes it. "+e.readLog())
		return ""
	}
	switch ready := meta.FindStatusCondition(object.Status.Conditions, v1beta2.ReadyCondition); {
	case ready == nil || ready.ObservedGeneration != object.Generation:
		e.report(Problem, ConfigurationNotReady, name+" has not been reconciled since its last change", e.readLog())
	case ready.Status != metav1.ConditionTrue:
		e.report(Problem, ConfigurationNotReady, name+" is not Ready: "+ready.Message,
			"Fix what the message names. "+e.readLog())
	}
	return name + " is Ready"
}

func checkRBAC(e *checker) string {
	e.checkAccount("manager", e.Identity.Manager(), e.Manager)
	if e.Proxy.Err == nil && !e.Proxy.Value.Exists && e.Deployments.Err == nil && e.deployment("proxy") == nil && !e.runsOutsideCluster() {
		return "The manager has the rights that it needs, and no proxy is installed"
	}
	e.checkAccount("proxy", e.Identity.Proxy(), e.Proxy)
	return "The manager and the proxy have the rights that they need"
}

func (e *checker) checkAccount(component string, account install.Account, fact Fact[Rights]) {
	rights, ok := known(e, "review the rights of the "+component, fact)
	if !ok {
		return
	}
	title := fmt.Sprintf("The %s's ServiceAccount %s/%s", component, account.Namespace, account.Name)
	if !rights.Exists {
		e.report(Problem, AccountMissing, title+" does not exist",
			"If it is another, give --namespace and --service-account. Otherwise: "+e.reinstall())
	}
	if len(rights.Missing) > 0 {
		lacks := make([]string, len(rights.Missing))
		for i, right := range rights.Missing {
			lacks[i] = describeRight(right)
		}
		e.report(Problem, RightsMissing, title+" may not "+policy.Enumerate(lacks), e.reinstall())
	}
	if rights.ClusterAdmin {
		e.report(Warning, RightsExcess, title+" may do anything, as cluster-admin may",
			"It needs only its own roles. Find the other binding: kubectl get clusterrolebindings -o wide")
	}
}

func describeRight(right authorizationv1.ResourceAttributes) string {
	resource := schema.GroupResource{Group: right.Group, Resource: right.Resource}
	text := right.Verb + " " + path.Join(resource.String(), right.Subresource)
	if right.Name != "" {
		text += " " + right.Name
	}
	if right.Namespace != "" {
		text += " in " + right.Namespace
	}
	return text
}
