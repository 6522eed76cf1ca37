package document

import (
	"context"
	"time"
)

// The formats of an EventsRequest and of an EventEdit.
const (
	Events    Format = "events"
	EventEdit Format = "event-edit"
)

// A list has at most so many bytes of an event's title or location, and of its notes. The parser adds a
// margin, so that the broker can remove a secret that the cut would split.
const (
	EventLineBytes  = 500
	EventNotesBytes = 2000
	EventMargin     = 500
)

// Moment is a point in time or, if it is Floating, a reading of the clock in whatever zone the owner is.
type Moment struct {
	// Time is in UTC. For a floating moment, only its date and clock count.
	Time     time.Time `json:"time"`
	Floating bool      `json:"floating,omitempty"`
}

// In returns the moment in the owner's zone.
func (m Moment) In(zone *time.Location) time.Time {
	if t := m.Time; m.Floating {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
	}
	return m.Time.In(zone)
}

// Event is one occurrence in a calendar. All of it is the choice of whoever wrote or sent it.
type Event struct {
	// Href and UID say where it is stored, if that is on a CalDAV server.
	Href string `json:"href,omitempty"`
	UID  string `json:"uid,omitempty"`
	// Occurrence tells an event that repeats from the others of its series, and is otherwise empty.
	Occurrence string `json:"occurrence,omitempty"`

	Start Moment `json:"start"`
	// End is the first moment after the event.
	End      Moment `json:"end"`
	AllDay   bool   `json:"all_day,omitempty"`
	Title    string `json:"title,omitempty"`
	Location string `json:"location,omitempty"`
	Notes    string `json:"notes,omitempty"`
	// People are the addresses of the organiser and the attendees.
	People []string `json:"people,omitempty"`
	// Free says that it takes no time, and Declined that the owner does not attend.
	Free     bool `json:"free,omitempty"`
	Declined bool `json:"declined,omitempty"`
	// UnknownZone names a zone that nothing defines, so that the times are floating.
	UnknownZone string `json:"unknown_zone,omitempty"`
	// ByModel says that the assistant wrote some of its text.
	ByModel bool `json:"by_model,omitempty"`
}

// EventsRequest asks for the events of a calendar that touch a range.
type EventsRequest struct {
	// Source is an iCalendar file or, with IsReport, a CalDAV server's answer to a query.
	Source   []byte    `json:"source"`
	IsReport bool      `json:"is_report"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	// Owner is the owner's address, if that is known.
	Owner string `json:"owner"`
}

// EventList is the answer to an EventsRequest. It takes floating moments to be in UTC.
type EventList struct {
	Events []Event `json:"events"`
	// Unreadable counts the events that were left out, whatever their dates.
	Unreadable int `json:"unreadable"`
}

// ReadEvents lists events, with repeats and their exceptions worked out.
func ReadEvents(ctx context.Context, request EventsRequest) (EventList, error) {
	return askConfined[EventList](ctx, Events, request)
}

// EventChange asks for a calendar object with one change. What it leaves empty stays as it is.
type EventChange struct {
	// Source is the object as it is stored, and empty for a new event.
	Source []byte `json:"source"`
	UID    string `json:"uid"`
	// Occurrence is as in Event. If it is empty, the change is to the whole series.
	Occurrence string `json:"occurrence"`
	Cancel     bool   `json:"cancel"`

	// Start and End are in the owner's zone, and are set together.
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	AllDay   bool      `json:"all_day"`
	Title    string    `json:"title"`
	Location string    `json:"location"`
	Notes    string    `json:"notes"`
	Invite   []string  `json:"invite"`
	Owner    string    `json:"owner"`
}

// ChangedEvent is the answer to an EventChange.
type ChangedEvent struct {
	// Source is empty if nothing is left of the object.
	Source []byte `json:"source"`
	// People are all those whom the changed events name, the invited among them.
	People []string `json:"people"`
	// Replaced are the whole texts that the change overwrites and does not repeat.
	Replaced []ReplacedText `json:"replaced"`
}

// ReplacedText is what an event had as its title, location or notes.
type ReplacedText struct {
	IsNotes bool   `json:"is_notes"`
	Text    string `json:"text"`
}

// ChangeEvent works out a change. It stores nothing.
func ChangeEvent(ctx context.Context, change EventChange) (ChangedEvent, error) {
	return askConfined[ChangedEvent](ctx, EventEdit, change)
}
