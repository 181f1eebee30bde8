package hiring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	a2alog "github.com/a2aproject/a2a-go/v2/log"

	"github.com/bylaw/bylaw/internal/company/hiring/card"
	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/internal/server/outgoing"
)

const (
	// askTimeout bounds each request but the one that sends the task.
	askTimeout = 10 * time.Second
	// maxAnswerSize leaves room for the largest delivery, however it is escaped.
	maxAnswerSize = 8 * MaxDeliverySize
)

// listed returns an address that bylaw may contact. Every request goes to one of these.
func listed(hiring policy.Hiring, text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Host == "" || address.User != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil, govern.Refuse(govern.Invalid, "an agent's address must start with http:// or https://, and hold no password")
	}
	if !hiring.Lists(address) {
		return nil, govern.Refuse(govern.Forbidden, "the policy does not list the host %.100q under hiring.hosts", address.Host).
			WithHint("The integrator can ask the board to add it, with policy_update.")
	}
	return address, nil
}

func fetchCard(ctx context.Context, address *url.URL) ([]byte, error) {
	if !strings.HasSuffix(address.Path, ".json") {
		address = address.JoinPath(card.WellKnownPath)
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(a2a.SvcParamVersion, string(a2a.Version))
	response, err := new(exchange).client().Do(request)
	if err != nil {
		return nil, errors.New("the agent's host did not answer") // the error could quote what it sent
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the agent's host answered %d for its card; only 200 counts, and redirects are not followed", response.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, card.MaxSize+1))
	if err != nil {
		return nil, errors.New("the agent's host did not finish its answer")
	}
	return text, nil
}

// exchange is one request to an agent. It bounds the answer, and keeps what the A2A client's errors leave out.
type exchange struct {
	status              int
	neverSent, tooLarge bool
	// cut is set if the answer broke off.
	cut  bool
	body io.ReadCloser
}

func (x *exchange) client() *http.Client {
	return &http.Client{Transport: x, CheckRedirect: outgoing.NoRedirects}
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := outgoing.Transport.RoundTrip(request)
	x.neverSent = outgoing.NeverSent(err)
	if err == nil {
		x.status, x.body = response.StatusCode, http.MaxBytesReader(nil, response.Body, maxAnswerSize)
		response.Body = x
	}
	return response, err
}

func (x *exchange) Read(into []byte) (int, error) {
	n, err := x.body.Read(into)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		x.tooLarge = true
	} else if err != nil && !errors.Is(err, io.EOF) {
		x.cut = true
	}
	return n, err
}

func (x *exchange) Close() error { return x.body.Close() }

// report is what one request showed of a task. With neither member set, it showed nothing.
type report struct {
	task *a2a.Task
	// failure, in bylaw's own words, says why there will be no delivery.
	failure string
}

func ask[T any](ctx context.Context, h *Hire, timeout time.Duration, call func(context.Context, *a2aclient.Client) (T, error)) (answer T, x *exchange, err error) {
	ctx, cancel := context.WithTimeout(a2alog.AttachLogger(ctx, slog.New(slog.DiscardHandler)), timeout)
	defer cancel()
	x = new(exchange)
	client, err := a2aclient.NewFromEndpoints(ctx, []*a2a.AgentInterface{&h.Endpoint},
		a2aclient.WithDefaultsDisabled(), a2aclient.WithJSONRPCTransport(x.client()), a2aclient.WithRESTTransport(x.client()))
	x.neverSent = err != nil
	if err == nil {
		answer, err = call(ctx, client)
	}
	return answer, x, err
}

const tooLarge = "The delivery is larger than 1 MiB."

// sendTask must be called at most once for a hire: an agent need not notice a repeat.
func sendTask(ctx context.Context, h *Hire, timeout time.Duration) report {
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(h.Task))
	message.ID, message.Metadata = h.ID, map[string]any{"skill": h.Skill, "mandate": h.Mandate}
	answer, x, err := ask(ctx, h, timeout, func(ctx context.Context, agent *a2aclient.Client) (a2a.SendMessageResult, error) {
		return agent.SendMessage(ctx, &a2a.SendMessageRequest{
			Message: message, Config: &a2a.SendMessageConfig{ReturnImmediately: true, HistoryLength: new(0)},
		})
	})
	switch task, isTask := answer.(*a2a.Task); {
	case err == nil && isTask && task.ID != "" && len(task.ID) <= maxTaskIDLength:
		return report{task: task}
	case err == nil:
		return report{failure: "The agent answered without a task, and so without an artifact."}
	case x.neverSent:
		return report{failure: "The agent could not be reached."}
	case x.tooLarge:
		return report{failure: tooLarge}
	case x.status != 0 && x.status < http.StatusInternalServerError && !x.cut:
		return report{failure: fmt.Sprintf("The agent did not take the task (HTTP %d, %s).", x.status, a2a.ErrorReason(err))}
	}
	return report{}
}

func getTask(ctx context.Context, h *Hire, timeout time.Duration) report {
	task, x, err := ask(ctx, h, timeout, func(ctx context.Context, agent *a2aclient.Client) (*a2a.Task, error) {
		return agent.GetTask(ctx, &a2a.GetTaskRequest{ID: a2a.TaskID(h.TaskID), HistoryLength: new(0)})
	})
	switch {
	case err == nil && task != nil && string(task.ID) == h.TaskID:
		return report{task: task}
	case x.tooLarge:
		return report{failure: tooLarge}
	case errors.Is(err, a2a.ErrTaskNotFound):
		return report{failure: "The agent has lost the task."}
	}
	return report{}
}

func cancelTask(ctx context.Context, h *Hire) error {
	_, _, err := ask(ctx, h, askTimeout, func(ctx context.Context, agent *a2aclient.Client) (*a2a.Task, error) {
		return agent.CancelTask(ctx, &a2a.CancelTaskRequest{ID: a2a.TaskID(h.TaskID)})
	})
	return err
}
