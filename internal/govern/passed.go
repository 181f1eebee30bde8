package govern

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// PassedResult is an upstream tool's own result, which its caller gets in place of an envelope.
type PassedResult struct {
	Content           []jsontext.Value          `json:"content"`
	StructuredContent jsontext.Value            `json:"structuredContent,omitzero"`
	IsError           bool                      `json:"isError,omitzero"`
	Meta              map[string]jsontext.Value `json:"_meta,omitzero"`
	ResultType        string                    `json:"resultType,omitzero"`
}

// Read splits a result, leaving each part's text as it is.
func (r *PassedResult) Read(result jsontext.Value) error {
	return json.Unmarshal(result, r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// Update is how far an outside effect has got.
type Update struct {
	Progress, Total float64
	Message         string
}

type listenerKey struct{}

// WithListener has a call's outside effect report to listen, which must not block.
func WithListener(ctx context.Context, listen func(Update)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// ListenerOf returns the function given to WithListener, or nil.
func ListenerOf(ctx context.Context) func(Update) {
	listen, _ := ctx.Value(listenerKey{}).(func(Update))
	return listen
}
