package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const maxRoutines, maxPromptSize = 50, 8000

// Routine starts some seats on a schedule.
type Routine struct {
	Seats []string `json:"seats"`
	// Schedule is a crontab line's five fields, or "@every" and a length of time.
	Schedule string `json:"schedule"`
	// OnlyWithWork passes over a seat that has no open work.
	OnlyWithWork bool `json:"only_with_work,omitzero"`
	// Prompt is what the seat is told. A built-in routine has a text of its own.
	Prompt string `json:"prompt,omitempty"`
}

// Location returns the company's time zone, in which its days begin and its routines start.
func (p *Policy) Location() *time.Location { return cmp.Or(p.location, time.UTC) }

// loadZone returns nil for a name that does not mean the same zone on every machine.
func loadZone(name string) *time.Location {
	if name == "" || name == "Local" || name == "localtime" {
		return nil
	}
	location, _ := time.LoadLocation(name)
	return location
}

// SeatsOf returns the seats that a routine starts, in order. There are none if there is no such routine.
func (p *Policy) SeatsOf(routine string) []string {
	listed := p.Routines[routine].Seats
	return slices.DeleteFunc(sortedKeys(p.Seats), func(seat string) bool {
		return !slices.Contains(listed, seat) && !slices.Contains(listed, AllSeats)
	})
}

// ParseSchedule returns a *cron.SpecSchedule or a cron.ConstantDelaySchedule.
func (r Routine) ParseSchedule() (cron.Schedule, error) {
	if strings.Contains(r.Schedule, "TZ=") {
		return nil, errors.New("the zone belongs in time_zone")
	}
	if text, isInterval := strings.CutPrefix(r.Schedule, "@every "); isInterval {
		var every Duration
		if err := every.UnmarshalJSON([]byte(text)); err != nil || every.Std() < time.Second {
			return nil, fmt.Errorf("what follows @every %w, and at least 1s", errDuration)
		}
		return cron.Every(every.Std()), nil
	}
	schedule, err := cron.ParseStandard(r.Schedule)
	if err == nil && schedule.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("that day never comes")
	}
	return schedule, err
}

func (c *checker) routines() {
	c.require(c.location != nil, at("time_zone"), `must be a time zone's name, such as "UTC" or "Europe/Paris"`)
	c.require(len(c.Routines) <= maxRoutines, at("routines"), "may have at most %d routines", maxRoutines)
	for _, name := range sortedKeys(c.Routines) {
		path, routine := at("routines", name), c.Routines[name]
		original, isBuiltIn := builtIn().Routines[name]
		c.require(seatPattern.MatchString(name), path, "a routine's name is up to 32 lowercase letters, digits, _ and -")
		_, err := routine.ParseSchedule()
		c.require(err == nil, path.at("schedule"), `must be like "0 9 * * mon" (minute, hour, day, month, weekday) or "@every 30m": %v`, err)
		c.require(isBuiltIn || len(routine.Seats) > 0, path.at("seats"), "must name the seats that it starts")
		c.require(isBuiltIn || strings.TrimSpace(routine.Prompt) != "", path.at("prompt"), "must say what the seat is to do")
		c.require(len(routine.Prompt) <= maxPromptSize, path.at("prompt"), "may have at most %d bytes", maxPromptSize)
		for i, seat := range routine.Seats {
			// A company may remove a seat without knowing of the routine that came with it.
			c.require(seat == AllSeats || c.isSeat(seat) || slices.Contains(original.Seats, seat), path.at("seats", i), "there is no seat %q", seat)
		}
	}
}
