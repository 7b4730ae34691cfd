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

func checkWorkloads(e *examination) string {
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
			e.note(Problem, NoReplica, fmt.Sprintf("The %s is scaled to zero", component), fmt.Sprintf("kubectl -n %s scale deployment %s --replicas 2", deployment.Namespace, deployment.Name))
		case ready == 0:
			e.note(Problem, NoReplica, state, "See why: "+pods)
		case ready < wanted:
			e.note(Warning, FewReplicas, state, "See why: "+pods)
		case deployment.Status.Replicas > deployment.Status.UpdatedReplicas:
			e.note(Warning, FewReplicas, fmt.Sprintf("The rollout of the %s has not finished", component), "If that lasts, see why: "+pods)
		}
		running = append(running, state)
	}
	switch {
	case len(running) > 0:
		return strings.Join(running, ". ")
	case e.outside():
		return "The manager runs outside the cluster, as under `tenure up`, so there are no Deployments to check"
	}
	e.note(Warning, NoReplica, "The namespace "+e.Identity.Namespace+" has no Deployment of the chart's", "If Tenure is elsewhere, give --namespace. Otherwise: "+e.reinstall())
	return ""
}

func checkConfiguration(e *examination) string {
	object, ok := known(e, "read the CapsuleConfiguration", e.Configuration)
	name := "The CapsuleConfiguration " + e.ConfigurationName
	if !ok {
		return ""
	}
	if object == nil {
		e.note(Problem, ConfigurationMissing, name+" does not exist", "If another is active, give --configuration-name. Otherwise the manager makes it. "+e.readLog())
		return ""
	}
	switch ready := meta.FindStatusCondition(object.Status.Conditions, v1beta2.ReadyCondition); {
	case ready == nil || ready.ObservedGeneration != object.Generation:
		e.note(Problem, ConfigurationNotReady, name+" has not been put in force since its last change", e.readLog())
	case ready.Status != metav1.ConditionTrue:
		e.note(Problem, ConfigurationNotReady, name+" is not Ready: "+ready.Message, "Mend what that names; the manager keeps trying")
	}
	return name + " is Ready"
}
