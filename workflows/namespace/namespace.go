// Package namespace fixes the names that bylaw uses in Temporal, and sets up its namespace.
package namespace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/bylaw/bylaw/internal/ledger/store"
)

// The search attributes of every item's workflow.
var (
	Seat  = temporal.NewSearchAttributeKeyKeyword("BylawSeat")
	State = temporal.NewSearchAttributeKeyKeyword("BylawState")
	Class = temporal.NewSearchAttributeKeyInt64("BylawClass")
)

// QueryStatus is the query that every item's workflow answers with a Status.
const QueryStatus = "status"

// Status is what a workflow is doing.
type Status struct {
	State string `json:"state"`
	// Stage says in plain words what the workflow waits for or works on.
	Stage    string    `json:"stage"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Facts are lines such as a proposal's tally.
	Facts []string `json:"facts,omitempty"`
}

// revision goes up when a release changes workflows so that earlier histories no longer replay.
const (
	revision    = 2
	revisionKey = "revision"
)

// Memo marks the workflow of an item as one of this revision.
var Memo = map[string]any{revisionKey: revision}

// IsCurrent reports whether a run is of this revision, or of a later one that is being rolled out.
func IsCurrent(run *workflow.WorkflowExecutionInfo) bool {
	var started int
	payload := run.GetMemo().GetFields()[revisionKey]
	return payload != nil && converter.GetDefaultDataConverter().FromPayload(payload, &started) == nil && started >= revision
}

const retention = 7 * 24 * time.Hour

// WorkflowID returns the id of an item's workflow. An item that is found by its name
// has the same id in every company, so its workflow's ends in the ledger's.
func WorkflowID(ledgerID, workflow, item string) string {
	if store.IsNamedID(item) {
		return workflow + "-" + item + "-" + ledgerID
	}
	return workflow + "-" + item
}

// TaskQueue returns a ledger's own task queue, so that companies can share a namespace.
func TaskQueue(ledgerID string) string { return queuePrefix + ledgerID }

// LedgerOf returns the ledger whose task queue this is.
func LedgerOf(taskQueue string) string { return strings.TrimPrefix(taskQueue, queuePrefix) }

const queuePrefix = "bylaw-"

// Ensure creates the namespace and its search attributes if they are missing.
// Where the account may not manage them, as on Temporal Cloud, they must exist.
func Ensure(ctx context.Context, temporalClient client.Client, namespace string) error {
	workflows, operator := temporalClient.WorkflowService(), temporalClient.OperatorService()
	_, err := workflows.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	if is[*serviceerror.NamespaceNotFound](err) {
		_, err = workflows.RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace: namespace, WorkflowExecutionRetentionPeriod: durationpb.New(retention),
		})
	}
	if err != nil && !is[*serviceerror.NamespaceAlreadyExists](err) {
		return fmt.Errorf("set up the Temporal namespace %s: %w", namespace, err)
	}

	list := &operatorservice.ListSearchAttributesRequest{Namespace: namespace}
	known, err := operator.ListSearchAttributes(ctx, list)
	// A new namespace takes a moment to reach the server's cache.
	for is[*serviceerror.NamespaceNotFound](err) {
		time.Sleep(50 * time.Millisecond)
		known, err = operator.ListSearchAttributes(ctx, list)
	}
	if is[*serviceerror.PermissionDenied](err) || is[*serviceerror.Unimplemented](err) {
		return nil
	}
	missing := map[string]enums.IndexedValueType{}
	for _, key := range []temporal.SearchAttributeKey{Seat, State, Class} {
		if _, ok := known.GetCustomAttributes()[key.GetName()]; !ok {
			missing[key.GetName()] = key.GetValueType()
		}
	}
	if err == nil && len(missing) > 0 {
		_, err = operator.AddSearchAttributes(ctx, &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: missing})
	}
	if err != nil && !is[*serviceerror.AlreadyExists](err) {
		return fmt.Errorf("set up Temporal's search attributes: %w", err)
	}
	return nil
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
