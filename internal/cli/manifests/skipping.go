package manifests

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	netbird "github.com/tenure-project/tenure/api/netbird/v1alpha1"
	"github.com/tenure-project/tenure/internal/core/desired"
	"github.com/tenure-project/tenure/internal/core/model"
)

// This file decides what is passed over. That gives a gap if it could bear on an answer, and otherwise a note.

func (r *reader) note(format string, args ...any) { r.Notes = appendNew(r.Notes, format, args...) }

func (r *reader) gap(format string, args ...any) { r.Gaps = appendNew(r.Gaps, format, args...) }

func appendNew(texts []string, format string, args ...any) []string {
	if text := fmt.Sprintf(format, args...); !slices.Contains(texts, text) {
		return append(texts, text)
	}
	return texts
}

var tenancyWords = regexp.MustCompile(`clastix\.io|projectcapsule\.dev|tenure-project\.github\.io|netbird\.io|` +
	`rbac\.authorization\.k8s\.io|` +
	`kind["']?\s*:\s*["']?(?:\w*Tenant\w*|Namespace|\w*Role(?:Binding)?|\w*Quota|LimitRange|NetworkPolicy)\b`)

// mentionsTenancy is for a text that cannot be parsed, and may be UTF-16.
func mentionsTenancy(text []byte) bool {
	return tenancyWords.Match(bytes.ReplaceAll(text, []byte{0}, nil))
}

// bears reports whether answers depend on more than the labels of a kind's objects.
func bears(kind schema.GroupKind) bool {
	return model.KindNamed(kind) != nil || slices.ContainsFunc(desired.Limits, func(limit *desired.Kind) bool {
		return limit.Name == kind.Kind
	})
}

// skips passes over a file that its place keeps from being applied as it is.
func (r *reader) skips(path string, text []byte, within place) bool {
	switch isTemplate := within.chart != "" && bytes.Contains(text, []byte("{{")); {
	case within.kustomization != "":
		if mentionsTenancy(text) {
			r.note("%s does not count, since the kustomization in %s does not use it", path, within.kustomization)
		}
	case isTemplate && mentionsTenancy(text):
		r.gap("the Helm chart in %s is not rendered, and %s may bear on the answer; render it with helm template, or use --exclude",
			within.chart, path)
	case isTemplate:
		r.note("the Helm chart in %s is not rendered", within.chart)
	default:
		return false
	}
	return true
}

// skipsEncrypted passes over a document of SOPS, whose kind may be encrypted too.
func (r *reader) skipsEncrypted(file string, fields object) bool {
	if sops, _ := fields["sops"].(object); sops["mac"] == nil {
		return false
	}
	declared := typeOf(fields)
	hidden := strings.HasPrefix(declared.Kind, "ENC[") && fields["data"] == nil && fields["stringData"] == nil
	if hidden || bears(declared.GroupVersionKind().GroupKind()) {
		r.gap("%s is encrypted with SOPS, and may bear on the answer; decrypt it, or use --exclude", file)
	} else {
		r.note("%s is encrypted with SOPS, and is skipped", file)
	}
	return true
}

// skipsForeign passes over the kinds of NetBird's own operator, which shares a group with Tenure's.
func (r *reader) skipsForeign(file string, declared metav1.TypeMeta) bool {
	gvk := declared.GroupVersionKind()
	meant := slices.ContainsFunc(model.Kinds, func(kind *model.Kind) bool {
		return kind.Group == gvk.Group && (kind.Kind == gvk.Kind || kind.Version == gvk.Version && distance(kind.Kind, gvk.Kind) <= 2)
	})
	if gvk.Group != netbird.GroupVersion.Group || meant {
		return false
	}
	r.note("the %s in %s is skipped, since Tenure does not serve that kind", gvk.Kind, file)
	return true
}

// variable is what envsubst and Flux replace. Both leave $${NAME} alone.
var variable = regexp.MustCompile(`(?:^|[^$])(\$\{[A-Za-z_]\w*[^{}"]*\})`)

// skipsUnsubstituted makes a gap of a variable, and passes over a document that is invalid with it.
func (r *reader) skipsUnsubstituted(document Document) bool {
	kind := document.Object.GetObjectKind().GroupVersionKind()
	if !bytes.Contains(document.JSON, []byte("${")) || !bears(kind.GroupKind()) ||
		document.Object.GetAnnotations()["kustomize.toolkit.fluxcd.io/substitute"] == "disabled" {
		return false
	}
	found := variable.FindSubmatch(document.JSON)
	if found != nil {
		r.gap("%s:%d: the %s %q has the variable %s; substitute it first", document.File, document.Line, kind.Kind, document.Object.GetName(),
			found[1])
	}
	return found != nil && slices.ContainsFunc(document.Problems, func(problem Problem) bool { return !problem.Unknown })
}
