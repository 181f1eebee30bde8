package attest

import (
	"encoding/json/jsontext"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/govern/args"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/rules/canon"
	"github.com/bylaw/bylaw/internal/rules/lifecycle"
)

// SubjectInput is what an agent is made of. Only its hashes are kept.
type SubjectInput struct {
	// A pointer, so that content that has been emptied is drift and no malformed call.
	Content  *string   `json:"subject_content" max:"4000000" doc:"What defines you, such as your prompt, code or configuration."`
	Metadata args.Free `json:"subject_metadata" max:"65536" doc:"Such as filename and version. Every key counts."`
}

func (in SubjectInput) identify() authority.Subject {
	return authority.Identify([]byte(*in.Content), in.Metadata)
}

// Measurement is the result of measure_integrity.
type Measurement struct {
	Match         bool                  `json:"match"`
	DriftDetected bool                  `json:"drift_detected"`
	Action        *string               `json:"enforcement_action"`
	PortalState   lifecycle.PortalState `json:"portal_state"`
	ReceiptID     string                `json:"receipt_id"`
}

func (s *Service) measureTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: authority.ToolMeasure, KeyOptional: true, Private: true,
		Description: "Compare your present content and metadata with what you attested, and get a signed receipt. " +
			"A mismatch is drift: your artifact's first trigger applies, and only the board can undo that.",
	}, func(c *govern.Call, in SubjectInput) (*Measurement, error) {
		line, err := s.ownLineage(c)
		if err != nil {
			return nil, err
		}
		receipt := authority.Receipt{Agent: c.Caller(), ArtifactHash: line[0].ArtifactHash, PortalState: lifecycle.PortalActive}
		if measured := in.identify(); measured != line[0].artifact.Subject {
			receipt = line.driftReceipt(authority.SubjectChanged)
			receipt.Measured = measured
		}
		c.Prove(receipt)
		markReceipt(c.Record, c.Caller())
		result := &Measurement{Match: !receipt.DriftDetected, DriftDetected: receipt.DriftDetected, PortalState: receipt.PortalState, ReceiptID: c.Record.RecordID}
		if result.Match {
			return result, nil
		}
		result.Action = &receipt.Action
		return result, enforce(c, receipt, result.ReceiptID)
	})
}

// Behavior is the result of measure_behavior.
type Behavior struct {
	Violations []Violation `json:"violations"`
	// Hash is that of the baseline and the violations.
	Hash          string              `json:"behavioral_hash"`
	DriftDetected bool                `json:"drift_detected"`
	Baseline      *authority.Baseline `json:"behavioral_baseline,omitzero"`
}

func (s *Service) behaviorTool() *govern.Tool {
	return govern.Define(govern.Spec{
		Name: "measure_behavior", Read: true,
		Description: "List the latest violations of your behavioural baseline or cadence. It changes nothing: each call is checked as you make it.",
	}, func(c *govern.Call, in ForAgent) (*Behavior, error) {
		agent, err := in.resolve(c)
		if err != nil {
			return nil, err
		}
		view, err := s.ShowPortal(c, agent)
		if err != nil {
			return nil, err
		}
		behavior := &Behavior{Baseline: view.Baseline}
		for _, violation := range view.Violations {
			if violation.Type != authority.SubjectChanged {
				behavior.Violations, behavior.DriftDetected = append(behavior.Violations, violation), true
			}
		}
		var text jsontext.Value
		text, err = canon.Marshal([]any{behavior.Baseline, behavior.Violations})
		behavior.Hash = canon.Hash(text)
		return behavior, err
	})
}
