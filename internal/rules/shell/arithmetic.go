package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// arithmetic accepts only numbers, as Bash runs the commands in any other text that it calculates with.
func (c *call) arithmetic(expr syntax.ArithmExpr) {
	switch expr := expr.(type) {
	case nil:
	case *syntax.Word:
		c.requireNumber(c.word(expr))
	case *syntax.ParenArithm:
		c.arithmetic(expr.X)
	case *syntax.UnaryArithm:
		c.arithmetic(expr.X)
	case *syntax.BinaryArithm:
		c.arithmetic(expr.Y)
		if name, isWord := expr.X.(*syntax.Word); isWord && expr.Op == syntax.Assgn && syntax.ValidName(name.Lit()) {
			c.set(name.Lit(), number, false)
		} else {
			c.arithmetic(expr.X)
		}
	default:
		c.requireNumber(value{unknown: true})
	}
}

func (c *call) requireNumber(v value) {
	if !v.unknown && syntax.ValidName(v.text) {
		v = c.variable(v.text)
	}
	if v.unknown || strings.Trim(v.text, "0123456789- ") != "" {
		c.part.unresolved("it calculates with text that could hold a command")
	}
}

// test follows the inside of [[ ]].
func (c *call) test(expr syntax.TestExpr) {
	switch expr := expr.(type) {
	case *syntax.Word:
		c.word(expr)
	case *syntax.ParenTest:
		c.test(expr.X)
	case *syntax.UnaryTest:
		if name, isWord := expr.X.(*syntax.Word); isWord && expr.Op == syntax.TsVarSet && !syntax.ValidName(name.Lit()) {
			c.requireNumber(value{unknown: true})
		}
		c.test(expr.X)
	case *syntax.BinaryTest:
		for _, side := range []syntax.TestExpr{expr.X, expr.Y} {
			if word, isWord := side.(*syntax.Word); isWord && among(expr.Op.String(), "-eq -ne -lt -le -gt -ge") {
				c.requireNumber(c.word(word))
			} else {
				c.test(side)
			}
		}
	}
}
