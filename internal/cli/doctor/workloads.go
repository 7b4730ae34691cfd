package doctor

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// The rules about the Deployments and the configuration.
const (
	NoReplica             Rule = "no-replica"
	FewReplicas           Rule = "few-replicas"
	ConfigurationMissing  Rule = "configuration-missing"
	ConfigurationNotReady Rule = "configuration-not-ready"
)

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
			"Fix what the message names; the manager keeps trying")
	}
	return name + " is Ready"
}
