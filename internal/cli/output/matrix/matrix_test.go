package matrix_test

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
	"github.com/tenure-project/tenure/internal/cli/output/matrix"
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

func write(t *testing.T, report matrix.Report) string {
	t.Helper()
	var page strings.Builder
	must(t, matrix.Write(&page, report))
	return page.String()
}

// reportOf gives each Tenant a user and an account. The auditors have a role in all, and a global grant.
func reportOf(tenants int) matrix.Report {
	report := matrix.Report{Origin: "the manifests in tenants/"}
	auditors := v1beta2.Subject{Kind: v1beta2.GroupOwner, Name: "auditors"}
	for i := range tenants {
		tenant := fmt.Sprintf("team-%04d", i)
		source := func(kind, path string) []query.Source {
			return []query.Source{{Kind: kind, Declaration: "Tenant/" + tenant + " " + path}}
		}
		user := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: fmt.Sprintf("user-%04d@example.com", i)}
		account := v1beta2.Subject{Kind: v1beta2.ServiceAccountOwner, Name: "system:serviceaccount:" + tenant + "-ci:deployer"}
		owner, additional := source("owner", "spec.owners[0]"), source("additional binding", "spec.additionalRoleBindings[0]")
		report.Tenants = append(report.Tenants, tenant)
		report.Roles = append(report.Roles,
			query.RoleHolder{Tenant: tenant, Role: "admin", Subject: user, Sources: owner},
			query.RoleHolder{Tenant: tenant, Role: "capsule-namespace-deleter", Subject: user, Sources: owner},
			query.RoleHolder{Tenant: tenant, Role: "deployer", Subject: account, Sources: additional, RoleUnknown: true},
			query.RoleHolder{Tenant: tenant, Role: "view", Subject: auditors, Sources: additional})
		report.Grants = append(report.Grants,
			query.GrantHolder{Tenant: tenant, Subject: user, Grant: "list nodes with pool=" + tenant, Source: owner[0]})
	}
	global := query.Source{Kind: "setting", Declaration: "GlobalProxySettings/audit spec.rules[0].clusterResources[0]"}
	report.Grants = append(report.Grants,
		query.GrantHolder{Subject: auditors, Grant: "list tenants.capsule.clastix.io with !hidden", Source: global})
	return report
}

func hostileReport() matrix.Report {
	subject, source := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: hostile + "\u202e"}, query.Source{Kind: "owner", Declaration: hostile}
	return matrix.Report{Origin: hostile, Gaps: []string{hostile}, Assumptions: []string{hostile}, Holdings: query.Holdings{
		Tenants: []string{hostile},
		Roles:   []query.RoleHolder{{Tenant: hostile, Role: hostile, Subject: subject, Sources: []query.Source{source}}},
		Grants:  []query.GrantHolder{{Tenant: hostile, Subject: subject, Grant: hostile, Source: source}},
	}}
}

func TestNamesAddNoMarkup(t *testing.T) {
	harmless := reportOf(1)
	harmless.Gaps, harmless.Assumptions = []string{"a gap"}, []string{"an assumption"}
	tags := regexp.MustCompile(`<[!/]?[a-zA-Z-]+`)
	page := write(t, hostileReport())
	expect(t, "the tags", tags.FindAllString(page, -1), tags.FindAllString(write(t, harmless), -1))
	expect(t, "a character that reorders text", strings.Contains(page, "\u202e"), false)
	expect(t, "the name in the origin and the caveats", strings.Count(html.UnescapeString(page), hostile), 3)
}

