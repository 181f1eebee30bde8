package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
)

// maxLoopCost bounds an expression that loops over what a caller sent. CEL
// counts cost in steps, so the server and the verifier stop at the same place.
const maxLoopCost = 100_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("facts", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
		cel.Function("under", cel.Overload("under_string_string",
			[]*cel.Type{cel.StringType, cel.StringType}, cel.BoolType,
			cel.BinaryBinding(func(file, folder ref.Val) ref.Val {
				return types.Bool(under(string(file.(types.String)), string(folder.(types.String))))
			}))),
	)
})

// under reports whether an absolute path is the folder or lies inside it. A
// backslash or NUL means different things to different systems, so it is never under.
func under(file, folder string) bool {
	if !path.IsAbs(file) || !path.IsAbs(folder) || strings.ContainsAny(file, "\\\x00") {
		return false
	}
	folder = path.Clean(folder)
	rest, inside := strings.CutPrefix(path.Clean(file), folder)
	return inside && (rest == "" || rest[0] == '/' || folder == "/")
}

// condition is a compiled Raise.
type condition struct {
	Raise
	program cel.Program
	// broken says why there is no program. The condition then refuses every call.
	broken error
	// selects names each fact that it reads as facts.name.
	selects []string
}

func compileCondition(raise Raise) condition {
	raise.Reason = cmp.Or(raise.Reason, "the rule "+raise.When+" applies")
	c := condition{Raise: raise}
	c.broken = c.compile()
	return c
}

func (c *condition) compile() error {
	env, err := environment()
	if err != nil {
		return err
	}
	checked, issues := env.Compile(c.When)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return fmt.Errorf("not valid CEL, at character %d: %s", first.Location.Column()+1, first.Message)
	}
	if output := checked.OutputType(); !output.IsExactType(cel.BoolType) && !output.IsExactType(cel.DynType) {
		return errors.New("must be true or false")
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.AllMatcher()) {
		if node.Kind() == ast.ComprehensionKind {
			options = append(options[:1], cel.CostLimit(maxLoopCost))
		}
		if name, isFact := factNamedBy(node); isFact {
			c.selects = append(c.selects, name)
		}
	}
	c.program, err = env.Program(checked, options...)
	return err
}

func factNamedBy(node ast.Expr) (string, bool) {
	if node.Kind() != ast.SelectKind {
		return "", false
	}
	selection := node.AsSelect()
	return selection.FieldName(), selection.Operand().Kind() == ast.IdentKind && selection.Operand().AsIdent() == "facts"
}

func (c *condition) holds(facts cel.Activation) (bool, error) {
	if c.broken != nil {
		return false, fmt.Errorf("the policy's rule %s cannot be applied, so the board must change it: %w", c.When, c.broken)
	}
	value, _, err := c.program.Eval(facts)
	if err != nil {
		return false, fmt.Errorf("the policy's rule %s cannot be applied to these arguments: %w", c.When, err)
	}
	holds, isBool := value.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("the policy's rule %s is neither true nor false for these arguments", c.When)
	}
	return bool(holds), nil
}

// activation gives an expression its one variable.
type activation struct{ facts map[string]any }

func (a activation) ResolveName(name string) (any, bool) { return a.facts, name == "facts" }
func (activation) Parent() cel.Activation                { return nil }
