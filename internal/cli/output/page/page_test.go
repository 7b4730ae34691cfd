package page_test

import (
	"crypto/sha256"
	"encoding/base64"
	"flag"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/output/page"
	"github.com/tenure-project/tenure/internal/cli/query"
)

var captures = flag.String("captures", "", "a folder for screenshots and a printed page")

const hostile = `</script><!--<img src=x onerror="document.title='owned'">&amp;`

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%s", what, difference)
	}
}

func write(t *testing.T, report page.Report) string {
	t.Helper()
	var text strings.Builder
	must(t, page.Write(&text, report))
	return text.String()
}

// reportOf gives each Tenant a user and an account. The auditors have a role in all, and a global grant.
func reportOf(tenants int) page.Report {
	report := page.Report{Origin: "the manifests in tenants/", Holdings: query.Holdings{Namespaces: map[string][]string{}}}
	auditors := v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: "auditors"}
	for i := range tenants {
		tenant := fmt.Sprintf("team-%04d", i)
		source := func(kind, path string) []query.Source {
			return []query.Source{{Kind: kind, Declaration: "Tenant/" + tenant + " " + path}}
		}
		user := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: fmt.Sprintf("user-%04d@example.com", i)}
		account := v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:" + tenant + "-ci:deployer"}
		owner, additional := source("owner", "spec.owners[0]"), source("additional binding", "spec.additionalRoleBindings[0]")
		report.Tenants, report.Namespaces[tenant] = append(report.Tenants, tenant), []string{tenant + "-dev", tenant + "-prod"}
		report.Roles = append(report.Roles,
			query.RoleHolder{Tenant: tenant, Role: "admin", Subject: user, Sources: owner, Everywhere: true},
			query.RoleHolder{Tenant: tenant, Role: "capsule-namespace-deleter", Subject: user, Sources: owner, Everywhere: true},
			query.RoleHolder{Tenant: tenant, Role: "deployer", Subject: account, Sources: additional, RoleUnknown: true, Namespaces: []string{tenant + "-dev"}},
			query.RoleHolder{Tenant: tenant, Role: "view", Subject: auditors, Sources: additional, Everywhere: true})
		report.Grants = append(report.Grants,
			query.GrantHolder{Tenant: tenant, Subject: user, Grant: "list nodes with pool=" + tenant, Source: owner[0]})
	}
	global := query.Source{Kind: "setting", Declaration: "GlobalProxySettings/audit spec.rules[0].clusterResources[0]"}
	report.Grants = append(report.Grants,
		query.GrantHolder{Subject: auditors, Grant: "list tenants.capsule.clastix.io with !hidden", Source: global})
	return report
}

func reportNaming(name string) page.Report {
	subject, source := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: name + "\u202e"}, query.Source{Kind: "owner", Declaration: name}
	return page.Report{Origin: name, Gaps: []string{name}, Assumptions: []string{name}, Holdings: query.Holdings{
		Tenants: []string{name}, Namespaces: map[string][]string{name: {name}},
		Roles:    []query.RoleHolder{{Tenant: name, Role: name, Subject: subject, Sources: []query.Source{source}, Namespaces: []string{name}}},
		Grants:   []query.GrantHolder{{Tenant: name, Subject: subject, Grant: name, Source: source}},
		Bindings: []query.OutsideBinding{{Subject: subject, Role: name, Namespace: name, Source: source}},
	}}
}

func TestNamesAddNoMarkup(t *testing.T) {
	tags := regexp.MustCompile(`<[!/]?[a-zA-Z-]+`)
	written := write(t, reportNaming(hostile))
	expect(t, "the tags", tags.FindAllString(written, -1), tags.FindAllString(write(t, reportNaming("harmless")), -1))
	expect(t, "a character that reorders text", strings.Contains(written, "\u202e"), false)
}

