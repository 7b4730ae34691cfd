package custom

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apicel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

const (
	maxExpressionLength = 4096
	maxExpressions      = 64
	objectVariable      = "object"
)

// celEnvironment brings Kubernetes' functions, and its limit on the cost of one evaluation.
var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(
		cel.Variable(objectVariable, cel.DynType),
		cel.Function("quantity",
			cel.Overload("string_to_quantity", []*cel.Type{cel.StringType}, apicel.QuantityType, cel.UnaryBinding(boundedQuantity))),
	)
})

func boundedQuantity(argument ref.Val) ref.Val {
	text, isText := argument.(types.String)
	if !isText {
		return types.MaybeNoSuchOverloadErr(argument)
	}
	amount, err := parseQuantity(string(text))
	if err != nil {
		return types.WrapErr(err)
	}
	return apicel.Quantity{Quantity: &amount}
}

type expression struct {
	source  string
	program cel.Program
}

func compileExpression(source, wanted string, accepted ...*cel.Type) (*expression, error) {
	if len(source) > maxExpressionLength {
		return nil, fmt.Errorf("an expression has at most %d characters", maxExpressionLength)
	}
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	if !slices.ContainsFunc(accepted, tree.OutputType().IsExactType) {
		return nil, fmt.Errorf("it must yield %s, and yields %s", wanted, tree.OutputType())
	}
	program, err := env.Program(tree)
	return &expression{source: source, program: program}, err
}

func (e *expression) evaluate(object *unstructured.Unstructured) (ref.Val, error) {
	value, _, err := e.program.Eval(map[string]any{objectVariable: object.Object})
	if err == nil {
		return value, nil
	}
	// CEL's message can quote the object, so it is passed on only if it names a key that the expression does.
	if key, missing := strings.CutPrefix(err.Error(), "no such key: "); missing && strings.Contains(e.source, "."+key) {
		return nil, fmt.Errorf("the expression %q fails: %w", e.source, err)
	}
	return nil, fmt.Errorf("the expression %q fails: a value has the wrong type or form, or it costs too much", e.source)
}

func compileCELTest(source string) (test, error) {
	compiled, err := compileExpression(source, "a boolean", cel.BoolType)
	return func(object *unstructured.Unstructured) (bool, error) {
		value, err := compiled.evaluate(object)
		return value == types.True, err
	}, err
}

func compileCELReader(source string) (reader, error) {
	compiled, err := compileExpression(source, "a quantity or a list of them", apicel.QuantityType, cel.ListType(apicel.QuantityType))
	return compiled.quantities, err
}

func (e *expression) quantities(object *unstructured.Unstructured) (amounts []resource.Quantity, _ error) {
	value, err := e.evaluate(object)
	if err != nil {
		return nil, err
	}
	items := []ref.Val{value}
	if list, isList := value.(traits.Lister); isList {
		items = nil
		for each := list.Iterator(); each.HasNext() == types.True; {
			items = append(items, each.Next())
		}
	}
	for _, item := range items {
		amount, isQuantity := item.Value().(*resource.Quantity)
		if !isQuantity {
			return nil, fmt.Errorf("the expression %q yields a value that is no quantity", e.source)
		}
		amounts = append(amounts, *amount)
	}
	if len(amounts) == 0 {
		return nil, fmt.Errorf("the expression %q yields an empty list; have a selector skip such objects", e.source)
	}
	return amounts, nil
}
