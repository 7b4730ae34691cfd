package harness

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const nodeInterval = 200 * time.Millisecond

// node is a fake kubelet, for the Pods of the chart. The real controllers make and delete them.
type node struct {
	cluster *Cluster

	lock sync.Mutex
	pods []*Pod
	turn int
}

func (n *node) start(ctx context.Context) (stop func()) {
	ctx, shutDown := context.WithCancel(ctx)
	var tending sync.WaitGroup
	tending.Go(func() {
		deleted := map[types.UID]chan struct{}{}
		for ; ctx.Err() == nil; time.Sleep(nodeInterval) {
			var list corev1.PodList
			if n.cluster.ClusterAdmin.List(ctx, &list, client.MatchingLabels{"app.kubernetes.io/name": "tenure"}) != nil {
				continue
			}
			wanted := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
			for _, pod := range wanted {
				if deleted[pod.UID] == nil {
					signal := make(chan struct{})
					deleted[pod.UID] = signal
					tending.Go(func() { n.runPod(ctx, &Pod{Pod: pod, cluster: n.cluster}, signal) })
				}
			}
			for uid, signal := range deleted {
				if !slices.ContainsFunc(wanted, func(pod corev1.Pod) bool { return pod.UID == uid }) {
					close(signal)
					delete(deleted, uid)
				}
			}
		}
	})
	return func() {
		shutDown()
		tending.Wait()
	}
}

// runPod runs one Pod until it is deleted, or the node shuts down.
func (n *node) runPod(ctx context.Context, pod *Pod, deleted <-chan struct{}) {
	defer func() {
		n.lock.Lock()
		defer n.lock.Unlock()
		n.pods = slices.DeleteFunc(n.pods, func(other *Pod) bool { return other == pod })
	}()
	// A Pod that no scheduler has bound would vanish at once, while its process still drains.
	setFinalizers := func(list string) {
		patch := client.RawPatch(types.StrategicMergePatchType, []byte(`{"metadata":{"`+list+`":["example.com/running"]}}`))
		// It fails if the Pod or the API server is gone.
		_ = n.cluster.ClusterAdmin.Patch(ctx, &corev1.Pod{ObjectMeta: NamedIn(pod.Namespace, pod.Name)}, patch)
	}
	setFinalizers("finalizers")
	defer setFinalizers("$deleteFromPrimitiveList/finalizers")
	var lastFault string
	for {
		if err := pod.sync(ctx); client.IgnoreNotFound(err) != nil && ctx.Err() == nil && err.Error() != lastFault {
			lastFault = err.Error()
			fmt.Fprintf(os.Stderr, "Pod %s: %v\n", pod.Name, err)
		}
		n.lock.Lock()
		if pod.Starts() > 0 && !slices.Contains(n.pods, pod) {
			n.pods = append(n.pods, pod)
		}
		n.lock.Unlock()

		select {
		case <-time.After(nodeInterval):
		case <-deleted:
			pod.terminate(ctx)
			return
		case <-ctx.Done():
			pod.terminate(ctx)
			return
		}
	}
}

func (n *node) running() []*Pod {
	n.lock.Lock()
	defer n.lock.Unlock()
	return slices.Clone(n.pods)
}
