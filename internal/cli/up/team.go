package up

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/examples"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/kube/pki"
)

const (
	developer = "dana"
	teamFile  = "teams/shop.yaml"
)

// teamFiles are those of the teams' kustomization, each after what it needs.
var teamFiles = []string{"teams/standard.yaml", "teams/pull-secret.yaml", "teams/search.yaml", teamFile}

// teamGroups has the groups of the example team's people. The developer is no tenant user, since she needs only her roles.
var teamGroups = map[string][]string{developer: {"shop-developers"}, "olga": {"shop-owners", tenantUsersGroup}}

// takenNamespace returns a namespace of the user's that could keep an example team from becoming Ready, or "".
func takenNamespace(team *v1beta2.Tenant, namespaces []corev1.Namespace) string {
	for _, namespace := range namespaces {
		if team.Spec.ClassName != "" && strings.HasPrefix(namespace.Name, team.Name+"-") && namespace.Labels[v1beta2.TenantLabel] != team.Name {
			return namespace.Name
		}
	}
	return ""
}

func (r *run) issueTeamCredentials(context.Context) error {
	authority, err := pki.Files(r.folder.path("users-ca")).Authority("tenure-up")
	if err != nil {
		return err
	}
	for name, groups := range teamGroups {
		pair, err := authority.IssueClient(name, groups...)
		if err != nil {
			return err
		}
		r.users[name] = sandbox.CertificateConfig(r.ProxyPort.HTTPS(), authority.Cert, pair)
		if err := sandbox.WriteKubeconfig(r.folder.kubeconfig(name), r.users[name]); err != nil {
			return err
		}
	}
	return nil
}

// showTeam prints the example team, what its developer sees, and what she may run.
func (r *run) showTeam(ctx context.Context) error {
	manifest, err := examples.Manifests.ReadFile(teamFile)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.report, "\nThis is a whole team, examples/%s:\n\n", teamFile)
	for line := range strings.Lines(string(manifest)) {
		fmt.Fprint(r.report, "  ", line)
	}
	c, err := client.New(r.users[developer], client.Options{Scheme: r.installer.Client.Scheme()})
	if err != nil {
		return err
	}
	fmt.Fprintf(r.report, "\n%s is one of its developers. Through the proxy, she sees the namespaces: %s\n",
		developer, describeList(ctx, c, &corev1.NamespaceList{}))
	const ownImage = "registry.example.com/shop/web:1"
	fmt.Fprintf(r.report, "She runs %s in shop-dev: %s\n", ownImage, runPod(ctx, c, "web", ownImage))
	fmt.Fprintf(r.report, "She runs nginx in shop-dev: %s\n", runPod(ctx, c, "nginx", "nginx"))
	return nil
}

func runPod(ctx context.Context, c client.Client, name, image string) string {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop-dev", Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: image}}},
	}
	if err := client.IgnoreAlreadyExists(c.Create(ctx, pod)); err != nil {
		return "refused\n  " + err.Error()
	}
	return "admitted"
}
