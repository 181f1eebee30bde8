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
	// readsPart is set if it judges one part of a hook's action, of which it reads partMembers.
	readsPart   bool
	partMembers []string
	// lists has the names given to listed.
	lists []string
}

func (m *mentions) note(node ast.NavigableExpr) {
	if text, isText := textOf(node); isText && isUnambiguous(text) {
		m.folders = append(m.folders, text)
	}
	m.callsUnder = m.callsUnder || node.AsIdent() == viewVariable
	if node.Kind() == ast.IdentKind {
		m.variables = append(m.variables, node.AsIdent())
	}
	if loop, _ := loopOver(node.AsIdent(), node); node.AsIdent() == "part" && loop == nil {
		m.readsPart = true
		if outer, found := node.Parent(); found && outer.Kind() == ast.SelectKind {
			m.partMembers = append(m.partMembers, outer.AsSelect().FieldName())
		}
	}
	if call := node.AsCall(); call.FunctionName() == "listed" {
		name, _ := textOf(call.Args()[1])
		m.lists = append(m.lists, name)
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
		loop, items := loopOver(expr.AsIdent(), scope)
		if loop == nil {
			return nil, expr.AsIdent() == "facts"
		}
		path, isFact = factPath(items, loop)
		return append(path, anyItem), isFact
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

// loopOver returns the loop around scope whose variable has this name, and what that runs through, or nil.
func loopOver(name string, scope ast.NavigableExpr) (loop ast.NavigableExpr, items ast.Expr) {
	for inner := scope; ; {
		outer, found := inner.Parent()
		if !found {
			return nil, nil
		}
		loop := outer.AsComprehension()
		if outer.Kind() == ast.ComprehensionKind && loop.IterVar() == name && loop.IterRange().ID() != inner.ID() {
			return outer, loop.IterRange()
		}
		inner = outer
	}
}
