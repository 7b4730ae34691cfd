package harness

import (
	"context"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/kube/install"
	"github.com/tenure-project/tenure/internal/kube/scheme"
)

var kinds = scheme.New()

// User is the clients of one identity. They talk to the API server, unless the User came from Via.
type User struct {
	client.WithWatch

	Subject   v1beta2.Subject
	Config    *rest.Config
	Clientset kubernetes.Interface
	// Kubeconfig is the path of a file that holds Config.
	Kubeconfig string

	cluster  *Cluster
	warnings *warningRecorder
}

// User returns a user with a client certificate for exactly that name and those groups.
func (c *Cluster) User(t *testing.T, name string, groups ...string) *User {
	t.Helper()
	user, err := c.certificateUser(name, groups...)
	Must(t, err)
	return user
}

// TenantUser returns a user with a unique name, in UsersGroup and any further groups.
func (c *Cluster) TenantUser(t *testing.T, groups ...string) *User {
	t.Helper()
	return c.User(t, UniqueName("user"), append([]string{UsersGroup}, groups...)...)
}

// ServiceAccount creates the account if need be, and returns it as a user with a token.
func (c *Cluster) ServiceAccount(t *testing.T, namespace, name string) *User {
	t.Helper()
	Must(t, client.IgnoreAlreadyExists(c.ClusterAdmin.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: NamedIn(namespace, name)})))
	config, err := c.installer.AccountConfig(t.Context(), install.Account{Namespace: namespace, Name: name})
	Must(t, err)
	user, err := c.newUser(v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: serviceaccount.MakeUsername(namespace, name)}, config)
	Must(t, err)
	return user
}

// Via returns the same identity, going through a proxy.
func (u *User) Via(t *testing.T, proxy *Replica) *User {
	t.Helper()
	return u.With(t, func(config *rest.Config) { config.Host = proxy.Port.HTTPS() })
}

// With returns a user with a changed copy of the config.
func (u *User) With(t *testing.T, change func(*rest.Config)) *User {
	t.Helper()
	config := rest.CopyConfig(u.Config)
	change(config)
	user, err := u.cluster.newUser(u.Subject, config)
	Must(t, err)
	return user
}

// Kubectl runs the real kubectl, and returns its standard output and error together.
func (u *User) Kubectl(t *testing.T, args ...string) (string, error) {
	t.Helper()
	output, err := u.KubectlCommand(t, args...).CombinedOutput()
	return string(output), err
}

// KubectlApply runs kubectl apply on a manifest.
func (u *User) KubectlApply(t *testing.T, manifest string, flags ...string) (string, error) {
	t.Helper()
	command := u.KubectlCommand(t, append([]string{"apply", "--filename=-"}, flags...)...)
	command.Stdin = strings.NewReader(manifest)
	output, err := command.CombinedOutput()
	return string(output), err
}

// KubectlCommand returns a kubectl that has yet to start, and is killed when the test ends.
func (u *User) KubectlCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), u.cluster.programs.Kubectl, args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+u.Kubeconfig, "KUBECACHEDIR="+u.Kubeconfig+".cache", "KUBERC=off")
	return command
}

// Edit reads the object afresh, lets change alter it, and sends the difference as a merge patch.
// The read is the cluster admin's, so that only the write depends on the user's rights.
func (u *User) Edit(t *testing.T, object client.Object, change func()) error {
	t.Helper()
	Must(t, u.cluster.Refresh(t, object))
	return u.patch(t.Context(), object, change)
}

func (u *User) patch(ctx context.Context, object client.Object, change func()) error {
	before, _ := object.DeepCopyObject().(client.Object)
	change()
	return u.Patch(ctx, object, client.MergeFrom(before))
}

// SetLabel is an Edit that sets one label.
func (u *User) SetLabel(t *testing.T, object client.Object, key, value string) error {
	t.Helper()
	return u.Edit(t, object, func() {
		labels := map[string]string{}
		maps.Copy(labels, object.GetLabels())
		labels[key] = value
		object.SetLabels(labels)
	})
}

// RemoveLabel is an Edit that removes one label.
func (u *User) RemoveLabel(t *testing.T, object client.Object, key string) error {
	t.Helper()
	return u.Edit(t, object, func() { delete(object.GetLabels(), key) })
}

// Touch is an Edit that no policy is about.
func (u *User) Touch(t *testing.T, object client.Object) error {
	t.Helper()
	return u.SetLabel(t, object, "touched", UniqueName("time"))
}

// Sees returns an error unless the user's list of namespaces has exactly those names.
func (u *User) Sees(t *testing.T, namespaces ...string) error {
	t.Helper()
	list, err := u.Clientset.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	var names []string
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return Equal(names, slices.Sorted(slices.Values(namespaces)))
}

// CreateNamespace creates a namespace with a unique name that starts with the prefix, and fails the test if it cannot.
func (u *User) CreateNamespace(t *testing.T, prefix string) *corev1.Namespace {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: Named(UniqueName(prefix))}
	Must(t, u.Create(t.Context(), namespace))
	return namespace
}

// TakeWarnings returns the warnings that the user's Go clients have received since the last call.
func (u *User) TakeWarnings() []string { return u.warnings.take() }

func (c *Cluster) certificateUser(name string, groups ...string) (*User, error) {
	config, err := c.ControlPlane.ClientConfig(name, groups...)
	if err != nil {
		return nil, err
	}
	return c.newUser(v1beta2.Subject{Kind: v1beta2.UserOwner, Name: name}, config)
}

func (c *Cluster) newUser(subject v1beta2.Subject, config *rest.Config) (user *User, err error) {
	user = &User{Subject: subject, Config: config, Kubeconfig: c.path(UniqueName("kubeconfig")), cluster: c, warnings: &warningRecorder{}}
	config.WarningHandlerWithContext = user.warnings
	options := client.Options{Scheme: kinds}
	if c.ClusterAdmin != nil {
		// Discovery is then done once, and the user's first request is the one under test.
		options.Mapper = c.ClusterAdmin.RESTMapper()
	}
	user.WithWatch, err = client.NewWithWatch(config, options)
	if err != nil {
		return nil, err
	}
	user.Clientset, err = kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return user, sandbox.WriteKubeconfig(user.Kubeconfig, config)
}

type warningRecorder struct {
	lock  sync.Mutex
	texts []string
}

func (w *warningRecorder) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.texts = append(w.texts, text)
}

func (w *warningRecorder) take() []string {
	w.lock.Lock()
	defer w.lock.Unlock()
	texts := slices.Clone(w.texts)
	w.texts = nil
	return texts
}

// DialWebSocket opens a WebSocket with the user's certificate, until the test ends.
func (u *User) DialWebSocket(t *testing.T, target, accept string) *websocket.Conn {
	t.Helper()
	security, err := rest.TLSConfigFor(u.Config)
	Must(t, err)
	dialer := websocket.Dialer{TLSClientConfig: security}
	address := strings.Replace(u.Config.Host, "https", "wss", 1) + target
	socket, response, err := dialer.DialContext(t.Context(), address, http.Header{"Accept": {accept}, "Origin": {u.Config.Host}})
	Must(t, err)
	defer response.Body.Close()
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}
