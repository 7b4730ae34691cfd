package harness

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// auditPolicy leaves out the control plane's own requests and the tests' polling.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  users: [system:apiserver, system:kube-controller-manager]
- level: None
  userGroups: ["system:serviceaccounts:kube-system"]
- level: None
  users: [cluster-admin]
  verbs: [get, list]
- level: Metadata
`

// auditTrail is the part of the log that has been parsed, so that tests that poll it parse each line once.
type auditTrail struct {
	lock        sync.Mutex
	parsedBytes int
	events      []auditv1.Event
}

func (c *Cluster) auditArgs() ([]string, error) {
	policyFile := c.path("audit-policy.yaml")
	args := []string{"--audit-policy-file=" + policyFile, "--audit-log-path=" + c.path("audit.log"), "--audit-log-maxsize=1000"}
	return args, os.WriteFile(policyFile, []byte(auditPolicy), 0o600)
}

// AuditLog returns the requests that the API server has answered so far, less those of the control
// plane and the reads of ClusterAdmin. An entry is written just after its answer is sent.
func (c *Cluster) AuditLog(t *testing.T) []auditv1.Event {
	t.Helper()
	c.audit.lock.Lock()
	defer c.audit.lock.Unlock()
	content, err := os.ReadFile(c.path("audit.log"))
	Must(t, err)
	// The last line may be half written.
	for line := range bytes.Lines(content[c.audit.parsedBytes : bytes.LastIndexByte(content, '\n')+1]) {
		var event auditv1.Event
		Must(t, json.Unmarshal(line, &event))
		c.audit.events = append(c.audit.events, event)
		c.audit.parsedBytes += len(line)
	}
	return slices.Clone(c.audit.events)
}

// ManagerWrites returns the managers' writes in the AuditLog, failed ones included. It leaves out dry runs, reviews, and the
// Leases by which replicas show that they are alive.
func (c *Cluster) ManagerWrites(t *testing.T) []auditv1.Event {
	t.Helper()
	return slices.DeleteFunc(c.AuditLog(t), func(request auditv1.Event) bool {
		return request.User.Username != ManagerUsername || request.ObjectRef == nil || request.ObjectRef.Resource == "leases" ||
			strings.HasSuffix(request.ObjectRef.Resource, "reviews") ||
			slices.Contains([]string{"get", "list", "watch"}, request.Verb) || strings.Contains(request.RequestURI, "dryRun=All")
	})
}
