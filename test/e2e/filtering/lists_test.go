package filtering

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/tenure-project/tenure/test/harness"
)

func TestLists(t *testing.T) {
	t.Parallel()
	forEachCollection(t, func(t *testing.T, c *collection) {
		t.Helper()
		t.Run("pages are full and alternate between replicas", c.checkPages)
		t.Run("pages come from one snapshot", c.checkSnapshot)
		t.Run("tokens are bound to their list", c.checkTokens)
		t.Run("selectors narrow", c.checkSelectors)
		t.Run("resource versions", c.checkVersions)
		t.Run("a version from the future", c.checkFutureVersion)
		t.Run("an empty list can be watched from", c.checkEmptyList)
	})
}

func (c *collection) checkPages(t *testing.T) {
	for _, limit := range []int{1, 3, len(c.visible), len(c.visible) + 1} {
		var pages [][]string
		versions := map[string]bool{}
		for turn, token := 0, ""; turn == 0 || token != ""; turn++ {
			page := mustList(t, c.reader.replicas[turn%len(c.reader.replicas)], c.page(limit, token))
			token = page.Continue
			versions[page.ResourceVersion] = true
			// A last page may be empty, where only hidden objects were left.
			if len(page.Items) > 0 || token != "" {
				pages = append(pages, keysOf(page.Items))
			}
			if remaining := page.RemainingItemCount; remaining != nil {
				harness.WantEqual(t, int(*remaining), len(c.visible)-len(slices.Concat(pages...)))
			}
			harness.WantLacks(t, readable(token), append(c.hiddenNames(), "start")...)
		}
		harness.WantEqual(t, pages, slices.Collect(slices.Chunk(c.visible, limit)))
		harness.WantEqual(t, len(versions), 1)
	}
}

// readable returns a token together with whatever base64 makes of it.
func readable(token string) string {
	text := token
	for _, encoding := range []*base64.Encoding{base64.RawURLEncoding, base64.RawStdEncoding} {
		decoded, _ := encoding.DecodeString(token)
		text += string(decoded)
	}
	return text
}

func (c *collection) checkSnapshot(t *testing.T) {
	before := c.visible
	first := mustList(t, c.reader.User, c.page(1, ""))
	c.removeVisible(t, before[len(before)-1])
	c.addVisible(t)

	rest := mustList(t, c.reader.replicas[1], c.page(100, first.Continue))
	harness.WantEqual(t, keysOf(slices.Concat(first.Items, rest.Items)), before)
	harness.WantEqual(t, rest.ResourceVersion, first.ResourceVersion)
	harness.WantEqual(t, rest.Continue, "")
}

func (c *collection) checkTokens(t *testing.T) {
	token := mustList(t, c.reader.User, c.page(1, "")).Continue
	harness.WantEqual(t, listKeys(t, c.reader.User, c.page(1, token)), c.visible[1:2])
	harness.WantEqual(t, listKeys(t, c.reader.User, c.page(1, token)+"&resourceVersion=0"), c.visible[1:2])

	middle, replacement := len(token)/2, "A"
	if token[middle] == 'A' {
		replacement = "B"
	}
	otherKind := priorityClasses
	if c.namespaced {
		otherKind = configMaps
	}
	for name, target := range map[string]string{
		"altered":                c.page(1, token[:middle]+replacement+token[middle+1:]),
		"cut short":              c.page(1, token[:middle]),
		"not base64":             c.page(1, "?!"),
		"the server's own":       c.page(1, mustList(t, cluster.ClusterAdmin, c.page(1, "")).Continue),
		"another resource":       otherKind.page(1, token),
		"another label selector": c.page(1, token) + "&" + c.reference(),
		"another field selector": c.page(1, token) + "&fieldSelector=metadata.name!%3Dx",
		"with a version":         c.page(1, token) + "&resourceVersion=" + c.currentVersion(t),
	} {
		t.Run(name, func(t *testing.T) { get(t, c.reader.User, target).failure(t, http.StatusBadRequest) })
	}
	t.Run("another caller", func(t *testing.T) { get(t, c.stranger.User, c.page(1, token)).failure(t, http.StatusBadRequest) })
}

