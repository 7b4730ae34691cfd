package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/model"
	"github.com/tenure-project/tenure/internal/core/quota/budget"
	"github.com/tenure-project/tenure/internal/core/tenancy"
	"github.com/tenure-project/tenure/internal/kube/scheme"
	"github.com/tenure-project/tenure/internal/manager/ledger"
)

var settings = model.ManagerSettings{Namespace: "tenure-system"}

func limited(name string, namespaces int32) *tenancy.Tenant {
	return tenancy.CompileTenant(&v1beta2.Tenant{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)},
		Spec:       v1beta2.TenantSpec{NamespaceOptions: &v1beta2.NamespaceOptions{Quota: &namespaces}},
	})
}

func namespaceOf(tenant *tenancy.Tenant, name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(name), Labels: map[string]string{v1beta2.TenantLabel: tenant.Name},
		OwnerReferences: []metav1.OwnerReference{tenant.OwnerReference()},
	}}
}

// creating returns the reservations of one new namespace under the quota of each Tenant.
func creating(name string, tenants ...*tenancy.Tenant) (reservations []budget.Reservation) {
	for _, tenant := range tenants {
		r := budget.Reservation{Budget: budget.NamespaceQuota(tenant), Targets: budget.NamespaceTargets}
		r.Write.New = namespaceOf(tenant, name)
		r.Charge, _ = r.Evaluator.Charge(context.Background(), r.Write, time.Now())
		reservations = append(reservations, r)
	}
	return reservations
}

func newClient(functions interceptor.Funcs, objects ...client.Object) client.Client {
	return fake.NewClientBuilder().WithScheme(scheme.New()).WithObjects(objects...).WithInterceptorFuncs(functions).Build()
}

func expect(t *testing.T, store *ledger.Store, reservations []budget.Reservation, dryRun bool, violations int) {
	t.Helper()
	if got, err := store.Reserve(t.Context(), reservations, dryRun); err != nil || len(got) != violations {
		t.Fatalf("reserving %s: got %v and %v, want %d violations", reservations[0].Key(), got, err, violations)
	}
}

func TestSimultaneousWritesOnTwoReplicasStayWithinTheLimit(t *testing.T) {
	oil := limited("oil", 4)
	live := newClient(interceptor.Funcs{}, namespaceOf(oil, "stored"))
	stores := []*ledger.Store{ledger.NewStore(live, settings), ledger.NewStore(live, settings)}
	var admitted atomic.Int32
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			violations, err := stores[i%2].Reserve(t.Context(), creating(fmt.Sprint("n", i), oil), false)
			if err != nil {
				t.Error(err)
			} else if len(violations) == 0 {
				admitted.Add(1)
			}
		})
	}
	writers.Wait()
	if admitted.Load() != 3 {
		t.Errorf("admitted %d beside the stored one, want 3", admitted.Load())
	}
}

func TestADryRunTakesNothing(t *testing.T) {
	oil, store := limited("oil", 1), ledger.NewStore(newClient(interceptor.Funcs{}), settings)
	expect(t, store, creating("a", oil), true, 0)
	expect(t, store, creating("b", oil), false, 0)
	expect(t, store, creating("a", oil), true, 1)
}

func TestAWriteThatOneBudgetDeniesTakesFromNoOther(t *testing.T) {
	oil, full, store := limited("oil", 1), limited("full", 0), ledger.NewStore(newClient(interceptor.Funcs{}), settings)
	expect(t, store, creating("a", oil, full), false, 1)
	expect(t, store, creating("b", oil), false, 0)
	expect(t, store, creating("c", oil, full), false, 2)
}

func TestAFailureUndoesTheEarlierReservations(t *testing.T) {
	oil, gas, broken := limited("oil", 1), limited("gas", 1), errors.New("etcd is away")
	store := ledger.NewStore(newClient(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			if object.GetOwnerReferences()[0].Name == gas.Name {
				return apierrors.NewInternalError(broken)
			}
			return c.Create(ctx, object, options...)
		},
	}), settings)
	if _, err := store.Reserve(t.Context(), creating("a", oil, gas), false); !apierrors.IsInternalError(err) {
		t.Fatalf("got %v, want the failure", err)
	}
	expect(t, store, creating("b", oil), false, 0)
}

