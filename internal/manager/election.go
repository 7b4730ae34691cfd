package manager

import (
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/tenure-project/tenure/internal/kube/install"
)

// renewDeadline is the same as controller-runtime's default.
const renewDeadline = 10 * time.Second

// electionLock returns the leader election lock. Unlike the default lock it records no events, so a restart writes only Leases.
func electionLock(config *rest.Config, namespace string) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, install.LeaderLease, identity, config, renewDeadline)
}
