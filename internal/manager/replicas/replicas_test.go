package replicas_test

import (
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/kube/cache"
	"github.com/tenure-project/tenure/internal/manager/replicas"
)

// unseen is a Tenant that the follower never reports.
var unseen = &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "8"}}

// cluster has a leader, and the Lease of a follower whose clock is off by skew.
type cluster struct {
	client   client.Client
	leader   *replicas.Set
	follower *coordinationv1.Lease
	skew     time.Duration
}

func start(t *testing.T, skew time.Duration) *cluster {
	t.Helper()
	c := &cluster{skew: skew, follower: &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: "tenure", Name: "follower", Labels: map[string]string{replicas.Label: "true"},
		Annotations: map[string]string{"tenure-project.github.io/seen": `{"Tenant": "7"}`},
	}}}
	c.client = fake.NewClientBuilder().WithObjects(c.follower).Build()
	c.renew(t)
	// A model that follows no kind is synced at once.
	state, err := cache.Follow(t.Context(), nil, 0, model.New(model.Manager, model.Settings{}))
	if err != nil {
		t.Fatal(err)
	}
	elected := make(chan struct{})
	close(elected)
	c.leader = replicas.NewSet(c.client, c.client, state, "tenure", elected)
	go func() { _ = c.leader.Start(t.Context()) }()
	return c
}

func (c *cluster) renew(t *testing.T) {
	t.Helper()
	c.follower.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(c.skew)))
	if err := c.client.Update(t.Context(), c.follower); err != nil {
		t.Fatal(err)
	}
}

func TestAFollowerThatRenewsIsAwaitedThoughItsClockIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, -time.Hour)
		for range 10 {
			time.Sleep(5 * time.Second)
			c.renew(t)
		}
		if !c.leader.OthersAlive(t.Context()) {
			t.Error("the follower counts as dead")
		}
		if c.leader.HaveSeen(t.Context(), unseen) {
			t.Error("the leader did not wait for the follower")
		}
		if !c.leader.HaveSeen(t.Context(), &v1beta2.Tenant{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}}) {
			t.Error("the leader waits for a version that the follower has reported")
		}
	})
}

func TestASilentFollowerIsDroppedThoughItsClockIsAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, time.Hour)
		time.Sleep(3 * time.Second)
		c.renew(t)
		// Nothing asks meanwhile, so the leader must have noticed the last renewal by itself.
		time.Sleep(17 * time.Second)
		if c.leader.OthersAlive(t.Context()) {
			t.Error("the follower counts as alive")
		}
		if !c.leader.HaveSeen(t.Context(), unseen) {
			t.Error("the leader waits for the follower")
		}
		if err := c.client.Get(t.Context(), client.ObjectKeyFromObject(c.follower), c.follower); !apierrors.IsNotFound(err) {
			t.Errorf("the Lease was not deleted: %v", err)
		}
	})
}
