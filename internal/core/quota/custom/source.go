package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenure-project/tenure/api/capsule/v1beta2"
	"github.com/tenure-project/tenure/internal/core/policy"
)

type (
	test   func(*unstructured.Unstructured) (bool, error)
	reader func(*unstructured.Unstructured) ([]resource.Quantity, error)
)

type source struct {
	kind      schema.GroupVersionKind
	subtracts bool
	// selectors are ORed, and the tests of each ANDed.
	selectors [][]test
	read      reader
	// broken is why the source did not compile. It then fails on every object of its kind.
	broken error
}

// KindOf returns the kind that a source names.
func KindOf(declared v1beta2.QuotaSource) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(cmp.Or(declared.APIVersion, "v1"), declared.Kind)
}

func compileSource(c *policy.Compiler, at *field.Path, declared v1beta2.QuotaSource) source {
	earlier := len(c.Problems)
	s := source{kind: KindOf(declared), subtracts: declared.Op == v1beta2.QuotaSubtract, read: compileReader(c, at, declared.QuotaReading)}
	if s.kind.Version == "" || s.kind.Kind == "" || strings.Contains(declared.APIVersion+declared.Kind, "*") {
		c.Invalid(at, declared.APIVersion+" "+declared.Kind, "apiVersion and kind must name one type, such as apps/v1 Deployment")
	}
	for i := range declared.Selectors {
		s.selectors = append(s.selectors, compileSelector(c, at.Child("selectors").Index(i), &declared.Selectors[i]))
	}
	if len(c.Problems) > earlier {
		s.broken = fmt.Errorf("the quota is invalid: %w", c.Problems[earlier])
	}
	return s
}

func compileReader(c *policy.Compiler, at *field.Path, declared v1beta2.QuotaReading) reader {
	switch {
	case declared.Op == v1beta2.QuotaCount:
		if declared.Path != "" || declared.CEL != "" {
			c.Invalid(at.Child("op"), string(declared.Op), "count takes neither path nor cel")
		}
		return func(*unstructured.Unstructured) ([]resource.Quantity, error) {
			return []resource.Quantity{*resource.NewQuantity(1, resource.DecimalSI)}, nil
		}
	case (declared.Path == "") == (declared.CEL == ""):
		c.Invalid(at.Child("op"), string(declared.Op), "add and sub take exactly one of path and cel")
		return nil
	case declared.Path != "":
		compiled, err := compilePath(declared.Path)
		report(c, at.Child("path"), declared.Path, err)
		return compiled.quantities
	}
	read, err := compileCELReader(declared.CEL)
	report(c, at.Child("cel"), declared.CEL, err)
	return read
}

func compileSelector(c *policy.Compiler, at *field.Path, declared *v1beta2.QuotaSelector) []test {
	selector := c.Selector(at, &declared.LabelSelector)
	tests := []test{func(object *unstructured.Unstructured) (bool, error) {
		return selector.Matches(labels.Set(object.GetLabels())), nil
	}}
	add := func(list string, sources []string, compile func(string) (test, error)) {
		for i, text := range sources {
			compiled, err := compile(text)
			report(c, at.Child(list).Index(i), text, err)
			tests = append(tests, compiled)
		}
	}
	add("fieldSelectors", declared.FieldSelectors, compileFieldSelector)
	if len(declared.CELExpressions) > maxExpressions {
		c.Problems = append(c.Problems, field.TooMany(at.Child("celExpressions"), len(declared.CELExpressions), maxExpressions))
		return nil
	}
	add("celExpressions", declared.CELExpressions, compileCELTest)
	return tests
}

func report(c *policy.Compiler, at *field.Path, value string, err error) {
	if err != nil {
		c.Invalid(at, value, err.Error())
	}
}

// amount returns what the source reads from an object, in which negative values count as zero.
func (s *source) amount(ctx context.Context, object *unstructured.Unstructured) (sum resource.Quantity, matches bool, err error) {
	if object.GroupVersionKind().GroupKind() != s.kind.GroupKind() {
		return sum, false, nil
	}
	if s.broken != nil {
		return sum, false, s.broken
	}
	if matches, err = s.selects(ctx, object); !matches || err != nil {
		return sum, false, err
	}
	amounts, err := s.read(object)
	for _, amount := range amounts {
		if amount.Sign() > 0 {
			sum.Add(amount)
		}
	}
	return sum, err == nil, err
}

func (s *source) selects(ctx context.Context, object *unstructured.Unstructured) (bool, error) {
	for _, tests := range s.selectors {
		if holds, err := all(ctx, tests, object); holds || err != nil {
			return holds, err
		}
	}
	return len(s.selectors) == 0, nil
}

func all(ctx context.Context, tests []test, object *unstructured.Unstructured) (bool, error) {
	for _, test := range tests {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if holds, err := test(object); !holds || err != nil {
			return false, err
		}
	}
	return true, nil
}

const maxQuantityLength = 64

var (
	errOutOfRange = errors.New("the quantity is too long, or its exponent has more than two digits")
	vastExponent  = regexp.MustCompile(`[eE][+-]?\d{3}`)
)

// parseQuantity rejects the likes of 1e999999999: any field of any object can hold that text, and
// arithmetic on it takes minutes.
func parseQuantity(text string) (resource.Quantity, error) {
	if len(text) > maxQuantityLength || vastExponent.MatchString(text) {
		return resource.Quantity{}, errOutOfRange
	}
	return resource.ParseQuantity(text)
}