func (c *collection) checkSelectors(t *testing.T) {
	chosen := c.visible[2]
	_, name := splitKey(chosen)
	c.label(t, chosen, pairs{"chosen": "yes"})
	c.label(t, c.hidden[0], pairs{"chosen": "yes"})
	others := slices.Delete(slices.Clone(c.visible), 2, 3)

	cases := map[string][]string{
		"labelSelector=chosen":                                {chosen},
		"labelSelector=!chosen":                               others,
		"labelSelector=chosen&labelSelector=!chosen":          {chosen},
		"labelSelector=hidden":                                nil,
		"labelSelector=set!%3D" + c.shown["set"]:              nil,
		"fieldSelector=metadata.name%3D" + name:               {chosen},
		"fieldSelector=metadata.name!%3D" + name:              others,
		"fieldSelector=metadata.name%3D" + c.hiddenNames()[0]: nil,
	}
	switch c.kind {
	case gadgets:
		c.patch(t, chosen, `{"spec":{"colour":"blue"}}`)
		c.patch(t, c.hidden[0], `{"spec":{"colour":"blue"}}`)
		cases["fieldSelector=spec.colour%3Dblue"] = []string{chosen}
	case secrets:
		namespace, _ := splitKey(chosen)
		cases["fieldSelector=type%3DOpaque"] = c.visible
		cases["fieldSelector=type!%3DOpaque"] = nil
		cases["fieldSelector=metadata.namespace%3D"+c.closed[0]] = nil
		cases["fieldSelector=metadata.namespace%3D"+namespace] = listKeys(t, cluster.ClusterAdmin, c.in(namespace))
		cases["fieldSelector=metadata.namespace!%3D"+namespace] = slices.DeleteFunc(slices.Clone(c.visible), func(key string) bool {
			return strings.HasPrefix(key, namespace+"/")
		})
	}
	runConcurrently(t, cases, func(t *testing.T, query string, want []string) {
		t.Helper()
		harness.WantEqual(t, listKeys(t, c.reader.User, c.all()+"?"+query), want)
		watched, err := openWatch(t, c.reader.User, request{target: c.all() + "?" + query + "&" + streamingList}).initialState()
		harness.Must(t, err)
		harness.WantEqual(t, watched, want)
	})
	for _, query := range []string{"labelSelector=a+in+(", "fieldSelector=spec.nonsense%3Dx", "fieldSelector=nonsense", "limit=many"} {
		c.rejectsAsTheServerDoes(t, query)
		c.rejectsAsTheServerDoes(t, query+"&watch=true")
	}
}

func (c *collection) checkVersions(t *testing.T) {
	before, version := c.visible, c.currentVersion(t)
	added := c.addVisible(t)
	harness.WantEqual(t, listKeys(t, c.reader.User, c.all()), c.visible)

	for _, query := range []string{"&resourceVersionMatch=Exact", "&limit=100"} {
		exact := mustList(t, c.reader.User, c.all()+"?resourceVersion="+version+query)
		harness.WantEqual(t, keysOf(exact.Items), before)
		harness.WantEqual(t, exact.ResourceVersion, version)
	}
	latest := c.touch(t, added).ResourceVersion
	for _, query := range []string{"", "&resourceVersionMatch=NotOlderThan"} {
		harness.WantEqual(t, listKeys(t, c.reader.User, c.all()+"?resourceVersion="+latest+query), c.visible)
	}
	c.reader.awaitView(t, c.all()+"?resourceVersion=0", c.visible...)
	harness.Must(t, get(t, c.reader.User, c.named(added)+"?resourceVersion="+latest).is(http.StatusOK))

	for _, query := range []string{
		"resourceVersionMatch=Exact", "resourceVersion=0&resourceVersionMatch=Exact", "resourceVersion=1&resourceVersionMatch=Nonsense",
		"resourceVersion=yesterday", "sendInitialEvents=true", "watch=true&sendInitialEvents=true",
		"watch=true&resourceVersionMatch=Exact&resourceVersion=1",
	} {
		c.rejectsAsTheServerDoes(t, query)
	}
}

func (c *collection) checkFutureVersion(t *testing.T) {
	status := get(t, c.reader.User, c.all()+"?resourceVersion=999999999999").failure(t, http.StatusGatewayTimeout)
	if status.Details == nil || len(status.Details.Causes) != 1 {
		t.Fatalf("want one cause in %+v", status)
	}
	harness.WantEqual(t, status.Details.Causes[0].Type, metav1.CauseTypeResourceVersionTooLarge)
}

func (c *collection) checkEmptyList(t *testing.T) {
	empty := mustList(t, c.reader.User, c.all()+"?labelSelector=late")
	harness.WantEqual(t, empty.Items, nil)
	harness.WantEqual(t, empty.Kind, c.name+"List")
	c.label(t, c.visible[0], pairs{"late": "yes"})
	openWatch(t, c.reader.User, request{target: c.all() + "?labelSelector=late&watch=true&resourceVersion=" + empty.ResourceVersion}).
		expect(t, watch.Added, c.visible[0])

	answer := get(t, c.stranger.User, c.all()+"?limit=1")
	harness.WantContains(t, string(answer.body), `"items":[]`)
	nothing := decode[list](t, answer.body)
	harness.WantEqual(t, nothing.Continue, "")
	if version, err := strconv.Atoi(nothing.ResourceVersion); err != nil || version == 0 {
		t.Errorf("an empty view has the version %q", nothing.ResourceVersion)
	}
}
