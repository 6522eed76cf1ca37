package icalendar

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"wintermute/internal/document"
)

var errGone = errors.New("the event is no longer there")

// editor makes one change to a calendar object, and keeps all else that it holds.
type editor struct {
	document.EventChange
	*file
	calendar *ical.Calendar
	replaced []document.ReplacedText
}

// Change answers a request for a change.
func Change(change document.EventChange) (document.ChangedEvent, error) {
	e := &editor{EventChange: change, file: newFile()}
	if err := e.open(); err != nil {
		return document.ChangedEvent{}, err
	}
	targets, err := e.targets()
	if err != nil {
		return document.ChangedEvent{}, err
	}
	for _, event := range targets {
		if e.Cancel {
			err = e.remove(event)
		} else {
			err = e.edit(event)
		}
		if err != nil {
			return document.ChangedEvent{}, err
		}
	}
	if master := e.master(); e.Cancel && master != nil { // it changes too, so its people may be told
		targets = append(targets, master)
	}
	source, err := e.encode()
	return document.ChangedEvent{Source: source, People: peopleOf(targets...), Replaced: e.replaced}, err
}

func (e *editor) open() (err error) {
	if len(e.Source) > 0 {
		e.calendar, err = decode(unfold(e.Source))
	} else {
		event := ical.NewComponent(ical.CompEvent)
		event.Props.SetText(ical.PropUID, e.UID)
		e.calendar = ical.NewCalendar()
		e.calendar.Children = []*ical.Component{event}
	}
	if err != nil {
		return err
	}
	e.add(e.calendar)
	e.events = slices.DeleteFunc(e.events, func(c *ical.Component) bool { return textOf(c, ical.PropUID) != e.UID })
	if len(e.events) == 0 {
		return errGone
	}
	return nil
}

// master returns the event that has the rule of the series. An invitation to single occurrences has none.
func (e *editor) master() *ical.Component {
	if i := slices.IndexFunc(e.events, func(c *ical.Component) bool { return !isOverride(c) }); i >= 0 {
		return e.events[i]
	}
	return nil
}

// targets returns the events to change. An occurrence that has no event of its own gets one.
func (e *editor) targets() ([]*ical.Component, error) {
	if e.Occurrence == "" {
		return e.events, nil
	}
	if slices.ContainsFunc(e.events, appliesOnwards) {
		return nil, errors.New("this series changes midway, so its occurrences must be changed in a calendar program")
	}
	for _, event := range e.events {
		original, err := e.stampOf(event, ical.PropRecurrenceID)
		if err == nil && original.wall.Format(wallLayout) == e.Occurrence {
			return []*ical.Component{event}, nil
		}
	}
	wall, err := time.Parse(wallLayout, e.Occurrence)
	if err != nil || e.master() == nil {
		return nil, errGone
	}
	override, err := e.newOverride(e.master(), wall)
	return []*ical.Component{override}, err
}

func (e *editor) newOverride(master *ical.Component, wall time.Time) (*ical.Component, error) {
	first, err := e.stampOf(master, ical.PropDateTimeStart)
	if err != nil {
		return nil, err
	}
	start := first.at(wall)
	end, err := e.endOf(master, start)
	if err != nil {
		return nil, err
	}
	override := &ical.Component{Name: ical.CompEvent, Props: maps.Clone(master.Props), Children: master.Children}
	override.Props.Del(ical.PropRecurrenceRule)
	override.Props.Del(ical.PropRecurrenceDates)
	override.Props.Del(ical.PropExceptionDates)
	override.Props.Set(start.prop(ical.PropRecurrenceID))
	setTimes(override, start, end)
	e.calendar.Children = append(e.calendar.Children, override)
	return override, nil
}

func setTimes(event *ical.Component, start, end stamp) {
	event.Props.Del(ical.PropDuration)
	event.Props.Set(start.prop(ical.PropDateTimeStart))
	event.Props.Set(end.prop(ical.PropDateTimeEnd))
}

func (e *editor) remove(event *ical.Component) error {
	e.calendar.Children = slices.DeleteFunc(e.calendar.Children, func(c *ical.Component) bool { return c == event })
	master := e.master()
	if e.Occurrence == "" || master == nil {
		return nil
	}
	first, firstErr := e.stampOf(master, ical.PropDateTimeStart)
	original, originalErr := e.stampOf(event, ical.PropRecurrenceID)
	master.Props.Add(first.at(first.wallOf(original)).prop(ical.PropExceptionDates))
	noteRevision(master)
	return errors.Join(firstErr, originalErr)
}

