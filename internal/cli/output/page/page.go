// Package page writes who holds what as one self-contained HTML page for an auditor: a card for each team, and one for each subject.
package page

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/output"
	"github.com/tenure-project/tenure/internal/cli/query"
	"github.com/tenure-project/tenure/internal/core/tenancy"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Report is what the page shows.
type Report struct {
	query.Holdings
	// Origin says where the data was read from.
	Origin            string
	Gaps, Assumptions []string
}

// card is a team or a subject.
type card struct {
	ID, Title, Kind string
	Namespaces      []string
	Rows            []*row
}

// row has the roles that one subject holds in the same namespaces, or one of its grants.
type row struct {
	Subject v1beta2.Subject
	// Tenant is "" outside the Tenants. The IDs are those of the cards.
	Tenant, TenantID, SubjectID string
	Roles                       []string
	Grant, Where                string
	// Namespaces are the Tenant's.
	Declarations, Namespaces []string
}

type view struct {
	Report

	Teams, Subjects []*card
	Policy          string
	Style           template.CSS
	Script          template.JS
}

// Write writes the page. Its Content-Security-Policy allows only its own script and style, and loads nothing.
func Write(out io.Writer, report Report) error {
	layout, err := template.New("page").Funcs(template.FuncMap{"safe": output.Safe, "join": strings.Join}).Parse(markup)
	if err != nil {
		return err
	}
	teams, subjects := cardsOf(report.Holdings)
	return layout.Execute(out, view{
		Report: report, Teams: teams, Subjects: subjects,
		Policy: "default-src 'none'; script-src " + digest(script) + "; style-src " + digest(style) +
			"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
		Style: template.CSS(style), Script: template.JS(script), //nolint:gosec // Both are embedded files.
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func rowsOf(all query.Holdings) (rows []*row) {
	type place struct {
		subject       v1beta2.Subject
		tenant, where string
	}
	byPlace := map[place]*row{}
	add := func(at place, role string, sources ...query.Source) {
		if byPlace[at] == nil {
			byPlace[at] = &row{Subject: at.subject, Tenant: at.tenant, Where: at.where}
			rows = append(rows, byPlace[at])
		}
		r := byPlace[at]
		r.Roles = append(r.Roles, role)
		for _, source := range sources {
			if !slices.Contains(r.Declarations, source.Declaration) {
				r.Declarations = append(r.Declarations, source.Declaration)
			}
		}
	}
	for _, held := range all.Roles {
		where := "only " + strings.Join(held.Namespaces, ", ")
		if held.Everywhere {
			where = "every namespace"
		} else if len(held.Namespaces) == 0 {
			where = "no namespace yet"
		}
		if held.RoleUnknown {
			held.Role += " (unknown)"
		}
		add(place{held.Subject, held.Tenant, where}, held.Role, held.Sources...)
	}
	for _, held := range all.Bindings {
		add(place{subject: held.Subject, where: cmp.Or(held.Namespace, "the whole cluster")}, held.Role, held.Source)
	}
	for _, offer := range all.OnRequest {
		where := "on request in " + cmp.Or(strings.Join(offer.Namespaces, ", "), "no namespace yet") + ", " + offer.Terms()
		add(place{offer.Subject, offer.Tenant, where}, offer.Role, query.Source{Declaration: offer.Declaration()})
	}
	for _, held := range all.Grants {
		rows = append(rows, &row{
			Subject: held.Subject, Tenant: held.Tenant, Grant: held.Grant, Where: "through the proxy",
			Declarations: []string{held.Source.Declaration},
		})
	}
	slices.SortStableFunc(rows, func(a, b *row) int {
		return cmp.Or(tenancy.CompareSubjects(a.Subject, b.Subject), cmp.Compare(a.Tenant, b.Tenant))
	})
	return rows
}

func cardsOf(all query.Holdings) (teams, subjects []*card) {
	outside := &card{ID: "outside", Title: "Outside the Tenants"}
	byTenant := map[string]*card{"": outside}
	for i, name := range all.Tenants {
		byTenant[name] = &card{ID: fmt.Sprint("team-", i), Title: name, Kind: "Tenant", Namespaces: all.Namespaces[name]}
		teams = append(teams, byTenant[name])
	}
	for _, r := range rowsOf(all) {
		if len(subjects) == 0 || subjects[len(subjects)-1].Rows[0].Subject != r.Subject {
			subjects = append(subjects, &card{ID: fmt.Sprint("subject-", len(subjects)), Title: r.Subject.Name, Kind: string(r.Subject.Kind)})
		}
		team, subject := byTenant[r.Tenant], subjects[len(subjects)-1]
		r.TenantID, r.SubjectID, r.Namespaces = team.ID, subject.ID, team.Namespaces
		team.Rows, subject.Rows = append(team.Rows, r), append(subject.Rows, r)
	}
	if len(outside.Rows) > 0 {
		teams = append([]*card{outside}, teams...)
	}
	return teams, subjects
}
