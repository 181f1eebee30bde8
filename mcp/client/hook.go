package client

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/bylaw/bylaw/mcp/wire"
)

// Wait returns how long the URL lets a held call wait.
func (r *Remote) Wait() time.Duration {
	wait, _ := wire.Wait(r.endpoint) // NewRemote has checked it
	return wait
}

// AskHook returns the class of an action that bylaw permits. If bylaw says no, the error is a *Refusal.
func (r *Remote) AskHook(ctx context.Context, tool, id string, arguments any, wait time.Duration) (class int, err error) {
	answer, err := r.postHook(ctx, &url.URL{Path: "hook", RawQuery: fmt.Sprintf("wait=%.0f", wait.Seconds())}, struct {
		Tool      string `json:"tool"`
		ID        string `json:"id"`
		Arguments any    `json:"arguments"`
	}{tool, id, arguments})
	if err == nil && !answer.Result.Permitted {
		err = errors.New("the answer has neither a permission nor a refusal")
	}
	return answer.Policy.Class, err
}

// ReportOutcome tells bylaw that the client has taken an action which it was permitted.
func (r *Remote) ReportOutcome(ctx context.Context, id, outcome string) error {
	_, err := r.postHook(ctx, &url.URL{Path: "hook/outcome"}, struct {
		ID      string `json:"id"`
		Outcome string `json:"outcome"`
	}{id, outcome})
	return err
}

type hookAnswer struct {
	Result struct {
		Permitted bool `json:"permitted"`
	} `json:"result"`
	Policy struct {
		Class int `json:"class"`
	} `json:"policy"`
	Error *Refusal `json:"error"`
}

// postHook sends the credential itself, as a hook does not live long enough to keep a token.
func (r *Remote) postHook(ctx context.Context, route *url.URL, request any) (answer hookAnswer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	address := r.endpoint.ResolveReference(route)
	response, err := r.do(ctx, address, cmp.Or(r.key, r.token), http.Header{wire.ClientHeader: {r.Client.String()}}, body)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxResponseSize), &answer)
	switch {
	case answer.Error != nil:
		return answer, answer.Error
	case err != nil || response.StatusCode != http.StatusOK:
		return answer, fmt.Errorf("%s answered %s, which is not how bylaw answers a hook", address.Redacted(), response.Status)
	}
	return answer, nil
}
