package authority

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The ways in which an agent can drift.
const (
	SubjectChanged    = "SUBJECT_CHANGED"
	Silence           = "SILENCE"
	UnauthorizedTool  = "UNAUTHORIZED_TOOL"
	RateExceeded      = "RATE_EXCEEDED"
	ForbiddenSequence = "FORBIDDEN_SEQUENCE"
)

const maxSequenceLength = 16

var toolPattern = regexp.MustCompile(`^([A-Za-z0-9_.-]{1,128}\*?|\*)$`)

// Baseline is how an agent has undertaken to behave.
type Baseline struct {
	// PermittedTools allows every tool if it is nil, and none if it is empty.
	PermittedTools     []string       `json:"permitted_tools,omitzero" max:"200" doc:"The only tools that you will call. A name may end in *."`
	RateLimits         map[string]int `json:"rate_limits,omitempty" max:"100" doc:"The most calls of each tool within the window."`
	ForbiddenSequences [][]string     `json:"forbidden_sequences,omitempty" max:"50" doc:"Tools that you will not call in this order within the window, whatever comes between."`
	WindowMS           int64          `json:"window_ms,omitzero" min:"0" max:"86400000"`
}

// Window is how long a call counts towards rates and sequences.
func (b *Baseline) Window() time.Duration { return time.Duration(b.WindowMS) * time.Millisecond }

// Check returns what is wrong with a baseline that an agent gave.
func (b *Baseline) Check() error {
	if b.WindowMS == 0 && len(b.RateLimits)+len(b.ForbiddenSequences) > 0 {
		return errors.New("window_ms: is needed with rate_limits or forbidden_sequences")
	}
	for _, limit := range b.RateLimits {
		if limit < 0 {
			return errors.New("rate_limits: a limit must be at least 0")
		}
	}
	for _, sequence := range b.ForbiddenSequences {
		if len(sequence) == 0 || len(sequence) > maxSequenceLength {
			return fmt.Errorf("forbidden_sequences: each must have 1 to %d tools", maxSequenceLength)
		}
	}
	return CheckToolPatterns(slices.Concat(b.PermittedTools, slices.Sorted(maps.Keys(b.RateLimits)), slices.Concat(b.ForbiddenSequences...)))
}

// CheckToolPatterns refuses anything but tools' names, which may end in *.
func CheckToolPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if !toolPattern.MatchString(pattern) {
			return fmt.Errorf("%.64q is not a tool's name, or the start of one followed by *", pattern)
		}
	}
	return nil
}

// Matches reports whether a pattern stands for a tool, or for all that another pattern does.
func Matches(pattern, tool string) bool {
	prefix, isPrefix := strings.CutSuffix(pattern, "*")
	return pattern == tool || isPrefix && strings.HasPrefix(tool, prefix)
}

// covers is Matches for a list of patterns, of which nil stands for every tool.
func covers(patterns []string, tool string) bool {
	return patterns == nil || slices.ContainsFunc(patterns, func(pattern string) bool { return Matches(pattern, tool) })
}

func coversAll(patterns, tools []string) bool {
	if tools == nil {
		return covers(patterns, "*")
	}
	return !slices.ContainsFunc(tools, func(tool string) bool { return !covers(patterns, tool) })
}

// Permits reports whether the baseline, which may be nil, lets an agent call a tool at all.
func (b *Baseline) Permits(tool string) bool {
	return b == nil || covers(b.PermittedTools, tool) || AlwaysAvailable(tool)
}

// Within reports whether the baseline forbids all that outer does. Either may be nil.
func (b *Baseline) Within(outer *Baseline) bool {
	if outer == nil {
		return true
	}
	if b == nil {
		b = &Baseline{}
	}
	for tool, limit := range outer.RateLimits {
		if own, limited := b.RateLimits[tool]; !limited || own > limit || b.WindowMS < outer.WindowMS {
			return false
		}
	}
	for _, sequence := range outer.ForbiddenSequences {
		if b.WindowMS < outer.WindowMS || !slices.ContainsFunc(b.ForbiddenSequences, func(own []string) bool { return slices.Equal(own, sequence) }) {
			return false
		}
	}
	return coversAll(outer.PermittedTools, b.PermittedTools)
}

// Progress is how far calls have come through a forbidden sequence: element i is
// the latest time at which a run of its first i+1 tools began.
type Progress []time.Time

// Advance returns the progress after a call, and whether the call completes the sequence.
func (p Progress) Advance(sequence []string, tool string, now time.Time, window time.Duration) (next Progress, completes bool) {
	next = make(Progress, len(sequence)-1)
	copy(next, p)
	// From the end, so that one call is never two steps.
	for i, step := range slices.Backward(sequence) {
		began := now
		if i > 0 {
			began = next[i-1]
		}
		switch {
		case !Matches(step, tool) || !now.Before(began.Add(window)):
		case i == len(next):
			completes = true
		default:
			next[i] = began
		}
	}
	return next, completes
}
