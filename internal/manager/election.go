package manager

import (
	"os"
	"time"

	"github.com/tenure-project/tenure/internal/kube/install"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// renewDeadline is controller-runtime's.
const renewDeadline = 10 * time.Second

// electionLock differs from the default one in recording no events, so that a restart writes nothing but Leases.
func electionLock(config *rest.Config, namespace string) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	identity := resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())}
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, install.LeaderLease, identity, config, renewDeadline)
}
