package doctor

import (
	"fmt"
	"path"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/core/policy"
	"github.com/tenure-project/tenure/internal/kube/install"
)

// The rules about the two accounts.
const (
	AccountMissing Rule = "account-missing"
	RightsMissing  Rule = "rights-missing"
	RightsExcess   Rule = "rights-excess"
)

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
