package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/internal/cli/up/sandbox"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/loopback"
	"github.com/tenure-project/tenure/internal/cli/up/sandbox/process"
	"github.com/tenure-project/tenure/internal/kube/install"
)

const restartPause = time.Second

var (
	variableReference = regexp.MustCompile(`\$\$|\$\(\w+\)`)
	// hostFlags keep the servers on loopback.
	hostFlags = map[string]string{"manager": "--webhook-host", "proxy": "--listening-host"}
)

// Pod is a Pod whose one container runs as a local process, with the Pod's own arguments, environment,
// Secrets and ServiceAccount. Only its ports, its mount paths and its kubeconfig differ.
type Pod struct {
	corev1.Pod

	cluster *Cluster
	// ports has the local port for each containerPort.
	ports      map[int32]loopback.Port
	process    *process.Process
	started    time.Time
	reported   corev1.PodStatus
	lastPassed time.Time
	starts     atomic.Int32
	ready      atomic.Bool
}

// Starts counts the times that the container was started.
func (p *Pod) Starts() int { return int(p.starts.Load()) }

// Port returns the local port for a named port of the container.
func (p *Pod) Port(name string) loopback.Port { return p.resolve(intstr.FromString(name)) }

// Get returns the body of a plain HTTP answer from a named port, and an error unless its status is 200.
func (p *Pod) Get(ctx context.Context, port, path, token string) (string, error) {
	return fetch(ctx, p.Port(port), path, token)
}

// Log returns all that the container has written.
func (p *Pod) Log(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile(p.path() + ".log")
	Must(t, err)
	return string(content)
}

func (p *Pod) container() *corev1.Container { return &p.Spec.Containers[0] }

func (p *Pod) path(elements ...string) string {
	return filepath.Join(p.cluster.path(p.Name), filepath.Join(elements...))
}

func (p *Pod) resolve(target intstr.IntOrString) loopback.Port {
	for _, port := range p.container().Ports {
		if target == intstr.FromString(port.Name) || target == intstr.FromInt32(port.ContainerPort) {
			return p.ports[port.ContainerPort]
		}
	}
	return 0
}

// sync refreshes the volumes, starts the container if it should run, and reports on it.
func (p *Pod) sync(ctx context.Context) error {
	if err := p.mount(ctx); err != nil && p.process == nil {
		return err
	}
	if p.process == nil || p.exited() && p.Spec.RestartPolicy == corev1.RestartPolicyAlways && time.Since(p.started) > restartPause {
		if err := p.launch(ctx); err != nil {
			return err
		}
	}

	phase, ready := corev1.PodRunning, !p.exited()
	if probe := p.container().ReadinessProbe; ready && probe != nil {
		_, err := p.Get(ctx, probe.HTTPGet.Port.String(), probe.HTTPGet.Path, "")
		if err == nil {
			p.lastPassed = time.Now()
		}
		// A kubelet probes less often, and overlooks a failure that is shorter than this.
		overlooked := time.Duration((probe.FailureThreshold-1)*probe.PeriodSeconds) * time.Second
		ready = err == nil || (p.ready.Load() && time.Since(p.lastPassed) < overlooked)
	}
	if p.exited() && p.Spec.RestartPolicy == corev1.RestartPolicyNever {
		phase = corev1.PodFailed
		if p.process.Succeeded() {
			phase = corev1.PodSucceeded
		}
	}
	p.ready.Store(ready)
	return p.report(ctx, phase, ready)
}

func (p *Pod) report(ctx context.Context, phase corev1.PodPhase, ready bool) error {
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if ready {
		condition.Status = corev1.ConditionTrue
	}
	if p.reported.Phase == phase && p.reported.Conditions[0].Status == condition.Status {
		return nil
	}
	blank := &corev1.Pod{ObjectMeta: NamedIn(p.Namespace, p.Name)}
	status := corev1.PodStatus{Phase: phase, Conditions: []corev1.PodCondition{condition}}
	if err := p.cluster.ClusterAdmin.Status().Patch(ctx, &corev1.Pod{ObjectMeta: blank.ObjectMeta, Status: *status.DeepCopy()},
		client.MergeFrom(blank)); err != nil {
		return err
	}
	p.reported = status
	return nil
}

