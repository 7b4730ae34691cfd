package plan

import (
	"strings"
	"testing"

	"github.com/tenure-project/tenure/internal/netbird/management"
)

func TestWhoElseClaimsTheClustersName(t *testing.T) {
	const label = "prod.netbird-kubeapi-proxy.netbird.cloud"
	joined := []management.GroupRef{{ID: "all"}, {ID: "proxies"}}
	for name, c := range map[string]struct {
		user, label string
		groups      []management.GroupRef
		reported    bool
	}{
		"a replica":             {"", label, joined, false},
		"another cluster's":     {"", "prod-2.netbird-kubeapi-proxy.netbird.cloud", nil, false},
		"a longer label":        {"ann", "prod.netbird-kubeapi-proxy-2.netbird.cloud", nil, false},
		"outside the groups":    {"", label, joined[:1], true},
		"a user's, inside them": {"ann", label, joined, true},
		"in capitals":           {"ann", strings.ToUpper(label), nil, true},
		"a wildcard":            {"ann", "*.netbird-kubeapi-proxy.netbird.cloud", nil, true},
	} {
		peer := management.Peer{ID: "p", IP: "100.64.0.9", UserID: c.user, Groups: c.groups, ExtraDNSLabels: []string{"web.netbird.cloud", c.label}}
		condition := Exclusive(declaredProxy(), []string{"proxies"}, []management.Peer{peer})
		equal(t, name, []bool{condition.Status == "False", strings.Contains(condition.Message, "p at 100.64.0.9")}, []bool{c.reported, c.reported})
	}
}
