package icalendar

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-ical"

	"wintermute/internal/core/plain"
	"wintermute/internal/document"
)

const (
	maxEvents = 20_000
	// byModel marks an event in which the assistant wrote some text.
	byModel = "X-WINTERMUTE-WRITTEN"
)

// report is a CalDAV server's answer to a query (RFC 4791).
type report struct {
	XMLName   xml.Name `xml:"DAV: multistatus"`
	Responses []struct {
		Href string   `xml:"href"`
		Data []string `xml:"propstat>prop>calendar-data"`
	} `xml:"response"`
}

// lister gathers the events that touch a range.
type lister struct {
	document.EventsRequest
	document.EventList
}

// List answers a request for events.
func List(request document.EventsRequest) (document.EventList, error) {
	l := &lister{EventsRequest: request}
	if !request.IsReport {
		f, err := readFile(request.Source)
		if err == nil {
			err = l.addFile(f, "")
		}
		return l.EventList, err
	}
	var answer report
	if err := xml.Unmarshal(request.Source, &answer); err != nil {
		return l.EventList, errors.New("the server's answer is not that of a CalDAV calendar")
	}
	for _, response := range answer.Responses {
		source := strings.Join(response.Data, "")
		if source == "" && strings.HasSuffix(response.Href, "/") {
			continue // some servers list the calendar itself
		}
		f, err := readFile([]byte(source))
		if err != nil {
			l.Unreadable++
		} else if err := l.addFile(f, response.Href); err != nil {
			return l.EventList, err
		}
	}
	return l.EventList, nil
}

func isOverride(event *ical.Component) bool { return event.Props.Get(ical.PropRecurrenceID) != nil }

func (l *lister) addFile(f *file, href string) error {
	l.Unreadable += f.unreadable
	overrides := map[string][]*ical.Component{}
	for _, event := range f.events {
		if uid := textOf(event, ical.PropUID); isOverride(event) {
			overrides[uid] = append(overrides[uid], event)
		}
	}
	for _, event := range f.events {
		occurrences, err := f.occurrences(event, overrides[textOf(event, ical.PropUID)], l.From, l.To)
		if err != nil {
			l.Unreadable++
		}
		for _, o := range occurrences {
			isCancelled := isSetTo(o.event, ical.PropStatus, "CANCELLED")
			if !isCancelled && !o.end.instant().Before(l.From) && o.start.instant().Before(l.To) {
				l.Events = append(l.Events, o.describe(href, l.Owner))
			}
		}
		if len(l.Events) > maxEvents {
			return fmt.Errorf("the range has more than %d events", maxEvents)
		}
	}
	return nil
}

// occurrence is one time at which an event takes place.
type occurrence struct {
	event      *ical.Component
	start, end stamp
	// original is when it starts by the rule of its series, if it has one.
	original *stamp
}