func TestThePolicyAllowsOnlyThePagesOwnScriptAndStyle(t *testing.T) {
	page := write(t, reportOf(1))
	part := func(pattern string) string { return regexp.MustCompile("(?s)" + pattern).FindStringSubmatch(page)[1] }
	digest := func(tag string) string {
		sum := sha256.Sum256([]byte(part("<" + tag + ">(.*?)</" + tag + ">")))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	expect(t, "the policy", strings.Split(html.UnescapeString(part(`Policy" content="(.*?)"`)), "; "), []string{
		"default-src 'none'", "script-src " + digest("script"), "style-src " + digest("style"),
		"base-uri 'none'", "form-action 'none'", "require-trusted-types-for 'script'",
	})
	expect(t, "a caveat where there is none", strings.Contains(page, "This answer is partial"), false)
}

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	for _, check := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{{"small", checkSmall}, {"large", checkLarge}, {"hostile", checkHostile}, {"empty", checkEmpty}} {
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

func checkSmall(t *testing.T, b *browser) {
	t.Helper()
	report := reportOf(3)
	report.Tenants = append(report.Tenants, "vacant")
	report.Gaps, report.Assumptions = []string{"you may not list all tenantowners.capsule.clastix.io"},
		[]string{"there is no CapsuleConfiguration"}
	b.open(write(t, report))
	b.screenshot("small")
	expect(t, "the columns", b.texts("#matrix thead th"),
		[]string{"Subject", "Global grants", "team-0000", "team-0001", "team-0002", "vacant"})
	expect(t, "the auditors' row", b.texts("#matrix tbody tr:first-child :is(bdi, span, td:empty)"),
		[]string{"auditors", "1 grant", "view", "view", "view", ""})
	expect(t, "its sources", b.texts("#matrix tbody tr:first-child td small"),
		[]string{"setting", "additional binding", "additional binding", "additional binding"})
	expect(t, "the gaps", b.texts(".partial li"), report.Gaps)

	b.press("#matrix tbody tr:last-child button")
	b.screenshot("details")
	expect(t, "the details", b.texts("dialog[open] :is(h2, dt, dd:last-child)"), []string{
		"User user-0002@example.com in team-0002", "Role: admin", "Role: capsule-namespace-deleter",
		"Grant: list nodes with pool=team-0002",
		"owner: Tenant/team-0002 spec.owners[0]",
	})
	b.press("dialog button")
	expect(t, "the focus after closing", evaluate[bool](b, `document.activeElement.matches("#matrix tr:last-child button")`), true)

	type value struct{ Value any }
	for _, node := range call[struct{ Nodes []struct{ Role, Name value } }](b, "Accessibility.getFullAXTree", parameters{}).Nodes {
		if slices.Contains([]any{"button", "searchbox", "combobox", "table", "columnheader", "rowheader"}, node.Role.Value) &&
			node.Name.Value == "" {
			t.Errorf("a %s has no accessible name", node.Role.Value)
		}
	}

	for selector, choice := range map[string]string{"#kind": "ServiceAccount", "#source": "additional binding"} {
		evaluate[bool](b, fmt.Sprintf(`{ const e = document.querySelector(%q); e.value = %q; e.dispatchEvent(new Event("input", {bubbles: true})) }`, selector, choice))
	}
	expect(t, "the accounts' cells", b.texts("#matrix td span"), slices.Repeat([]string{"deployer (unknown role)"}, 3))
	b.press("#clear")
	b.keep("printed.pdf", "Page.printToPDF")

	b.resize(400, 800)
	b.do("Emulation.setEmulatedMedia", parameters{"features": []parameters{{"name": "prefers-color-scheme", "value": "dark"}}})
	b.screenshot("narrow-dark")
	expect(t, "a page that scrolls sideways", evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth"), false)
	b.do("Emulation.setEmulatedMedia", parameters{"features": []parameters{}})
	b.resize(1440, 900)
}

func checkLarge(t *testing.T, b *browser) {
	t.Helper()
	report := reportOf(1000)
	for i := range 60 {
		visitor := v1beta2.Subject{Kind: v1beta2.UserOwner, Name: fmt.Sprintf("visitor-%02d", i)}
		report.Roles = append(report.Roles,
			query.RoleHolder{Tenant: "team-0008", Role: "view", Subject: visitor, Sources: report.Roles[0].Sources})
	}
	b.open(write(t, report))
	b.screenshot("large")
	expect(t, "the summary", b.texts("#summary"), []string{"2,061 subjects, 1,000 Tenants, 4,060 roles held and 1,001 grants."})
	b.press("#columns button:first-child")
	b.press("#columns button:last-child")
	expect(t, "the pagers", b.texts("nav span"), []string{"Columns 7–12 of 1,001", "Rows 1–50 of 73"})
	expect(t, "the cells", len(b.texts("#matrix td")), 6*50)
	b.press("#rows button:last-child")
	b.press("#rows button:last-child")
	expect(t, "the last row", b.texts("#matrix tbody tr:last-child bdi"), []string{"user-0010@example.com"})

	b.typeInto("#subject", "USER-099")
	b.typeInto("#access", "nodes")
	b.screenshot("filtered")
	expect(t, "the summary", b.texts("#summary"),
		[]string{"Filtered by subject “USER-099”, access “nodes”: 10 subjects, 10 Tenants, 0 roles held and 10 grants."})
	// Print has all that passes the filters, and not only the page on screen.
	evaluate[bool](b, `addEventListener("beforeprint", () => { window.printed = document.querySelectorAll("#listing tbody tr").length }); true`)
	b.do("Page.printToPDF", parameters{})
	expect(t, "the printed rows", evaluate[int](b, "window.printed"), 10)
	b.typeInto("#tenant", "team-0001")
	expect(t, "the rows when nothing matches", b.texts("#matrix tbody tr"), nil)
}

func checkHostile(t *testing.T, b *browser) {
	t.Helper()
	b.open(write(t, hostileReport()))
	b.screenshot("hostile")
	b.press("#matrix td button")
	evaluate[bool](b, `dispatchEvent(new Event("beforeprint"))`)
	expect(t, "the names", b.texts("#matrix :is(thead th + th, bdi, .role), li"),
		[]string{hostile, hostile, hostile, hostile + `\u202e`, hostile})
	expect(t, "the details", b.texts("dt, dd"), []string{"Role: " + hostile, "owner: " + hostile, "Grant: " + hostile, "owner: " + hostile})
	expect(t, "the images", len(b.texts("img")), 0)
}

func checkEmpty(t *testing.T, b *browser) {
	t.Helper()
	b.open(write(t, matrix.Report{}))
	expect(t, "the summary", b.texts("#summary"), []string{"0 subjects, 0 Tenants, 0 roles held and 0 grants."})
}
