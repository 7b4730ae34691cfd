package harness

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/tenure-project/tenure/internal/kube/install"
)

// ManagerMetrics joins the text of /metrics of all managers, since only the leader reports on objects.
func (c *Cluster) ManagerMetrics(t *testing.T) string {
	t.Helper()
	var text strings.Builder
	for _, manager := range c.Managers {
		text.WriteString(manager.Metrics(t))
	}
	return text.String()
}

// AwaitSeries waits until ManagerMetrics has all of the parts.
func (c *Cluster) AwaitSeries(t *testing.T, parts ...string) {
	t.Helper()
	Eventually(t, func() error { return Contains(c.ManagerMetrics(t), parts...) })
}

// APIServerMetrics returns the text of the API server's /metrics.
func (c *Cluster) APIServerMetrics(t *testing.T) string {
	t.Helper()
	text, err := c.ClusterAdmin.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	Must(t, err)
	return string(text)
}

// SumMetric adds up the samples of a metric that have all of the labels, each written as in the text format.
func SumMetric(t *testing.T, text, metric string, labels ...string) (sum float64) {
	t.Helper()
	for line := range strings.Lines(text) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if (strings.HasPrefix(line, metric+"{") || strings.HasPrefix(line, metric+" ")) && !slices.ContainsFunc(labels, lacks) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			Must(t, err)
			sum += value
		}
	}
	return sum
}

// addScraper makes the account whose token reads the replicas' metrics.
func (c *Cluster) addScraper(ctx context.Context) error {
	account := install.Account{Namespace: Namespace, Name: "scraper"}
	if err := errors.Join(
		c.ClusterAdmin.Create(ctx, &corev1.ServiceAccount{ObjectMeta: NamedIn(account.Namespace, account.Name)}),
		c.ClusterAdmin.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: Named(account.Name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "tenure-metrics-reader"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
		}),
	); err != nil {
		return err
	}
	config, err := c.installer.AccountConfig(ctx, account)
	if err == nil {
		c.scraper = config.BearerToken
	}
	return err
}
