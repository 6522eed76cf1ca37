package icalendar

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"
	"github.com/teambition/rrule-go"
)

const (
	// maxSteps is how many repeats of a rule are gone through, and maxStarts how many may lie in a range.
	maxSteps  = 200_000
	maxStarts = 2000
	maxRules  = 4
	// maxPositions is the most values that BYSETPOS may have.
	maxPositions = 8
)

var errTooOften = errors.New("it repeats too often")

func repeats(event *ical.Component) bool {
	return textOf(event, ical.PropRecurrenceRule)+textOf(event, ical.PropRecurrenceDates) != ""
}

// starts returns, in order, the times on the wall clock at which a component starts between two such times.
func (f *file) starts(c *ical.Component, first stamp, from, to time.Time) ([]time.Time, error) {
	added, addedErr := f.stampsOf(c, ical.PropRecurrenceDates)
	excluded, excludedErr := f.stampsOf(c, ical.PropExceptionDates)
	if err := errors.Join(addedErr, excludedErr); err != nil {
		return nil, err
	}
	walls := []time.Time{first.wall}
	for _, s := range added {
		walls = append(walls, first.wallOf(s))
	}
	rules := c.Props.Values(ical.PropRecurrenceRule)
	if len(rules) > maxRules {
		return nil, errTooOften
	}
	for _, prop := range rules {
		more, err := f.followRule(prop.Value, first, from, to)
		if err != nil {
			return nil, err
		}
		walls = append(walls, more...)
	}
	isExcluded := map[int64]bool{}
	for _, s := range excluded {
		isExcluded[first.wallOf(s).Unix()] = true
	}
	walls = slices.DeleteFunc(walls, func(wall time.Time) bool {
		return wall.Before(from) || wall.After(to) || isExcluded[wall.Unix()]
	})
	if len(walls) > maxStarts {
		return nil, errTooOften
	}
	slices.SortFunc(walls, time.Time.Compare)
	return slices.CompactFunc(walls, time.Time.Equal), nil
}

func (f *file) followRule(text string, first stamp, from, to time.Time) ([]time.Time, error) {
	text = strings.ToUpper(strings.Trim(text, "; "))
	if text == "" {
		return nil, nil
	}
	options, err := rrule.StrToROption(text)
	if err != nil {
		return nil, err
	}
	// With filters that never match, the library searches such a rule without end.
	if options.Freq >= rrule.HOURLY && strings.Contains(text, "BY") ||
		options.Freq == rrule.DAILY && len(options.Bysetpos) > 0 || len(options.Bysetpos) > maxPositions {
		return nil, errTooOften
	}
	last, err := f.lastStart(text, first, to)
	if err != nil || last.Before(from) || last.Before(first.wall) {
		return nil, err
	}
	// It searches any other such rule up to the year 9999. The calendar repeats every 400 years, so the
	// rule is followed in the last such cycle.
	years := (9999 - last.Year()) / 400 * 400
	options.Dtstart = first.wall.AddDate(years, 0, 0)
	options.Until = last.AddDate(years, 0, 0)
	rule, err := rrule.NewRRule(*options)
	if err != nil {
		return nil, err
	}
	var walls []time.Time
	next := rule.Iterator()
	for step := 0; step < maxSteps && len(walls) <= maxStarts; step++ {
		wall, more := next()
		if !more {
			return walls, nil
		}
		wall = wall.AddDate(-years, 0, 0)
		if !wall.Before(from) {
			walls = append(walls, wall)
		}
	}
	return nil, errTooOften
}

// lastStart returns the earlier of a rule's UNTIL and a time, on the clock of its first start.
func (f *file) lastStart(rule string, first stamp, to time.Time) (time.Time, error) {
	_, rest, hasUntil := strings.Cut(rule, "UNTIL=")
	if !hasUntil {
		return to, nil
	}
	value, _, _ := strings.Cut(rest, ";")
	until, err := f.parseStamp(ical.NewProp(""), value)
	last := first.wallOf(until)
	switch {
	case until.isDate:
		last = until.wall.Add(day - time.Second)
	case first.isDate && until.wall.Second() != 0: // the end of the last day, and not a midnight
		last = until.wall
	}
	return slices.MinFunc([]time.Time{last, to}, time.Time.Compare), err
}
