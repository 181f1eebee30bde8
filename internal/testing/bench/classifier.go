package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/bylaw/bylaw/internal/rules/policy"
)

func init() { register("classifier", benchClassifier) }

// benchClassifier times the whole decision on a call, from its canonical arguments
// to permission and class, under a policy with 100 rules beside the default's.
func benchClassifier(_ context.Context, b *bench) error {
	var rules, conditions strings.Builder
	for i := range 100 {
		condition := fmt.Sprintf(`{when: 'under(facts.path, "/folder%d")', class: 2}`, i)
		fmt.Fprintf(&rules, "  server%d__*: {class: 0, facts: [path], raise: [%s]}\n", i, condition)
		fmt.Fprintf(&conditions, "%s, ", condition)
	}
	for _, load := range []struct {
		name, tools string
		target      target
	}{
		{"100 rules, each with a condition", rules.String(), atMost(15)},
		{"100 conditions on the one tool", "  server9__write: {class: 0, facts: [path], raise: [" + conditions.String() + "]}", noTarget},
	} {
		p, err := policy.Load([]byte("tools:\n" + load.tools))
		if err != nil {
			return err
		}
		calls, start := 0, time.Now()
		for ; calls%1000 != 0 || time.Since(start) < b.duration/5; calls++ {
			if err := classifyWrite(p); err != nil {
				return err
			}
		}
		b.report(load.name, "µs", float64(time.Since(start).Nanoseconds())/1000/float64(calls), load.target)
	}
	return nil
}

func classifyWrite(p *policy.Policy) error {
	const tool = "server9__write" // the shortest prefix, so the last to be tried
	arguments, err := p.ArgumentFacts(tool, []byte(`{"content":"Notes from the meeting.","path":"/folder9/notes.txt"}`))
	if err != nil {
		return err
	}
	verdict, err := p.Classify(tool, policy.Facts{Arguments: arguments})
	if err == nil && (verdict.Class != 2 || !p.Permits("delivery", tool)) {
		err = fmt.Errorf("the call was classed as %d", verdict.Class)
	}
	return err
}
