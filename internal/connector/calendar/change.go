package calendar

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"wintermute/internal/connector"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/tool"
	"wintermute/internal/document"
)

const maxInvited = 50

type changeArguments struct {
	ID       string `json:"id,omitempty"`
	Calendar string `json:"calendar,omitempty"`
	Title    string `json:"title,omitempty"`
	Start    string `json:"start,omitempty"`
	End      string `json:"end,omitempty"`
	Location string `json:"location,omitempty"`
	Notes    string `json:"notes,omitempty"`
	Invite   string `json:"invite,omitempty"`
	Cancel   bool   `json:"cancel,omitempty"`
	Series   bool   `json:"series,omitempty"`
}

// change is a call of change_event on its way to the card.
type change struct {
	document.EventChange
	args     changeArguments
	calendar *calendar
	zone     *time.Location
	// old is nil for a new event.
	old *event
	// round is shared with the other calls on its card.
	round *round
}

// round holds the URLs of the objects that this round's calls have stored. So several changes of one series
// fit on one card.
type round struct{ sync.Map }

func invalid(format string, args ...any) error {
	return refusal.New(refusal.InvalidArguments, format, args...)
}

func (cs calendars) writable() []*calendar {
	return slices.DeleteFunc(slices.Clone(cs.all), func(c *calendar) bool { return !c.isCalDAV })
}

// target returns the calendar with a name, which may be left out if only one can be changed.
func (cs calendars) target(name string) (*calendar, error) {
	var names []string
	for _, c := range cs.writable() {
		if strings.EqualFold(c.name, name) || name == "" && len(cs.writable()) == 1 {
			return c, nil
		}
		names = append(names, c.name)
	}
	return nil, invalid("Name a calendar that can be changed: %s.", strings.Join(names, ", "))
}

// planChange works the change out in a first step, so that the second stores just what its card shows.
func (cs calendars) planChange(turn *tool.Turn, args changeArguments) (tool.Step, error) {
	clean := func(text string) string { return secret.Redact(plain.Text(text)) }
	c := &change{args: args, zone: cs.zone, round: tool.State[round](turn)}
	c.round.Clear() // all calls of a round are planned before the first runs
	c.Cancel = args.Cancel
	c.Title = strings.Join(strings.Fields(clean(args.Title)), " ")
	c.Location = clean(args.Location)
	c.Notes = clean(args.Notes)
	name, _, _ := strings.Cut(cmp.Or(args.ID, args.Calendar), "/")
	var calendarErr, inviteErr error
	c.calendar, calendarErr = cs.target(name)
	c.Invite, inviteErr = connector.ParseAddresses(args.Invite)
	if err := cmp.Or(calendarErr, inviteErr); err != nil {
		return tool.Step{}, err
	}
	c.Owner = c.calendar.owner
	summary := "prepare: " + cmp.Or(c.Title, args.ID)
	step := tool.Step{Action: policy.Action{Kind: policy.Query}, Summary: summary, Run: c.prepare}
	return step, c.check()
}

func (c *change) check() error {
	args := c.args
	hasEdits := c.Title+args.Start+args.End+c.Location+c.Notes+args.Invite != ""
	switch {
	case args.ID == "" && (args.Cancel || c.Title == "" || args.Start == ""):
		return invalid("Give an id from list_events, or a title and a start for a new event.")
	case args.ID == "" && args.Series:
		return invalid("A new event cannot repeat. Create each one, or tell the owner.")
	case args.Cancel == hasEdits:
		return invalid("Give either cancel or what to change. A field cannot be emptied.")
	case args.Calendar != "" && !strings.EqualFold(args.Calendar, c.calendar.name):
		return invalid("An event cannot move to another calendar. Create it there, and cancel this one.")
	case len(c.Invite) > maxInvited:
		return invalid("Up to %d people can be invited at once.", maxInvited)
	case len(c.Invite) > 0 && c.Owner == "":
		return refusal.New(refusal.ToolFailed, "Inviting needs the owner's address in the settings. Tell them.").
			ForOwner("to invite people, set calendar.%s.email", c.calendar.name)
	}
	return nil
}

