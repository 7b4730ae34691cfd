package install

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/test/harness"
)

var (
	// selector matches a series in the alerts and the dashboard. Each names its job first.
	selector   = regexp.MustCompile(`(\w+)\{job=~?"([^"]+)"([^}]*)\}`)
	seriesName = regexp.MustCompile(`\b(?:capsule|tenure|controller_runtime|workqueue|leader_election|go|process)_\w+.?`)
	labelName  = regexp.MustCompile(`(\w+)[=!]~?"`)
	// onlyOnFailure are the series that have no sample while all is well.
	onlyOnFailure = []string{"tenure_unreadable_objects"}
)

// scrape returns the samples of each job, as the ServiceMonitor would find them.
func scrape(t *testing.T) map[string]string {
	t.Helper()
	var services corev1.ServiceList
	harness.Must(t, cluster.ClusterAdmin.List(t.Context(), &services, client.MatchingLabels{"app.kubernetes.io/name": "tenure"}))
	jobs, token := map[string]string{}, string(secret(t, "tenure-metrics").Data["token"])
	for _, service := range services.Items {
		for _, pod := range slices.Concat(cluster.Pods("manager"), cluster.Pods("proxy")) {
			if port := service.Spec.Ports[0]; port.Name == "metrics" &&
				labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				samples, err := pod.Get(t.Context(), port.TargetPort.String(), "/metrics", token)
				harness.Must(t, err)
				_, err = pod.Get(t.Context(), port.TargetPort.String(), "/metrics", "")
				harness.Must(t, harness.Failed(err, "401"))
				jobs[service.Name] += "\nup 1\n" + samples
			}
		}
	}
	return jobs
}

func (r *release) testMetrics(t *testing.T) {
	// Some series appear with the first quota, and with the first watch.
	cluster.EditTenant(t, r.tenant, func() { r.tenant.Spec.NamespaceOptions = &v1beta2.NamespaceOptions{Quota: new(int32(3))} })
	watching, err := cluster.ViaService(t, r.owner).Watch(t.Context(), &corev1.NamespaceList{})
	harness.Must(t, err)
	defer watching.Stop()

	program, err := os.ReadFile(cluster.Binary())
	harness.Must(t, err)
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		content, err := os.ReadFile(filepath.Join(cluster.Chart, "files", file))
		harness.Must(t, err)
		text := strings.ReplaceAll(string(content), `\"`, `"`)
		for _, name := range seriesName.FindAllString(text, -1) {
			if !strings.HasSuffix(name, "{") {
				t.Errorf("%s uses %s without naming its job", file, name)
			}
		}
		used := selector.FindAllStringSubmatch(text, -1)
		if len(used) < 10 {
			t.Fatalf("only %d series were found in %s", len(used), file)
		}
		harness.Eventually(t, func() (faults error) {
			jobs := scrape(t)
			for _, series := range used {
				if !slices.Contains(onlyOnFailure, series[1]) || !bytes.Contains(program, []byte(series[1])) {
					faults = errors.Join(faults, checkSeries(jobs, series[1], series[2], series[3]))
				}
			}
			return faults
		})
	}
}

func checkSeries(jobs map[string]string, name, jobPattern, matchers string) error {
	err := fmt.Errorf("no job is %s", jobPattern)
	for job, samples := range jobs {
		if !regexp.MustCompile("^(" + jobPattern + ")$").MatchString(job) {
			continue
		}
		sample := regexp.MustCompile(`(?m)^` + name + `[{ ].*`).FindString(samples)
		if sample == "" {
			return fmt.Errorf("%s does not report %s", job, name)
		}
		for _, label := range labelName.FindAllStringSubmatch(matchers, -1) {
			if !strings.Contains(sample, label[1]+`="`) {
				return fmt.Errorf("%s has no label %s", sample, label[1])
			}
		}
		err = nil
	}
	return err
}
