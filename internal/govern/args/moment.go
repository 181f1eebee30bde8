package args

import (
	"errors"
	"time"
)

// Moment is a time, or a date whose hours depend on the company's time zone and on what it is for.
type Moment struct {
	at     time.Time
	isDate bool
}

// At returns the Moment that is exactly this time.
func At(at time.Time) Moment { return Moment{at: at.UTC().Truncate(time.Microsecond)} }

// IsZero reports whether none was given.
func (m Moment) IsZero() bool { return m.at.IsZero() }

// Start returns the time, or the first moment of the date.
func (m Moment) Start(zone *time.Location) time.Time { return m.onDay(0, zone) }

// After returns the time, or the first moment after the date.
func (m Moment) After(zone *time.Location) time.Time { return m.onDay(1, zone) }

// Deadline returns the time, or the last second of the date.
func (m Moment) Deadline(zone *time.Location) time.Time {
	if !m.isDate {
		return m.at
	}
	return m.After(zone).Add(-time.Second)
}

func (m Moment) onDay(later int, zone *time.Location) time.Time {
	if !m.isDate {
		return m.at
	}
	year, month, day := m.at.Date()
	at := time.Date(year, month, day+later, 0, 0, 0, 0, zone).UTC()
	if last := time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC); at.After(last) {
		return last // JSON has no later year
	}
	return at
}

// MarshalText keeps a date a date.
func (m Moment) MarshalText() ([]byte, error) {
	if m.isDate {
		return []byte(m.at.Format(time.DateOnly)), nil
	}
	return m.at.MarshalText()
}

// UnmarshalText reads what a time argument may be, or nothing.
func (m *Moment) UnmarshalText(text []byte) error {
	*m = Moment{isDate: len(text) == len(time.DateOnly)}
	if len(text) == 0 {
		return nil
	}
	if problem := decodeTime(string(text), &m.at); problem != nil {
		return errors.New(problem.Problem)
	}
	return nil
}
