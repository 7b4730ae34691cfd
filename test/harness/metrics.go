package harness

import (
	"slices"
	"strconv"
	"strings"
	"testing"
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