func TestTheCreateOfAStoredObjectReservesNothing(t *testing.T) {
	oil := limited("oil", 2)
	store := ledger.NewStore(newClient(interceptor.Funcs{}, namespaceOf(oil, "a")), settings)
	if _, err := store.Reserve(t.Context(), creating("a", oil), false); !errors.Is(err, budget.ErrNameTaken) {
		t.Errorf("got %v, want %v", err, budget.ErrNameTaken)
	}
}

func TestRoomIsFreedOnceTheObjectHasComeAndGone(t *testing.T) {
	oil := limited("oil", 1)
	for name, free := range map[string]func(context.Context, *ledger.Store, client.Client) error{
		"settled before the deletion": func(ctx context.Context, store *ledger.Store, live client.Client) error {
			return errors.Join(live.Create(ctx, namespaceOf(oil, "a")),
				store.Settle(ctx, budget.NamespaceQuota(oil), nil, budget.NamespaceTargets), live.Delete(ctx, namespaceOf(oil, "a")))
		},
		"released after it": func(ctx context.Context, store *ledger.Store, _ client.Client) error {
			return store.Release(ctx, budget.NamespaceQuota(oil), nil, "a")
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := newClient(interceptor.Funcs{})
			store := ledger.NewStore(live, settings)
			expect(t, store, creating("a", oil), false, 0)
			expect(t, store, creating("b", oil), false, 1)
			if err := free(t.Context(), store, live); err != nil {
				t.Fatal(err)
			}
			expect(t, store, creating("b", oil), false, 0)
		})
	}
}

// The name and the content are those that the first release wrote.
func TestAStoredLedgerStillCounts(t *testing.T) {
	expires := time.Now().Add(time.Hour).Format(time.RFC3339)
	stored := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: "tenure-ledger-494193d342b76aeb2623da9e"},
		Data:       map[string]string{"claims.json": `{"a": {"uid": "a", "amounts": {"namespaces": "1"}, "expires": "` + expires + `"}}`},
	}
	oil, store := limited("oil", 1), ledger.NewStore(newClient(interceptor.Funcs{}, stored), settings)
	expect(t, store, creating("b", oil), false, 1)
	expect(t, store, creating("a", oil), false, 0)
}

func TestATenantsNamespacesAreListedOneByOneHoweverMany(t *testing.T) {
	oil, namespaces := limited("oil", 1), []client.Object{}
	for i := range 300 {
		namespaces = append(namespaces, namespaceOf(oil, fmt.Sprint("oil-", i)))
	}
	var inOne, inAll atomic.Int32
	store := ledger.NewStore(newClient(interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, isPods := list.(*corev1.PodList); !isPods {
				return c.List(ctx, list, options...)
			} else if new(client.ListOptions).ApplyOptions(options).Namespace == "" {
				inAll.Add(1)
			} else {
				inOne.Add(1)
			}
			return nil
		},
	}, namespaces...), settings)
	pods := budget.Target{APIResource: metav1.APIResource{Version: "v1", Name: "pods", Kind: "Pod", Namespaced: true}, Form: budget.Typed}
	if _, err := store.Objects(t.Context(), budget.Scope{Tenant: oil.Reference()}, []budget.Target{pods}); err != nil || inAll.Load() > 0 || inOne.Load() != 300 {
		t.Errorf("got %v after %d lists of the cluster and %d of a namespace", err, inAll.Load(), inOne.Load())
	}
}

func TestTheWorkOnALedgerEndsWhenItsCallersHaveLeft(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	ended := make(chan error)
	store := ledger.NewStore(newClient(interceptor.Funcs{
		List: func(work context.Context, _ client.WithWatch, _ client.ObjectList, _ ...client.ListOption) error {
			leave()
			<-work.Done()
			ended <- work.Err()
			return work.Err()
		},
	}), settings)
	_, err := store.Reserve(ctx, creating("a", limited("oil", 1)), false)
	if cause := <-ended; !errors.Is(err, context.Canceled) || !errors.Is(cause, context.Canceled) {
		t.Errorf("the caller got %v, and the work ended with %v", err, cause)
	}
}
