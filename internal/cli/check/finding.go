package check

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/cli/snapshot"
)

// Severity says whether a finding stops the object from being applied.
type Severity string

// The severities.
const (
	Refused Severity = "refused"
	Warning Severity = "warning"
	// Note is for what is worth knowing, and is wrong with no object.
	Note Severity = "note"
)

// Rule names what made a finding. The names are part of the JSON output, and do not change.
type Rule string

// The rules.
const (
	Schema            Rule = "schema"
	UnknownField      Rule = "unknown-field"
	Admission         Rule = "admission"
	TenantRules       Rule = "tenant-rules"
	UnknownTenant     Rule = "unknown-tenant"
	IneffectiveGrant  Rule = "ineffective-grant"
	UnanchoredPattern Rule = "unanchored-pattern"
	OutsideOwner      Rule = "outside-owner"
	UnconfirmedOwner  Rule = "unconfirmed-owner"
	UnknownRole       Rule = "unknown-role"
	UnusableProxy     Rule = "unusable-proxy"
	Duplicate         Rule = "duplicate"
	OwnerRights       Rule = "owner-rights"
	UnknownNamespace  Rule = "unknown-namespace"
	RefusedAtRestart  Rule = "refused-at-restart"
	OverQuota         Rule = "over-quota"
	NotReady          Rule = "not-ready"
)

// Finding is one thing that is wrong with an object.
type Finding struct {
	Severity Severity `json:"severity"`
	Rule     Rule     `json:"rule"`
	// File and Line are absent for an object of a cluster.
	File      string `json:"file,omitempty"`
	Line      int    `json:"line,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Field     string `json:"field,omitempty"`
	Message   string `json:"message"`
	// Reason is why the finding is accepted, if it is.
	Reason string `json:"reason,omitempty"`
	// detail is the Message of a violation, without who denies it.
	detail string
	// pointer is the path that gives the Line, if that is not the Field.
	pointer string
}

// Place returns "file:line", or "" for an object of a cluster.
func (f Finding) Place() string {
	if f.File == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

// Description names the object, the field and what is wrong.
func (f Finding) Description() string {
	object := strings.TrimSpace(f.Kind + " " + strings.TrimPrefix(f.Namespace+"/"+f.Name, "/"))
	if f.Field == "" {
		return object + ": " + f.Message
	}
	return object + ": " + f.Field + ": " + f.Message
}

func refusal(rule Rule, field, message string) Finding {
	return Finding{Severity: Refused, Rule: rule, Field: field, Message: message}
}

func warning(rule Rule, field, message string) Finding {
	return Finding{Severity: Warning, Rule: rule, Field: field, Message: message}
}

func note(rule Rule, field, message string) Finding {
	return Finding{Severity: Note, Rule: rule, Field: field, Message: message}
}

// about names the finding's object, and takes the reason from that object's annotation. No reason makes an object valid.
func (f Finding) about(key snapshot.Key, object metav1.Object) Finding {
	f.Kind, f.Namespace, f.Name = key.Kind, key.Namespace, key.Name
	if object != nil && f.Rule != Schema && f.Rule != UnknownField {
		f.Reason = strings.TrimSpace(object.GetAnnotations()[v1beta2.AcceptAnnotationPrefix+string(f.Rule)])
	}
	return f
}
