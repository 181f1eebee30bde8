package app

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/bylaw/bylaw/internal/govern"
	"github.com/bylaw/bylaw/internal/ledger"
	"github.com/bylaw/bylaw/internal/rules/authority"
	"github.com/bylaw/bylaw/internal/server/disk"
	"github.com/bylaw/bylaw/outbox/notice"
)

const (
	diskCheckEvery = time.Second
	diskAlarmEvery = 24 * time.Hour
	warnDaysLeft   = 14
)

// DiskStatus is how the embedded database's disk stands.
type DiskStatus struct {
	disk.Space `json:",embed"`
	// DaysLeft is at the database's own rate of growth, if it has one.
	DaysLeft *uint64 `json:"days_left,omitzero"`
}

func (d DiskStatus) low() bool { return d.Low() || d.DaysLeft != nil && *d.DaysLeft < warnDaysLeft }

// String says what to do, if anything.
func (d DiskStatus) String() string {
	text := d.Space.String()
	if d.Full() {
		return fmt.Sprintf("full (%s), so agents' calls are refused until %s is free; make room, or `bylaw backup` to another disk",
			text, humanize.IBytes(disk.StopBelow))
	}
	if d.DaysLeft != nil {
		text += fmt.Sprintf("; days left at this rate: %d", *d.DaysLeft)
	}
	if d.low() {
		text += fmt.Sprintf("; make room, as agents' calls are refused below %s", humanize.IBytes(disk.StopBelow))
	}
	return text
}

func wireDisk(_ context.Context, a *App) error {
	a.Reports = append(a.Reports, a.reportDisk)
	if a.PostgresDir != "" {
		a.Loops = append(a.Loops, a.guardDisk, a.warnOfLowDisk)
	}
	return nil
}

func (a *App) reportDisk(ctx context.Context, s *Status) (err error) {
	if s.Database, err = ledger.ReadSize(ctx, a.Pool); err != nil {
		return err
	}
	size := humanize.IBytes(s.Database.Bytes)
	if growth := s.Database.BytesPerDay; growth > 0 {
		size += ", and about " + humanize.IBytes(growth) + " more each day"
	}
	if a.PostgresDir == "" {
		s.Say("database", false, "%s; bylaw cannot see its disk, so watch that on its server", size)
		return nil
	}
	s.Say("database", false, "%s", size)
	space, err := disk.Measure(a.PostgresDir)
	if err != nil {
		return err
	}
	s.Disk = &DiskStatus{Space: space}
	if growth := s.Database.BytesPerDay; growth > 0 && !space.Full() {
		s.Disk.DaysLeft = new((space.Free - disk.StopBelow) / growth)
	}
	s.Healthy = s.Healthy && !space.Full()
	s.Say("disk", s.Disk.low(), "%s", s.Disk)
	return nil
}

// guardDisk stops agents' calls before Postgres runs out of room. It never waits for
// the database, which may be stuck until the reserve is released.
func (a *App) guardDisk(ctx context.Context) error {
	reserve := disk.Reserve{Dir: a.PostgresDir}
	var wasFull, warned bool
	for ticks := time.Tick(diskCheckEvery); ; {
		space, err := reserve.Adjust()
		if err != nil && !warned {
			warned = true
			a.Log.Warn("could not keep room in reserve on the disk", "error", err)
		}
		if full := space.Size > 0 && space.Full(); full != wasFull {
			wasFull = full
			a.Engine.SetDiskFull(full)
			if full {
				a.Log.Error("the disk is full, so agents' calls are refused", "disk", space.String(), "dir", a.PostgresDir)
			} else {
				a.Log.Info("the disk has room again", "disk", space.String())
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

// warnOfLowDisk tells the board, at most once a day for each kind of notice.
func (a *App) warnOfLowDisk(ctx context.Context) error {
	toldAt := map[notice.Kind]time.Time{}
	var status Status
	var readAt time.Time
	for ticks := time.Tick(diskCheckEvery); ; {
		// The days left take a query, and change slowly.
		if space, err := disk.Measure(a.PostgresDir); err == nil && (status.Disk == nil || time.Since(readAt) > time.Minute || space.Full() != status.Disk.Full()) {
			status, readAt = Status{}, time.Now()
			_ = a.reportDisk(ctx, &status) // without an answer it has no Disk, and is read again
		}
		if d := status.Disk; d != nil && d.low() {
			kind := notice.DiskLow
			if d.Full() {
				kind = notice.DiskFull
			}
			if time.Since(toldAt[kind]) > diskAlarmEvery && a.tellOfDisk(ctx, kind, *d) == nil {
				toldAt[kind] = time.Now()
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (a *App) tellOfDisk(ctx context.Context, kind notice.Kind, d DiskStatus) error {
	if kind == notice.DiskLow {
		a.Log.Warn("the disk is running out", "disk", d.String(), "dir", a.PostgresDir)
	}
	return a.Engine.Do(ctx, authority.System("disk"), "disk_alarm", func(c *govern.Call) error {
		return notice.Post(c, notice.Notice{Kind: kind, Text: "The database's disk: " + d.String() + "."})
	}).Err()
}