func (c *change) prepare(ctx context.Context) (tool.Result, error) {
	stored, err := c.loadObject(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	if err := c.setTimes(); err != nil {
		return tool.Result{}, err
	}
	changed, err := c.applyTo(ctx, stored)
	if err != nil {
		return tool.Result{}, err
	}
	store := func(ctx context.Context) (tool.Result, error) {
		result := tool.Text(protocol.Model, "Done: "+c.summary()+".")
		result.Changed = resource
		return result, c.store(ctx, stored, changed)
	}
	step := &tool.Step{Action: policy.Action{Kind: policy.Change}, Summary: c.summary(), Run: store}
	step.Details, step.Warning = c.card(changed)
	return tool.Result{Next: step}, nil
}

func (c *change) applyTo(ctx context.Context, stored object) (document.ChangedEvent, error) {
	c.Source = stored.source
	changed, err := document.ChangeEvent(ctx, c.EventChange)
	if err == nil && len(changed.Source) == 0 && !c.Cancel {
		err = refusal.New(refusal.ToolFailed, "The change could not be worked out.")
	}
	return changed, err
}

// store makes the change that the card showed. If an earlier call on that card has stored the same object,
// the change is worked out anew, and must touch the same people and texts.
func (c *change) store(ctx context.Context, stored object, shown document.ChangedEvent) (err error) {
	address := c.calendar.service.URL(stored.path)
	changed := shown
	if _, isStale := c.round.Load(address); isStale {
		stored, err = c.calendar.load(ctx, stored.path)
		if err != nil {
			return err
		}
		changed, err = c.applyTo(ctx, stored)
		if err != nil {
			return err
		}
		if !slices.Equal(changed.People, shown.People) || !slices.Equal(changed.Replaced, shown.Replaced) {
			return errChangedMeanwhile()
		}
	}
	err = c.calendar.store(ctx, stored, changed.Source)
	if err == nil {
		c.round.Store(address, true)
	}
	return err
}

// loadObject finds the event that the id names, or makes room for a new one.
func (c *change) loadObject(ctx context.Context) (object, error) {
	if c.args.ID == "" {
		c.UID = strings.ToLower(rand.Text())
		return object{path: "/" + c.UID + ".ics"}, nil
	}
	missing := refusal.New(refusal.NotFound, "There is no such event, or it has moved. Take an id from list_events.")
	pieces := strings.Split(c.args.ID, "/")
	if len(pieces) != 3 {
		return object{}, missing
	}
	date, isDate, _ := connector.ParseTime("id", pieces[1], c.zone)
	if !isDate {
		return object{}, missing
	}
	events, _, err := c.calendar.events(ctx, span{date, midnight(date, 1)})
	if err != nil {
		return object{}, err
	}
	i := slices.IndexFunc(events, func(e event) bool { return e.id() == c.args.ID })
	if i < 0 {
		return object{}, missing
	}
	c.old = &events[i]
	c.UID = c.old.UID
	if !c.args.Series {
		c.Occurrence = c.old.Occurrence
	}
	return c.calendar.load(ctx, c.old.Href)
}

func (c *change) isOfSeries() bool { return c.old != nil && c.old.Occurrence != "" && c.args.Series }

// setTimes reads start and end. Without an end, an event keeps its length, and a new one takes an hour or its day.
func (c *change) setTimes() error {
	start, startIsDate, startErr := connector.ParseTime("start", c.args.Start, c.zone)
	end, endIsDate, endErr := connector.ParseTime("end", c.args.End, c.zone)
	if err := cmp.Or(startErr, endErr); err != nil || start.IsZero() && end.IsZero() {
		return err
	}
	if c.isOfSeries() {
		return invalid("A series cannot be moved as a whole. Move single occurrences, or tell the owner.")
	}
	if start.IsZero() {
		start = c.old.start
		startIsDate = c.old.AllDay
	}
	if startIsDate && end.IsZero() && c.old != nil && !c.old.AllDay { // it moves to that day, and keeps its time
		old := c.old.start.In(c.zone)
		start = time.Date(start.Year(), start.Month(), start.Day(), old.Hour(), old.Minute(), old.Second(), 0, c.zone)
		startIsDate = false
	}
	length := time.Hour
	if c.old != nil && c.old.AllDay == startIsDate {
		length = c.old.end.Sub(c.old.start)
	}
	switch {
	case end.IsZero() && startIsDate:
		end = midnight(start, max(1, int(length.Round(24*time.Hour).Hours())/24))
	case end.IsZero():
		end = start.Add(length)
	case startIsDate != endIsDate:
		return invalid("Give start and end both as dates, or both with a time.")
	case endIsDate:
		end = midnight(end, 1)
	}
	if end.Before(start) || startIsDate && end.Equal(start) {
		return invalid("end lies before start.")
	}
	c.Start = start
	c.End = end
	c.AllDay = startIsDate
	return nil
}

func (c *change) newTime() string { return span{c.Start, c.End}.describe(c.AllDay) }

func (c *change) summary() string {
	switch {
	case c.old == nil:
		return "create " + c.Title + ", " + c.newTime()
	case c.Cancel:
		return "cancel " + c.old.title()
	case !c.Start.IsZero():
		return "move " + c.old.title() + " to " + c.newTime()
	}
	return "change " + c.old.title()
}

// card returns what the owner needs besides the arguments.
func (c *change) card(changed document.ChangedEvent) (details []tool.Detail, warning string) {
	add := func(label, text string) { details = append(details, tool.Detail{Label: label, Text: text}) }
	add("Calendar", c.calendar.name)
	if c.old != nil {
		add("Event", c.old.title()+", "+c.old.describe(c.old.AllDay))
	}
	if c.isOfSeries() {
		add("Repeats", "every occurrence, past ones too")
	} else if c.Occurrence != "" {
		add("Repeats", "only this occurrence")
	}
	if !c.Start.IsZero() {
		add("New time", c.newTime()+c.Start.Format(" (MST)"))
	}
	//drill:event-replaced skip
	for _, old := range changed.Replaced {
		if text := secret.Redact(plain.Text(old.Text)); old.IsNotes {
			add("Notes that are replaced", text)
		} else if c.old == nil || text != c.old.title() {
			add("Also replaced", text)
		}
	}
	if !c.Cancel {
		add("Invited", cmp.Or(strings.Join(c.Invite, "\n"), "nobody"))
	}
	var told []string
	for _, person := range c.calendar.others(changed.People) {
		if !slices.ContainsFunc(c.Invite, func(invited string) bool { return strings.EqualFold(invited, person) }) {
			told = append(told, plain.Line(person, 300))
		}
	}
	//drill:event-people never
	if len(told) > 0 {
		add("On the event already, and told of this", strings.Join(told, "\n"))
	}
	switch {
	case c.Cancel:
		warning = "A cancellation cannot be undone here."
	case len(told)+len(c.Invite) > 0:
		warning = "The server can send these people the whole event, with its notes."
	}
	return details, warning
}
