// Package routines keeps a Temporal Schedule for each routine of the policy.
package routines

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/robfig/cron/v3"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/bylaw/bylaw/internal/company/runs"
	"github.com/bylaw/bylaw/internal/rules/policy"
	"github.com/bylaw/bylaw/workflows/namespace"
)

const (
	// recheckEvery is how soon a schedule that Temporal has lost is made again.
	recheckEvery = 30 * time.Second
	// A routine that was missed in an outage comes due once, if it is not older than this.
	longestCatchUp, shortestCatchUp = 7 * 24 * time.Hour, 10 * time.Second
)

// Schedules is those of one company.
type Schedules struct {
	Temporal client.Client
	LedgerID string

	mu        sync.Mutex // guards the rest
	digest    string     // of the policy at the last Sync
	checkedAt time.Time
}

// ScheduleID returns the id of a routine's schedule. It names the ledger, as companies can share a namespace.
func ScheduleID(ledgerID, routine string) string {
	return runs.RoutineWorkflow + "-" + routine + "-" + ledgerID
}

// Sync makes, changes and deletes schedules until they are the policy's. It does
// nothing if it has lately done so for the same policy.
func (s *Schedules) Sync(ctx context.Context, p *policy.Policy) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.Digest == s.digest && time.Since(s.checkedAt) < recheckEvery {
		return nil
	}
	var wanted []string
	for _, name := range slices.Sorted(maps.Keys(p.Routines)) {
		if len(p.SeatsOf(name)) == 0 {
			continue
		}
		if err := s.ensure(ctx, p, name); err != nil {
			return fmt.Errorf("set up the schedule of the routine %s: %w", name, err)
		}
		wanted = append(wanted, ScheduleID(s.LedgerID, name))
	}
	if err := s.deleteOthers(ctx, wanted); err != nil {
		return fmt.Errorf("delete the schedules of routines that are gone: %w", err)
	}
	s.digest, s.checkedAt = p.Digest, time.Now()
	return nil
}

func (s *Schedules) ensure(ctx context.Context, p *policy.Policy, name string) error {
	schedule, err := p.Routines[name].ParseSchedule()
	if err != nil {
		return err
	}
	id := ScheduleID(s.LedgerID, name)
	spec, catchUp := specOf(schedule, p.Location())
	action := &client.ScheduleWorkflowAction{
		ID: id, Workflow: runs.RoutineWorkflow, Args: []any{name}, TaskQueue: namespace.TaskQueue(s.LedgerID), Memo: namespace.Memo,
		// The summary has all that the schedule is made from, and so tells whether it is up to date.
		StaticSummary: fmt.Sprintf("The routine %s: `%s` in %s (%v)", name, strings.Join(strings.Fields(p.Routines[name].Schedule), " "), p.Location(), namespace.Memo["revision"]),
	}
	handle := s.Temporal.ScheduleClient().GetHandle(ctx, id)
	found, err := handle.Describe(ctx)
	if isNotFound(err) {
		_, err = s.Temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{
			ID: id, Spec: spec, Action: action, Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: catchUp,
		})
		if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
			return nil // another replica was first
		}
		return err
	} else if err != nil {
		return err
	}
	if present, ok := found.Schedule.Action.(*client.ScheduleWorkflowAction); ok && present.StaticSummary == action.StaticSummary {
		return nil
	}
	return handle.Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(old client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		schedule := old.Description.Schedule
		schedule.Spec, schedule.Action, schedule.Policy.CatchupWindow = &spec, action, catchUp
		return &client.ScheduleUpdate{Schedule: &schedule}, nil
	}})
}

// deleteOthers goes by Temporal's listing, which lags. A schedule that it misses
// for a while does no harm, as its workflow asks the policy again.
func (s *Schedules) deleteOthers(ctx context.Context, wanted []string) error {
	all, err := s.Temporal.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && all.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = all.Next(); err != nil {
			break
		}
		id := entry.ID
		if strings.HasPrefix(id, runs.RoutineWorkflow+"-") && strings.HasSuffix(id, "-"+s.LedgerID) && !slices.Contains(wanted, id) {
			if err = s.Temporal.ScheduleClient().GetHandle(ctx, id).Delete(ctx); isNotFound(err) {
				err = nil
			}
		}
	}
	return err
}

func isNotFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}

// anyValue is the bit that the cron library sets in a field that was "*".
const anyValue = 1 << 63

// specOf spells a schedule out, since Temporal reads a crontab line differently: where
// that gives both days of the month and of the week, cron takes either, and Temporal needs both.
func specOf(schedule cron.Schedule, zone *time.Location) (spec client.ScheduleSpec, catchUp time.Duration) {
	switch schedule := schedule.(type) {
	case cron.ConstantDelaySchedule:
		spec.Intervals = []client.ScheduleIntervalSpec{{Every: schedule.Delay}}
		return spec, min(max(schedule.Delay, shortestCatchUp), longestCatchUp)
	case *cron.SpecSchedule:
		calendar := client.ScheduleCalendarSpec{
			Minute: rangesOf(schedule.Minute), Hour: rangesOf(schedule.Hour), Month: rangesOf(schedule.Month),
			DayOfMonth: rangesOf(schedule.Dom), DayOfWeek: rangesOf(schedule.Dow),
		}
		spec.TimeZoneName, spec.Calendars = zone.String(), []client.ScheduleCalendarSpec{calendar}
		if (schedule.Dom|schedule.Dow)&anyValue == 0 {
			spec.Calendars = append(spec.Calendars, calendar)
			spec.Calendars[0].DayOfWeek = []client.ScheduleRange{{Start: 0, End: 6}}
			spec.Calendars[1].DayOfMonth = []client.ScheduleRange{{Start: 1, End: 31}}
		}
	}
	return spec, longestCatchUp
}

func rangesOf(bits uint64) (ranges []client.ScheduleRange) {
	for value := range 60 {
		switch last := len(ranges) - 1; {
		case bits&(1<<value) == 0:
		case last >= 0 && ranges[last].End == value-1:
			ranges[last].End = value
		default:
			ranges = append(ranges, client.ScheduleRange{Start: value, End: value})
		}
	}
	return ranges
}
