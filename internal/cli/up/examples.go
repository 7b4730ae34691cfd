package up

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/examples"
	"github.com/tenure-project/tenure/internal/kube/await"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/reconciler"
)

// tenantUsersGroup is the group that the default configuration lists as users.
const tenantUsersGroup = "projectcapsule.dev"

type exampleOwner struct{ name, namespace string }

// exampleOwners are the owners that the examples name, each with the namespace that they create.
var exampleOwners = []exampleOwner{{"alice", "oil-production"}, {"bob", "gas-production"}}

// applyExamples creates the ones that are absent, so that edits survive a restart.
func (r *run) applyExamples(ctx context.Context) error {
	if r.Empty {
		return nil
	}
	objects, err := exampleObjects()
	if err != nil {
		return err
	}
	admin := r.installer.Client
	var namespaces corev1.NamespaceList
	if err := admin.List(ctx, &namespaces); err != nil {
		return err
	}
	var newTenants []*v1beta2.Tenant
	for _, object := range objects {
		err := admin.Get(ctx, client.ObjectKeyFromObject(object), object)
		if !apierrors.IsNotFound(err) {
			if err != nil {
				return err
			}
			continue
		}
		if tenant, ok := object.(*v1beta2.Tenant); ok {
			if taken := takenNamespace(tenant, namespaces.Items); taken != "" {
				fmt.Fprintf(r.report, "Leaving out the example Tenant %s, since the namespace %s is not its own.\n", tenant.Name, taken)
				continue
			}
			newTenants = append(newTenants, tenant)
		}
		if err := install.Apply(ctx, admin, object); err != nil {
			return err
		}
	}
	for _, tenant := range newTenants {
		err := await.Success(ctx, "Tenant "+tenant.Name, func(ctx context.Context) error {
			err := admin.Get(ctx, client.ObjectKeyFromObject(tenant), tenant)
			return cmp.Or(err, reconciler.CheckReady(tenant.Generation, tenant.Status.Conditions))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func exampleObjects() ([]client.Object, error) {
	names, err := fs.Glob(examples.Manifests, "*.yaml")
	if err != nil {
		return nil, err
	}
	names = append(names, teamFiles...)
	files := make([][]byte, len(names))
	for i, name := range names {
		files[i], err = examples.Manifests.ReadFile(name)
		if err != nil {
			return nil, err
		}
	}
	return install.Parse(bytes.Join(files, []byte("\n---\n")))
}

// showViews makes real requests through the proxy. A refusal is shown and does not end the run,
// because the examples may have been edited since the first start.
func (r *run) showViews(ctx context.Context) error {
	if r.Empty {
		return nil
	}
	if err := r.showTeam(ctx); err != nil {
		return err
	}
	fmt.Fprintln(r.report, "\nTwo more Tenants have no class, and grants on storage:")
	for _, owner := range exampleOwners {
		c, err := client.New(r.users[owner.name], client.Options{Scheme: r.installer.Client.Scheme()})
		if err != nil {
			return err
		}
		fmt.Fprintf(r.report, "  %s creates the namespace %s: %s\n", owner.name, owner.namespace, createNamespace(ctx, c, owner.namespace))
	}
	return context.Cause(ctx)
}

func createNamespace(ctx context.Context, owner client.Client, name string) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if owner.Get(ctx, client.ObjectKeyFromObject(namespace), namespace) == nil {
		return "it is there already"
	}
	if err := owner.Create(ctx, namespace); err != nil {
		return err.Error()
	}
	return "it joins the Tenant " + namespace.Labels[v1beta2.TenantLabel]
}

func describeList(ctx context.Context, owner client.Reader, list client.ObjectList) string {
	if err := owner.List(ctx, list); err != nil {
		return err.Error()
	}
	var names []string
	if err := meta.EachListItem(list, func(item runtime.Object) error {
		name, err := meta.NewAccessor().Name(item)
		names = append(names, name)
		return err
	}); err != nil {
		return err.Error()
	}
	return cmp.Or(strings.Join(names, ", "), "(none)")
}

func (r *run) suggestCommands() {
	fmt.Fprintf(r.report, "\nThe proxy is at %s, and the API server at %s. Try, in another terminal:\n\n", r.ProxyPort.HTTPS(),
		r.admin.Host)
	if onPath, _ := exec.LookPath("kubectl"); r.kubectl != "" && r.kubectl != onPath {
		fmt.Fprintf(r.report, "  export PATH=%s:\"$PATH\"\n", shellWord(filepath.Dir(r.kubectl)))
	}
	suggest := func(user, arguments string) {
		fmt.Fprintf(r.report, "  kubectl --kubeconfig %s %s\n", shellWord(shorten(r.folder.kubeconfig(user))), arguments)
	}
	suggest("admin", "get tenants")
	if r.Empty {
		suggest("admin", "explain tenant.spec")
		suggest("alice", "get namespaces")
	} else {
		suggest(developer, "get namespaces")
		suggest(developer, "get pods -A")
		suggest("alice", "create namespace oil-staging")
		suggest("bob", "get namespaces,storageclasses,persistentvolumes")
	}
	fmt.Fprintf(r.report, "\nReady. The log is %s. Ctrl-C stops everything.\n", shorten(r.folder.path(logFile)))
}

// shorten makes a path below the working folder relative to it.
func shorten(path string) string {
	if workDir, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(workDir, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
