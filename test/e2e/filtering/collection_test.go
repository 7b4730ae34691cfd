package filtering

import (
	"net/http"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/test/harness"
)

// collection is a filtered view in which hidden objects sort between the visible ones. The visible
// ones share a label, so that the API server can be asked for the real collection that it must resemble.
type collection struct {
	kind

	reader caller
	// stranger has a filtered view too, with nothing in it.
	stranger caller
	shown    pairs
	// open and closed are the namespaces that the reader may and may not read, or just "".
	open, closed    []string
	visible, hidden []string
}

// forEachCollection runs a test on each way in which the proxy builds a view.
func forEachCollection(t *testing.T, test func(*testing.T, *collection)) {
	t.Helper()
	for name, shape := range map[string]struct {
		kind kind
		size int
	}{
		"built-in":        {kind: ingressClasses},
		"custom":          {kind: gadgets},
		"few namespaces":  {secrets, 2},
		"many namespaces": {secrets, manyNamespaces},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newCollection(t, shape.kind, shape.size))
		})
	}
}

func newCollection(t *testing.T, k kind, size int) *collection {
	t.Helper()
	c := &collection{kind: k, stranger: newCaller(t), shown: uniqueLabels(), open: []string{""}, closed: []string{""}}
	if k.namespaced {
		team := newTeam(t, size-1)
		c.reader, c.open = team.owner, team.namespaces
		c.closed = []string{cluster.ClusterAdmin.CreateNamespace(t, team.tenant.Name).Name}
		c.open = append(c.open, team.owner.direct.CreateNamespace(t, team.tenant.Name).Name)
		cluster.AwaitTenant(t, team.tenant, c.open...)
	} else {
		c.reader = newCaller(t)
		grant(t, c.reader.Subject, entry(k, c.shown))
	}
	for range 7 {
		c.addHidden(t)
		c.addVisible(t)
	}
	c.addHidden(t)
	c.reader.awaitView(t, c.all(), c.visible...)
	return c
}

// addVisible takes the open namespaces in turn, out of order.
func (c *collection) addVisible(t *testing.T) string {
	t.Helper()
	key := c.create(t, c.open[len(c.open)-1-len(c.visible)*5%len(c.open)], c.shown)
	c.visible = sorted(append(c.visible, key)...)
	return key
}

func (c *collection) addHidden(t *testing.T) string {
	t.Helper()
	key := c.create(t, c.closed[0], pairs{"hidden": c.shown["set"]})
	c.hidden = append(c.hidden, key)
	return key
}

func (c *collection) removeVisible(t *testing.T, key string) {
	t.Helper()
	c.remove(t, key)
	c.visible = slices.DeleteFunc(slices.Clone(c.visible), func(other string) bool { return other == key })
}

// reference is the query with which the cluster admin sees just what the reader does.
func (c *collection) reference() string { return "labelSelector=set%3D" + c.shown["set"] }

// currentVersion returns a resource version at which the collection is as it is now.
func (c *collection) currentVersion(t *testing.T) string {
	t.Helper()
	return mustList(t, c.reader.User, c.all()).ResourceVersion
}

// rejectsAsTheServerDoes checks that a query gets the same Status that the cluster admin gets.
func (c *collection) rejectsAsTheServerDoes(t *testing.T, query string) {
	t.Helper()
	want := get(t, cluster.ClusterAdmin, c.all()+"?"+query)
	if want.code < http.StatusBadRequest {
		t.Fatalf("the API server accepts %s", query)
	}
	for _, user := range []caller{c.reader, c.stranger} {
		harness.WantEqual(t, get(t, user.User, c.all()+"?"+query).failure(t, want.code), decode[metav1.Status](t, want.body))
	}
}

func (c *collection) hiddenNames() []string {
	var names []string
	for _, key := range c.hidden {
		_, name := splitKey(key)
		names = append(names, name)
	}
	return names
}
