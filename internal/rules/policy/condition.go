package policy

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	_ "time/tzdata" // so that now.getHours("Europe/Paris") works on a machine without zones

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
)

// maxLoopCost bounds an expression that loops over what a caller sent. CEL
// counts cost in steps, so the server and the verifier stop at the same place.
const maxLoopCost = 100_000

// viewVariable gives under its view of paths. No expression can spell the name.
const viewVariable = "@view"

// errAmbiguousPath is the result of under() for a path that could be anywhere. CEL's logic
// drops an error on which the result does not depend.
var errAmbiguousPath = errors.New("the path could be anywhere")

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("facts", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("seat", cel.StringType),
		cel.Variable("who", cel.StringType),
		cel.Variable("now", cel.TimestampType),
		cel.Variable("part", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable(viewVariable, cel.DynType),
		cel.Variable(listsVariable, cel.DynType),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
		cel.Macros(withHiddenArgument("under", viewVariable), withHiddenArgument("listed", listsVariable)),
		cel.Function("listed", cel.Overload("listed_dyn_string_lists",
			[]*cel.Type{cel.DynType, cel.StringType, cel.DynType}, cel.BoolType, cel.FunctionBinding(callListed))),
		cel.Function("under", cel.Overload("under_string_string_view",
			[]*cel.Type{cel.StringType, cel.StringType, cel.DynType}, cel.BoolType, cel.FunctionBinding(callUnder))),
	)
})

// withHiddenArgument gives a function of two arguments a variable as its third.
func withHiddenArgument(function, variable string) cel.Macro {
	return cel.GlobalMacro(function, 2, func(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return f.NewCall(function, args[0], args[1], f.NewIdent(variable)), nil
	})
}

func callUnder(args ...ref.Val) ref.Val {
	paths, isView := args[2].(viewValue)
	if !isView {
		return types.NewErr("under takes a path and a folder")
	}
	inside, placed := paths.view.under(string(args[0].(types.String)), string(args[1].(types.String)))
	if !placed {
		return types.WrapErr(errAmbiguousPath)
	}
	return types.Bool(inside)
}

// viewValue carries a view through CEL, to which it is null.
type viewValue struct {
	types.Null
	view *view
}

// condition is a compiled Raise.
type condition struct {
	Raise
	program cel.Program
	// broken says why there is no program. The condition then refuses every call.
	broken error
	mentions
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
		c.note(node)
	}
	c.program, err = env.Program(checked, options...)
	return err
}

// applies reports whether the condition is true of the facts as they are written, or
// for any reading of the paths in them. So a link can raise a class, and never lowers one.
func (c *condition) applies(given variables, files *fileSystem) (bool, error) {
	facts := given.facts
	isTrue, err := c.isTrue(given, &view{files: files})
	if isTrue || err != nil || files == nil {
		return isTrue, err
	}
	if files.read != nil {
		mapPaths(facts, files.meet)
	}
	if len(files.links) == 0 {
		return false, nil
	}
	for _, how := range readings {
		rewritten, _ := mapPaths(facts, func(file string) string { return files.rewritePath(file, how, c.folders) }).(map[string]any)
		for _, facts := range []map[string]any{facts, rewritten} {
			given.facts = facts
			if isTrue, err := c.isTrue(given, &view{files, &how}); isTrue || err != nil {
				return true, nil //nolint:nilerr // the caller's text is not at fault, so the board decides
			}
		}
	}
	return false, nil
}

func (c *condition) isTrue(given variables, paths *view) (bool, error) {
	if c.broken != nil {
		return false, fmt.Errorf("the policy's rule %s cannot be applied, so the board must change it: %w", c.When, c.broken)
	}
	value, _, err := c.program.Eval(activation{given, paths})
	if errors.Is(err, errAmbiguousPath) {
		return true, nil
	} else if err != nil {
		return false, fmt.Errorf("the policy's rule %s cannot be applied to these arguments: %w", c.When, err)
	}
	isTrue, isBool := value.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("the policy's rule %s is neither true nor false for these arguments", c.When)
	}
	return bool(isTrue), nil
}

// variables is what a condition can read of a call.
type variables struct {
	facts  map[string]any
	caller *Caller
	// part and lists are set for a hook's action.
	part  map[string]any
	lists *listView
}

// activation gives an expression its variables.
type activation struct {
	variables
	paths *view
}

func (a activation) ResolveName(name string) (any, bool) {
	switch name {
	case viewVariable:
		return viewValue{view: a.paths}, true
	case listsVariable:
		return listsValue{view: a.lists}, true
	case "part":
		return a.part, a.part != nil
	case "facts":
		return a.facts, true
	}
	return a.caller.variable(name)
}

func (activation) Parent() cel.Activation { return nil }