// occurrences returns at least those of an event that touch a range, less those that overrides replace.
func (f *file) occurrences(
	event *ical.Component, overrides []*ical.Component, from, to time.Time,
) ([]occurrence, error) {
	first, err := f.occurrenceOf(event)
	if err != nil {
		return nil, err
	}
	if isOverride(event) || !repeats(event) && len(overrides) == 0 {
		return []occurrence{first}, nil
	}
	isReplaced := map[int64]bool{}
	var onwards []occurrence
	margin := 2*day + first.end.wall.Sub(first.start.wall)
	for _, override := range overrides {
		o, err := f.occurrenceOf(override)
		if err != nil {
			continue // it is counted in its own turn
		}
		isReplaced[first.start.wallOf(*o.original).Unix()] = true
		if appliesOnwards(override) {
			onwards = append(onwards, o)
			margin += o.end.wall.Sub(o.original.wall).Abs()
		}
	}
	slices.SortFunc(onwards, func(a, b occurrence) int { return a.original.wall.Compare(b.original.wall) })
	walls, err := f.starts(event, first.start, from.Add(-margin), to.Add(margin))
	if err != nil {
		return nil, err
	}
	var all []occurrence
	for _, wall := range walls {
		if isReplaced[wall.Unix()] {
			continue
		}
		o := occurrence{event: event, start: first.start.at(wall), original: new(first.start.at(wall))}
		for _, change := range onwards {
			if changed := first.start.wallOf(*change.original); wall.After(changed) {
				o.event = change.event
				o.start = change.start.at(change.start.wall.Add(wall.Sub(changed)))
			}
		}
		o.end, err = f.endOf(o.event, o.start)
		if err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	return all, nil
}

func appliesOnwards(override *ical.Component) bool {
	id := override.Props.Get(ical.PropRecurrenceID)
	return id != nil && strings.EqualFold(id.Params.Get(ical.ParamRange), "THISANDFUTURE")
}

// occurrenceOf returns an event at the time that it gives itself.
func (f *file) occurrenceOf(event *ical.Component) (occurrence, error) {
	o := occurrence{event: event}
	var err error
	o.start, err = f.stampOf(event, ical.PropDateTimeStart)
	if err != nil {
		return o, err
	}
	o.end, err = f.endOf(event, o.start)
	if err != nil || !isOverride(event) {
		return o, err
	}
	original, err := f.stampOf(event, ical.PropRecurrenceID)
	o.original = &original
	return o, err
}

func (o occurrence) describe(href, owner string) document.Event {
	e := document.Event{
		Href:     href,
		Start:    o.start.moment(),
		End:      o.end.moment(),
		AllDay:   o.start.isDate,
		Title:    plain.Cut(textOf(o.event, ical.PropSummary), document.EventLineBytes+document.EventMargin),
		Location: plain.Cut(textOf(o.event, ical.PropLocation), document.EventLineBytes+document.EventMargin),
		Notes:    plain.Cut(textOf(o.event, ical.PropDescription), document.EventNotesBytes+document.EventMargin),
		People:   peopleOf(o.event),
		ByModel:  o.event.Props.Get(byModel) != nil,
		Free: isSetTo(o.event, ical.PropTransparency, "TRANSPARENT") ||
			isSetTo(o.event, "X-MICROSOFT-CDO-BUSYSTATUS", "FREE"),
	}
	if href != "" {
		e.UID = textOf(o.event, ical.PropUID)
	}
	if o.original != nil {
		e.Occurrence = o.original.wall.Format(wallLayout)
	}
	if o.start.zone == nil {
		e.UnknownZone = o.start.zoneName
	}
	// Outlook's older exports give a whole day as two midnights.
	if isSetTo(o.event, "X-MICROSOFT-CDO-ALLDAYEVENT", "TRUE") && o.start.zoneName != "" {
		e.AllDay = true
		e.Start = document.Moment{Time: o.start.wall.Round(day), Floating: true}
		e.End = document.Moment{Time: o.end.wall.Round(day), Floating: true}
	}
	e.Declined = slices.ContainsFunc(o.event.Props.Values(ical.PropAttendee), func(attendee ical.Prop) bool {
		status := attendee.Params.Get(ical.ParamParticipationStatus)
		return strings.EqualFold(addressOf(attendee), owner) && strings.EqualFold(status, "DECLINED")
	})
	return e
}

func peopleOf(events ...*ical.Component) []string {
	var people []string
	for _, event := range events {
		for _, prop := range slices.Concat(event.Props[ical.PropOrganizer], event.Props[ical.PropAttendee]) {
			people = append(people, addressOf(prop))
		}
	}
	slices.Sort(people)
	return slices.Compact(people)
}

// addressOf returns a person's mail address. Apple's servers give a path, with the address as a parameter.
func addressOf(person ical.Prop) string {
	if address, isMail := strings.CutPrefix(strings.ToLower(person.Value), "mailto:"); isMail {
		return address
	}
	return strings.ToLower(cmp.Or(person.Params.Get("EMAIL"), person.Value))
}
