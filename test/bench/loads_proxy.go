package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

const secretsPath = "/api/v1/secrets" //nolint:gosec // It is no credential.

var proxyLoads = []load{
	{name: "200 stalled watches", process: proxy, growth: atMost(100), serve: listAsNeighbour, run: stallWatches("")},
	{
		name: "200 stalled watches, each with a selector", process: proxy, growth: atMost(100), serve: listAsNeighbour,
		run: stallWatches("&labelSelector=!absent-#"),
	},
	{
		name: "30 protobuf lists of 28 MiB", process: proxy, growth: atMost(100), serve: listAsNeighbour,
		prepare: withSecrets(29, 1_000_000), run: listAtOnce(runtime.ContentTypeProtobuf),
	},
	{
		name: "30 JSON lists of as much", process: proxy, growth: atMost(100), serve: listAsNeighbour,
		prepare: withSecrets(29, 1_000_000), run: listAtOnce(runtime.ContentTypeJSON),
	},
	{name: "Binding everyone and 12,000 subjects", process: proxy, serve: listAsNeighbour, run: bindMany},
}

func listAsNeighbour(ctx context.Context, n *noisy) error {
	return n.proxy.get(ownerName(neighbour), secretsPath).do(ctx)
}

func withSecrets(count, bytes int) func(context.Context, *noisy) error {
	return func(ctx context.Context, n *noisy) error {
		for i := range count {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("large-", i)}, Data: map[string][]byte{"a": make([]byte, bytes)}}
			_, _ = rand.Read(secret.Data["a"]) // It never fails.
			if err := n.api.create(n.owner(), pathIn("v1", n.namespace(), "secrets"), secret).do(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// stallWatches takes a query in which # stands for the number of the watch.
func stallWatches(query string) func(context.Context, *noisy) error {
	return func(ctx context.Context, n *noisy) error {
		security, err := rest.TLSConfigFor(rest.AnonymousClientConfig(n.plane.Admin))
		if err != nil {
			return err
		}
		// With Go's own window, this process would take 4 MiB of each watch off the proxy.
		unread := *n.proxy
		unread.transport = &http.Transport{
			TLSClientConfig: security, ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
		}
		watching, stop := context.WithCancel(ctx)
		defer stop()
		err = inParallel(ctx, 200*n.size, func(_ context.Context, i int) error {
			_, err := unread.get(n.owner(), secretsPath+"?watch=true"+strings.ReplaceAll(query, "#", fmt.Sprint(i))).open(watching)
			if isTooMany(err) && i >= 200 {
				return nil
			}
			return err
		})
		return errors.Join(err, withSecrets(12, 500_000)(ctx, n), pause(10*time.Second)())
	}
}

func isTooMany(err error) bool { return err != nil && strings.Contains(err.Error(), `"code":429`) }

func listAtOnce(accept string) func(context.Context, *noisy) error {
	return func(ctx context.Context, n *noisy) error {
		list := n.proxy.get(n.owner(), secretsPath)
		list.accept = accept
		var lists sync.WaitGroup
		var whole atomic.Int64
		failures := make([]error, 30*n.size)
		for i := range failures {
			lists.Go(func() {
				if err := list.do(ctx); err == nil {
					whole.Add(1)
				} else if !isTooMany(err) {
					failures[i] = err
				}
			})
		}
		lists.Wait()
		n.record("Lists that were served; the others got 429", float64(whole.Load()), atLeast(1))
		return errors.Join(failures...)
	}
}

func bindMany(ctx context.Context, n *noisy) error {
	listed, err := decode[metav1.PartialObjectMetadataList](ctx, n.proxy.get(ownerName(neighbour), configMapsPath))
	for i := 0; i < n.size && err == nil; i++ {
		binding := &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "many-"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:authenticated"}},
		}
		for j := range 12_000 {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: fmt.Sprint(i, "-", j)})
		}
		err = n.api.create(n.owner(), pathIn(rbacv1.SchemeGroupVersion.String(), n.namespace(), "rolebindings"), binding).do(ctx)
	}
	if err != nil {
		return err
	}
	time.Sleep(quietPeriod)
	body, err := n.proxy.get(ownerName(neighbour),
		configMapsPath+"?watch=true&allowWatchBookmarks=true&timeoutSeconds=1&resourceVersion="+listed.ResourceVersion).open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	var first struct{ Type watch.EventType }
	// A watch that ends without an event was accepted too.
	_ = json.NewDecoder(body).Decode(&first)
	if first.Type == watch.Error {
		return errors.New("the neighbour's watch could not resume")
	}
	return nil
}
