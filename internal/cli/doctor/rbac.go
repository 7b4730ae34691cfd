package doctor

import (
	"fmt"
	"strings"

	"github.com/tenure-project/tenure/internal/core/policy"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenure-project/tenure/internal/kube/install"
)

// The rules about the two accounts.
const (
	AccountMissing Rule = "account-missing"
	RightsMissing  Rule = "rights-missing"
	RightsExcess   Rule = "rights-excess"
)

func checkRBAC(e *examination) string {
	e.judgeAccount("manager", e.Identity.Manager(), e.Manager)
	if e.Proxy.Err == nil && !e.Proxy.Value.Exists && e.Deployments.Err == nil && e.deployment("proxy") == nil && !e.outside() {
		return "The manager has the rights that it needs, and no proxy is installed"
	}
	e.judgeAccount("proxy", e.Identity.Proxy(), e.Proxy)
	return "The manager and the proxy have the rights that they need"
}

func (e *examination) judgeAccount(component string, account install.Account, fact Fact[Rights]) {
	rights, ok := known(e, "review the rights of the "+component, fact)
	if !ok {
		return
	}
	title := fmt.Sprintf("The %s's ServiceAccount %s/%s", component, account.Namespace, account.Name)
	if !rights.Exists {
		e.note(Problem, AccountMissing, title+" does not exist", "If it is another, give --namespace and --service-account. Otherwise: "+e.reinstall())
	}
	if len(rights.Lacks) > 0 {
		lacks := make([]string, len(rights.Lacks))
		for i, right := range rights.Lacks {
			lacks[i] = describeRight(right)
		}
		e.note(Problem, RightsMissing, title+" may not "+policy.Enumerate(lacks), e.reinstall())
	}
	if rights.Almighty {
		e.note(Warning, RightsExcess, title+" may do anything, as cluster-admin may", "It needs only its own roles. Find the other binding: kubectl get clusterrolebindings -o wide")
	}
}

func describeRight(right authorizationv1.ResourceAttributes) string {
	text := right.Verb + " " + strings.TrimSuffix(schema.GroupResource{Group: right.Group, Resource: right.Resource}.String()+"/"+right.Subresource, "/")
	if right.Name != "" {
		text += " " + right.Name
	}
	if right.Namespace != "" {
		text += " in " + right.Namespace
	}
	return text
}
