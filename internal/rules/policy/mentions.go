package policy

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// anyItem stands, in the path to a fact, for an item of a list.
const anyItem = "[]"

// mentions is the names and paths that a condition's text has.
type mentions struct {
	// reads has the path to each fact, or member of one, in any spelling.
	reads [][]string
	// folders has each absolute path.
	folders    []string
	callsUnder bool
	// variables has the name of each variable.
	variables []string
}

func (m *mentions) note(node ast.NavigableExpr) {
	if text, isText := textOf(node); isText && isUnambiguous(text) {
		m.folders = append(m.folders, text)
	}
	m.callsUnder = m.callsUnder || node.AsIdent() == viewVariable
	if node.Kind() == ast.IdentKind {
		m.variables = append(m.variables, node.AsIdent())
	}
	path, isFact := factPath(node, node)
	if call := node.AsCall(); node.Kind() == ast.CallKind && call.FunctionName() == operators.In {
		name, isText := textOf(call.Args()[0])
		path, isFact = factPath(call.Args()[1], node)
		path, isFact = append(path, name), isFact && isText
	}
	if isFact && len(path) > 0 && path[0] != anyItem {
		m.reads = append(m.reads, path)
	}
}

// factPath returns the names that lead from facts to an expression's value. Its variables are looked up from scope.
func factPath(expr ast.Expr, scope ast.NavigableExpr) (path []string, isFact bool) {
	switch expr.Kind() {
	case ast.IdentKind:
		for inner := scope; ; {
			outer, found := inner.Parent()
			if !found {
				return nil, expr.AsIdent() == "facts"
			}
			loop := outer.AsComprehension()
			if outer.Kind() == ast.ComprehensionKind && loop.IterVar() == expr.AsIdent() && loop.IterRange().ID() != inner.ID() {
				path, isFact = factPath(loop.IterRange(), outer)
				return append(path, anyItem), isFact
			}
			inner = outer
		}
	case ast.SelectKind:
		path, isFact = factPath(expr.AsSelect().Operand(), scope)
		return append(slices.Clip(path), expr.AsSelect().FieldName()), isFact
	case ast.CallKind:
		if call := expr.AsCall(); call.FunctionName() == operators.Index {
			name, isText := textOf(call.Args()[1])
			if !isText {
				name = anyItem
			}
			path, isFact = factPath(call.Args()[0], scope)
			return append(slices.Clip(path), name), isFact
		}
	default:
	}
	return nil, false
}

func textOf(expr ast.Expr) (string, bool) {
	text, isText := expr.AsLiteral().(types.String)
	return string(text), isText
}
