package command

import (
	"fmt"
	"io"
	"strings"

	"github.com/bylaw/bylaw/internal/verify/aat"
)

// AATCheck is the arguments of the aat-check command.
type AATCheck struct {
	Trail         string `arg:"" help:"The trail, as JSON Lines; - is standard input."`
	Keys          string `required:"" placeholder:"JWKS" help:"The public keys that may have signed it."`
	Context       string `placeholder:"F" help:"A context.json, with the agents' own key ids and options."`
	AllowUnsigned bool   `help:"Accept records that have no signature. The last of those can be edited unnoticed."`
}

// Check judges the trail.
func (c *AATCheck) Check() (Result, error) {
	keys, err := withFile(c.Keys, aat.ReadKeys)
	if err != nil {
		return nil, err
	}
	var context aat.Context
	if c.Context != "" {
		if context, err = withFile(c.Context, aat.ReadContext); err != nil {
			return nil, err
		}
	}
	context.AllowUnsigned = c.AllowUnsigned
	result, err := withFile(c.Trail, func(trail io.Reader) (aat.Result, error) { return aat.Check(trail, keys, context) })
	return trailResult{result}, err
}

type trailResult struct{ aat.Result }

func (r trailResult) ExitCode() int {
	if r.Accepted() {
		return 0
	}
	return ExitFailed
}

func (r trailResult) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "verdict: %s\ncompleteness: %s\nmerkle: %s\nrecords: %d\n", r.Verdict, r.Completeness, r.Merkle, r.Records)
	for _, finding := range append(r.Errors, r.Warnings...) {
		if finding.Line > 0 {
			fmt.Fprintf(&text, "line %d: ", finding.Line)
		}
		fmt.Fprintf(&text, "%s: %s\n", finding.Code, finding.Message)
	}
	return text.String()
}
