package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBrackets bounds how deep the parser recurses, as it has no limit of its own.
const maxBrackets = 5000

// walker follows every way through a command, and gathers its parts.
type walker struct {
	Place
	parts        []Part
	source       string
	steps, depth int
	// jumped is the state at each break and continue of the present loop.
	jumped *state
	// The file system shows none of what the command itself has done so far.
	made, moved, linked, written []string
}

func (w *walker) giveUp(text, why string) {
	w.parts = append(w.parts, Part{Text: clip(text), Unresolved: why})
}

// spend counts work, and reports whether there may be more.
func (w *walker) spend(steps int) bool {
	within := w.steps <= maxSteps
	w.steps += steps
	if within && w.steps > maxSteps {
		w.giveUp(w.source, "it has too many steps")
	}
	return w.steps <= maxSteps
}

func (w *walker) script(source string, s *state, in []value) outcome {
	if !w.spend(1 + len(source)/64) {
		return unchanged(s)
	}
	if strings.Count(source, "(")+strings.Count(source, "{") > maxBrackets {
		w.giveUp(source, "it has too many brackets")
		return unchanged(s)
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(source), "")
	if err != nil {
		w.giveUp(source, "it is not valid Bash")
		return unchanged(s)
	}
	outer := w.source
	w.source = source
	defer func() { w.source = outer }()
	return w.list(file.Stmts, s, in)
}

func (w *walker) textOf(node syntax.Node) string {
	start, end := int(node.Pos().Offset()), int(node.End().Offset())
	if end > len(w.source) || start >= end {
		return clip(w.source)
	}
	return clip(strings.TrimRight(w.source[start:end], "; "))
}

func (w *walker) list(stmts []*syntax.Stmt, s *state, in []value) outcome {
	last := unchanged(s)
	for _, stmt := range stmts {
		s = cmp.Or(last.after(), s) // what cannot be reached is judged all the same
		last = w.stmt(stmt, s, in)
	}
	if len(stmts) > 1 {
		last.out = nil
	}
	return last
}

func (w *walker) stmt(stmt *syntax.Stmt, s *state, in []value) outcome {
	w.depth++
	defer func() { w.depth-- }()
	if w.depth > maxDepth {
		w.spend(maxSteps)
	}
	if !w.spend(1 + len(s.vars)/16) {
		return unchanged(s)
	}
	c := &call{walker: w, state: s, part: &Part{Text: w.textOf(stmt)}, in: in}
	redirected := c.redirect(stmt)
	result := c.command(stmt.Cmd)
	c.finish()
	if redirected != nil {
		w.written = append(w.written, redirected...)
		result.out = nil
	}
	if len(stmt.Redirs) > 0 {
		result.failed = either(result.failed, s)
	}
	switch {
	case stmt.Background:
		return unchanged(s)
	case stmt.Negated:
		result.ok, result.failed = result.failed, result.ok
	}
	return result
}

// redirect notes the files that a statement opens, and returns those that take its output.
func (c *call) redirect(stmt *syntax.Stmt) (written []string) {
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			c.in = []value{c.hereDocument(r)}
			continue
		case syntax.WordHdoc:
			c.in = []value{c.word(r.Word)}
			continue
		default:
		}
		for _, target := range c.fields(r.Word) {
			isCopy := r.Op == syntax.DplIn || r.Op == syntax.DplOut
			switch {
			case isCopy && !target.unknown && strings.Trim(target.text, "0123456789-") == "":
				if r.Op == syntax.DplIn {
					c.in = nil
				}
			case strings.HasPrefix(target.text, "/dev/tcp/"), strings.HasPrefix(target.text, "/dev/udp/"):
				c.part.unresolved("it opens a network connection")
			case r.Op == syntax.RdrIn || r.Op == syntax.DplIn:
				c.in = nil
				c.note(reads, target)
			case r.Op == syntax.RdrOut && c.printsNothing(stmt.Cmd) && c.kind(target) == File:
				c.note(wipes, target)
			default:
				if r.Op == syntax.RdrInOut {
					c.in = nil
					c.note(reads, target)
				}
				if paths := c.note(writes, target); r.N == nil || r.N.Value != "2" {
					written = append(written, paths...)
				}
			}
		}
	}
	return written
}

func (w *walker) printsNothing(cmd syntax.Command) bool {
	simple, isSimple := cmd.(*syntax.CallExpr)
	if !isSimple || len(simple.Args) == 0 {
		return cmd == nil || isSimple
	}
	hasText := slices.ContainsFunc(simple.Args[1:], func(word *syntax.Word) bool {
		return !among(w.textOf(word), `"" '' -n /dev/null`)
	})
	return among(simple.Args[0].Lit(), ": true false") || !hasText && (among(simple.Args[0].Lit(), "echo printf") || simple.Args[0].Lit() == "cat" && len(simple.Args) > 1)
}