func TestThePolicyAllowsOnlyThePagesOwnScriptAndStyle(t *testing.T) {
	written := write(t, reportOf(1))
	part := func(pattern string) string {
		return regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(written)[1]
	}
	digest := func(tag string) string {
		sum := sha256.Sum256([]byte(part("<" + tag + ">(.*?)</" + tag + ">")))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	expect(t, "the policy", strings.Split(html.UnescapeString(part(`Policy" content="(.*?)"`)), "; "), []string{
		"default-src 'none'", "script-src " + digest("script"), "style-src " + digest("style"),
		"base-uri 'none'", "form-action 'none'", "require-trusted-types-for 'script'",
	})
	expect(t, "a caveat where there is none", strings.Contains(written, "This answer is partial"), false)
}

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	for _, check := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{{"teams", checkTeams}, {"subjects", checkSubjects}, {"hostile", checkHostile}, {"empty", checkEmpty}} {
		t.Run(check.name, func(t *testing.T) {
			b.t = t
			check.run(t, b)
			expect(t, "requests, with the one for the page", len(b.events["Network.requestWillBeSent"]), 1)
			for _, complaint := range slices.Concat(b.events["Runtime.exceptionThrown"], b.events["Log.entryAdded"]) {
				t.Errorf("the browser complains: %s", complaint)
			}
			// The policy is in force.
			expect(t, "an attempt to add markup",
				evaluate[string](b, `try { document.body.innerHTML = "<b>"; "ran" } catch (e) { e.name }`), "TypeError")
		})
	}
}

// shown returns the text of the elements that are in the current view and not filtered out.
func shown(b *browser, selector string) []string {
	return evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => !e.closest("[hidden], .other")).map(e => e.textContent.trim())`, selector))
}

func follow(b *browser, link string) {
	b.do("Runtime.evaluate", parameters{"awaitPromise": true, "expression": fmt.Sprintf(
		`new Promise(done => { addEventListener("hashchange", done, {once: true}); document.querySelector(%q).click() })`, link)})
}

func checkTeams(t *testing.T, b *browser) {
	t.Helper()
	report := reportOf(30)
	report.Gaps = []string{"you may not list all tenantowners.capsule.clastix.io"}
	b.open(write(t, report))
	b.screenshot("teams")
	expect(t, "the cards", len(shown(b, "article")), 31)
	expect(t, "the gaps", b.texts(".partial li"), report.Gaps)
	expect(t, "where the roles hold", shown(b, "#team-7 td:nth-child(3)"),
		[]string{"every namespace", "only team-0007-dev", "every namespace", "through the proxy"})
	b.typeInto("#filter", "team-0007-prod")
	expect(t, "who holds a role in one namespace", shown(b, "tbody th a"), []string{"auditors", "user-0007@example.com"})
	b.resize(390, 800)
	b.screenshot("narrow")
	expect(t, "sideways scrolling", evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth"), false)
	b.resize(1440, 900)
}

func checkSubjects(t *testing.T, b *browser) {
	t.Helper()
	b.open(write(t, reportOf(30)))
	follow(b, "#team-7 tbody tr:last-child a")
	b.screenshot("subjects")
	expect(t, "the subject that a link leads to", shown(b, "article:target h3"), []string{"user-0007@example.com"})
	expect(t, "its namespaces", shown(b, "article:target td:nth-child(3)"), []string{"every namespace: team-0007-dev, team-0007-prod", "through the proxy"})
	expect(t, "the auditors' rows", len(shown(b, "#subject-0 tbody tr")), 31)
}

func checkHostile(t *testing.T, b *browser) {
	t.Helper()
	b.open(write(t, reportNaming(hostile)))
	expect(t, "the name", shown(b, "#team-0 h3"), []string{hostile})
	expect(t, "the title", evaluate[string](b, "document.title"), "Who holds what")
}

func checkEmpty(t *testing.T, b *browser) {
	t.Helper()
	b.open(write(t, page.Report{}))
	expect(t, "the text", shown(b, ".view p"), []string{"There is no Tenant."})
}