func (p *Pod) exited() bool {
	select {
	case <-p.process.Done():
		return true
	default:
		return false
	}
}

// terminate gives the process its grace period, unless the context ends.
func (p *Pod) terminate(ctx context.Context) {
	p.ready.Store(false)
	if p.process != nil {
		defer context.AfterFunc(ctx, p.process.Kill)()
		p.process.Stop(time.Duration(ptr.Deref(p.Spec.TerminationGracePeriodSeconds, 30)) * time.Second)
	}
}

// mount writes the Pod's Secrets to its folder. Like a kubelet, it replaces a whole volume at once.
func (p *Pod) mount(ctx context.Context) error {
	for _, volume := range p.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		var secret corev1.Secret
		if err := p.cluster.ClusterAdmin.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: volume.Secret.SecretName},
			&secret); err != nil {
			return err
		}
		version := p.path(volume.Name + "." + secret.ResourceVersion)
		previous, _ := os.Readlink(p.path(volume.Name))
		if previous == version {
			continue
		}
		files := secret.Data
		if len(volume.Secret.Items) > 0 {
			files = map[string][]byte{}
			for _, item := range volume.Secret.Items {
				files[item.Path] = secret.Data[item.Key]
			}
		}
		err := os.MkdirAll(version, 0o700)
		for name, content := range files {
			err = errors.Join(err, os.WriteFile(filepath.Join(version, name), content, 0o600))
		}
		if err := errors.Join(err, os.Symlink(version, p.path("next")), os.Rename(p.path("next"), p.path(volume.Name)),
			os.RemoveAll(previous)); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pod) launch(ctx context.Context) error {
	if p.Starts() == 0 {
		p.ports = map[int32]loopback.Port{}
		for _, port := range p.container().Ports {
			var local loopback.Port
			if err := loopback.Assign(&local); err != nil {
				return err
			}
			p.ports[port.ContainerPort] = local
		}
	}
	config, err := p.cluster.installer.AccountConfig(ctx, install.Account{Namespace: p.Namespace, Name: p.Spec.ServiceAccountName})
	if err != nil {
		return err
	}
	if err := sandbox.WriteKubeconfig(p.path("kubeconfig"), config); err != nil {
		return err
	}

	command := exec.Command(p.cluster.binary)
	command.Env = []string{"KUBECONFIG=" + p.path("kubeconfig")}
	references := map[string]string{"$$": "$"}
	for _, variable := range p.container().Env {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.FieldRef != nil && source.FieldRef.FieldPath == "metadata.namespace":
			variable.Value = p.Namespace
		case source.ResourceFieldRef != nil && source.ResourceFieldRef.Resource == "limits.memory":
			variable.Value = fmt.Sprint(p.container().Resources.Limits.Memory().Value())
		default:
			return fmt.Errorf("the fake cannot supply the variable %s", variable.Name)
		}
		references["$("+variable.Name+")"] = variable.Value
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	for _, arg := range p.container().Args {
		command.Args = append(command.Args, p.localize(variableReference.ReplaceAllStringFunc(arg, func(reference string) string {
			if value, known := references[reference]; known {
				return value
			}
			return reference
		})))
	}
	if flag, serves := hostFlags[p.container().Args[0]]; serves {
		command.Args = append(command.Args, flag+"="+loopback.Host)
	}
	p.process, err = process.Start(command, p.path()+".log")
	if err != nil {
		return err
	}
	p.started = time.Now()
	p.starts.Add(1)
	return nil
}

// localize moves a flag's value to this machine, if it is one of the container's ports or in one of its mounts.
func (p *Pod) localize(arg string) string {
	flag, value, _ := strings.Cut(arg, "=")
	for port, local := range p.ports {
		switch value {
		case fmt.Sprint(port):
			return flag + "=" + local.String()
		case fmt.Sprint(":", port):
			return flag + "=" + local.Address()
		}
	}
	for _, mount := range p.container().VolumeMounts {
		if rest, inside := strings.CutPrefix(value, mount.MountPath+"/"); inside {
			return flag + "=" + p.path(mount.Name, rest)
		}
	}
	return arg
}
