package install

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	psa "k8s.io/pod-security-admission/api"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
)

// ErrOwnLevel means that a namespace cannot show the default Pod Security level.
var ErrOwnLevel = errors.New("it has a level of its own, or is exempt from Pod Security")

var (
	violatedLevel = regexp.MustCompile(`violates PodSecurity "(baseline|restricted):`)
	// Validating webhooks, admission policies and quotas all come after Pod Security.
	deniedLater = regexp.MustCompile(`denied (the )?request|quota`)
)

// ProbePodSecurity returns the level that the API server enforces by default. No API tells that, so it makes a dry run of a Pod
// that baseline forbids, and reads the level from the denial.
func ProbePodSecurity(ctx context.Context, core rest.Interface, namespace *corev1.Namespace) (v1beta2.PodSecurityLevel, error) {
	if _, labelled := namespace.Labels[psa.EnforceLevelLabel]; labelled {
		return "", ErrOwnLevel
	}
	// A mirror Pod needs no ServiceAccount.
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "tenure-probe-", Annotations: map[string]string{corev1.MirrorPodAnnotationKey: "probe"}},
		Spec: corev1.PodSpec{NodeName: "tenure-probe", Containers: []corev1.Container{{
			Name: "probe", Image: "tenure.invalid/probe", Ports: []corev1.ContainerPort{{ContainerPort: 1, HostPort: 1}},
		}}},
	}
	dryRun := func(request *rest.Request) rest.Result {
		return request.Param("dryRun", metav1.DryRunAll).WarningHandlerWithContext(rest.NoWarnings{}).Do(ctx)
	}
	if err := dryRun(core.Post().Namespace(namespace.Name).Resource("pods").Body(pod)).Error(); err != nil {
		if violated := violatedLevel.FindStringSubmatch(err.Error()); violated != nil {
			return v1beta2.PodSecurityLevel(violated[1]), nil
		}
		if !deniedLater.MatchString(err.Error()) {
			return "", err
		}
	}
	// The API server tells of an exemption when it is asked to label the namespace, unless the label only relaxes the default at
	// the same version. No cluster has this one.
	label := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q, %q: "v1.1"}}}`,
		psa.EnforceLevelLabel, psa.LevelBaseline, psa.EnforceVersionLabel)
	for _, warning := range dryRun(core.Patch(types.MergePatchType).Resource("namespaces").Name(namespace.Name).Body(label)).Warnings() {
		if strings.Contains(warning.Text, "exempt from Pod Security") {
			return "", ErrOwnLevel
		}
	}
	return v1beta2.PodSecurityPrivileged, nil
}