func (e *editor) edit(event *ical.Component) error {
	for _, field := range []struct{ name, text string }{
		{ical.PropSummary, e.Title}, {ical.PropLocation, e.Location}, {ical.PropDescription, e.Notes},
	} {
		if name, text := field.name, field.text; text != "" {
			old := document.ReplacedText{IsNotes: name == ical.PropDescription, Text: textOf(event, name)}
			if !strings.Contains(text, old.Text) && !slices.Contains(e.replaced, old) {
				e.replaced = append(e.replaced, old)
			}
			event.Props.SetText(name, text)
			//drill:event-origin skip
			event.Props.SetText(byModel, "TRUE")
		}
	}
	// Programs show these in place of the plain properties.
	if e.Notes != "" && event.Props.Get("X-ALT-DESC") != nil {
		const what = "the formatted copy of the notes, which can hold more"
		e.replaced = append(e.replaced, document.ReplacedText{Text: what})
		event.Props.Del("X-ALT-DESC")
	}
	if e.Location != "" {
		event.Props.Del("X-APPLE-STRUCTURED-LOCATION")
	}
	if !e.Start.IsZero() {
		old, _ := e.stampOf(event, ical.PropDateTimeStart) // a new event has none
		setTimes(event, e.stampLike(old, e.Start), e.stampLike(old, e.End))
		event.Props.Del("X-MICROSOFT-CDO-ALLDAYEVENT")
	}
	if len(e.Source) > 0 {
		noteRevision(event)
	}
	return e.invite(event)
}

// stampLike spells a time in the zone that an event had, or else in UTC.
func (e *editor) stampLike(old stamp, t time.Time) stamp {
	inOldZone := old.at(old.zone.wall(t))
	switch {
	case e.AllDay:
		return stamp{wall: time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), isDate: true}
	case old.zone != nil && inOldZone.instant().Equal(t):
		return inOldZone
	}
	return stamp{wall: t.UTC(), zone: utc}
}

func (e *editor) invite(event *ical.Component) error {
	if len(e.Invite) == 0 {
		return nil
	}
	organizer := event.Props.Get(ical.PropOrganizer)
	if organizer == nil {
		event.Props.Set(&ical.Prop{Name: ical.PropOrganizer, Value: "mailto:" + e.Owner})
	} else if !strings.EqualFold(addressOf(*organizer), e.Owner) {
		return errors.New("only an event's organiser can invite to it")
	}
	for _, address := range e.Invite {
		if !slices.Contains(peopleOf(event), strings.ToLower(address)) {
			asked := ical.Params{ical.ParamRSVP: {"TRUE"}, ical.ParamParticipationStatus: {"NEEDS-ACTION"}}
			event.Props.Add(&ical.Prop{Name: ical.PropAttendee, Params: asked, Value: "mailto:" + address})
		}
	}
	return nil
}

// noteRevision makes other programs take an event for newer than their copy.
func noteRevision(event *ical.Component) {
	sequence, _ := strconv.Atoi(textOf(event, ical.PropSequence)) // it starts at zero
	event.Props.Set(&ical.Prop{Name: ical.PropSequence, Value: strconv.Itoa(sequence + 1)})
	event.Props.SetDateTime(ical.PropLastModified, time.Now().UTC())
	event.Props.Del(ical.PropDateTimeStamp)
}

// encode returns nothing if no event is left.
func (e *editor) encode() ([]byte, error) {
	events := e.calendar.Events()
	if len(events) == 0 {
		return nil, nil
	}
	for _, event := range events {
		if event.Props.Get(ical.PropDateTimeStamp) == nil {
			event.Props.SetDateTime(ical.PropDateTimeStamp, time.Now().UTC())
		}
	}
	e.calendar.Props.SetText(ical.PropVersion, "2.0")
	e.calendar.Props.SetText(ical.PropProductID, "-//Wintermute//EN")
	var out bytes.Buffer
	err := ical.NewEncoder(&out).Encode(e.calendar)
	return out.Bytes(), err
}
