// Package matrix writes who holds what as one self-contained HTML page, for an auditor.
//
// The page carries the holdings as data and draws one window of the matrix at a time, so its size
// follows the holdings and not subjects times Tenants.
package matrix

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"maps"
	"slices"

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

// data is what the script reads.
type data struct {
	Tenants  []string          `json:"tenants"`
	Subjects []v1beta2.Subject `json:"subjects"`
	Holdings []holding         `json:"holdings"`
}

type holding struct {
	// Subject and Tenant are positions in their lists. A grant outside any Tenant has -1.
	Subject int            `json:"subject"`
	Tenant  int            `json:"tenant"`
	Role    string         `json:"role,omitempty"`
	Unknown bool           `json:"unknown,omitempty"`
	Grant   string         `json:"grant,omitempty"`
	Sources []query.Source `json:"sources"`
}

type page struct {
	Report
	Data   data
	Policy string
	Style  template.CSS
	Script template.JS
}

// Write writes the page. Its Content-Security-Policy allows only its own script and style, and loads nothing.
func Write(out io.Writer, report Report) error {
	layout, err := template.New("page").Funcs(template.FuncMap{"safe": output.Safe}).Parse(markup)
	if err != nil {
		return err
	}
	return layout.Execute(out, page{
		Report: report, Data: dataOf(report.Holdings),
		Policy: "default-src 'none'; script-src " + digest(script) + "; style-src " + digest(style) +
			"; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
		Style: template.CSS(style), Script: template.JS(script), //nolint:gosec // Both are embedded files.
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func dataOf(all query.Holdings) data {
	d := data{Tenants: []string{}, Subjects: []v1beta2.Subject{}, Holdings: []holding{}}
	tenants, subjects := map[string]int{"": -1}, map[v1beta2.Subject]int{}
	for i, name := range all.Tenants {
		tenants[name], d.Tenants = i, append(d.Tenants, output.Safe(name))
	}
	for _, held := range all.Roles {
		subjects[held.Subject] = 0
	}
	for _, held := range all.Grants {
		subjects[held.Subject] = 0
	}
	for i, subject := range slices.SortedFunc(maps.Keys(subjects), tenancy.CompareSubjects) {
		subjects[subject], d.Subjects = i, append(d.Subjects, v1beta2.Subject{Kind: subject.Kind, Name: output.Safe(subject.Name)})
	}

	for _, held := range all.Roles {
		d.Holdings = append(d.Holdings, holding{
			Subject: subjects[held.Subject], Tenant: tenants[held.Tenant], Role: output.Safe(held.Role),
			Unknown: held.RoleUnknown, Sources: safeSources(held.Sources...),
		})
	}
	for _, held := range all.Grants {
		d.Holdings = append(d.Holdings, holding{
			Subject: subjects[held.Subject], Tenant: tenants[held.Tenant], Grant: output.Safe(held.Grant),
			Sources: safeSources(held.Source),
		})
	}
	slices.SortStableFunc(d.Holdings, func(a, b holding) int { return cmp.Or(a.Tenant-b.Tenant, a.Subject-b.Subject) })
	return d
}

func safeSources(sources ...query.Source) []query.Source {
	safe := slices.Clone(sources)
	for i := range safe {
		safe[i].Declaration = output.Safe(safe[i].Declaration)
	}
	return safe
}