func (c *call) command(cmd syntax.Command) outcome {
	s := c.state
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return c.simple(cmd)
	case *syntax.DeclClause:
		return c.declare(cmd)
	case *syntax.BinaryCmd:
		return c.binary(cmd)
	case *syntax.Block:
		return c.list(cmd.Stmts, s, c.in)
	case *syntax.Subshell:
		return outcome{ok: s, failed: s, out: c.list(cmd.Stmts, s, c.in).out}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return c.stmt(cmd.Stmt, s, c.in)
		}
	case *syntax.IfClause:
		return unchanged(c.branch(cmd, s))
	case *syntax.CaseClause:
		c.word(cmd.Word)
		for _, item := range cmd.Items {
			for _, pattern := range item.Patterns {
				c.word(pattern)
			}
			s = either(s, c.list(item.Stmts, s, c.in).after())
		}
	case *syntax.ForClause:
		return unchanged(c.forLoop(cmd))
	case *syntax.WhileClause:
		return unchanged(c.whileLoop(cmd))
	case *syntax.TestClause:
		c.test(cmd.X)
	case *syntax.ArithmCmd:
		c.arithmetic(cmd.X)
		return unchanged(c.state)
	case *syntax.FuncDecl:
		c.part.unresolved("it defines a function")
		c.stmt(cmd.Body, s, nil)
	default:
		c.part.unresolved("it uses a form of Bash that bylaw does not follow")
	}
	return unchanged(s)
}

func (c *call) binary(cmd *syntax.BinaryCmd) outcome {
	s := c.state
	c.depth-- // a long list leans left, and is no nesting
	left := c.stmt(cmd.X, s, c.in)
	c.depth++
	switch cmd.Op {
	case syntax.AndStmt:
		right := c.stmt(cmd.Y, cmp.Or(left.ok, s), c.in)
		return outcome{ok: right.ok, failed: either(left.failed, right.failed)}
	case syntax.OrStmt:
		right := c.stmt(cmd.Y, cmp.Or(left.failed, s), c.in)
		return outcome{ok: either(left.ok, right.ok), failed: right.failed}
	default:
		right := c.stmt(cmd.Y, s, left.out)
		s = either(s, right.after()) // zsh runs the end of a pipe in the shell itself
		return outcome{ok: s, failed: s, out: right.out}
	}
}

func (c *call) branch(clause *syntax.IfClause, s *state) *state {
	if clause == nil {
		return s
	}
	test := c.list(clause.Cond, s, c.in)
	then := c.list(clause.Then, cmp.Or(test.ok, s), c.in).after()
	if len(clause.Cond) == 0 {
		return then // an else
	}
	return either(then, c.branch(clause.Else, cmp.Or(test.failed, s)))
}

// repeat follows a loop's body until another round would show nothing new.
func (c *call) repeat(round func(*state) *state) *state {
	s, outer := c.state, c.jumped
	c.jumped = nil
	for c.spend(1) {
		next := either(either(s, round(s)), c.jumped)
		if next.equals(s) {
			break
		}
		s = next
	}
	c.jumped = either(outer, c.jumped) // break 2 leaves the outer loop too
	return s
}

func (c *call) forLoop(loop *syntax.ForClause) *state {
	over, isWords := loop.Loop.(*syntax.WordIter)
	if !isWords {
		counter := loop.Loop.(*syntax.CStyleLoop)
		c.arithmetic(counter.Init)
		return c.repeat(func(s *state) *state {
			c.state = s
			c.arithmetic(counter.Cond)
			c.arithmetic(counter.Post)
			return c.list(loop.Do, c.state, c.in).after()
		})
	}
	items := c.fields(over.Items...)
	if !over.InPos.IsValid() || len(items) == 0 {
		items = []value{{unknown: true}}
	}
	return c.repeat(func(s *state) (after *state) {
		for _, item := range items {
			c.state = s
			c.set(over.Name.Value, item, false)
			after = either(after, c.list(loop.Do, c.state, c.in).after())
		}
		return after
	})
}

func (c *call) whileLoop(loop *syntax.WhileClause) *state {
	// A loop over a search's results reads one of them in each round.
	inputs := [][]value{nil}
	if len(c.in) > 0 && c.in[0].many {
		inputs = slices.Collect(slices.Chunk(c.in, 1))
	}
	return c.repeat(func(s *state) (after *state) {
		for _, in := range inputs {
			tested := cmp.Or(c.list(loop.Cond, s, in).after(), s)
			after = either(either(after, tested), c.list(loop.Do, tested, nil).after())
		}
		return after
	})
}
