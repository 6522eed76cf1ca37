package calendar_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"wintermute/internal/core/event"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/realserver"
	"wintermute/internal/testkit/scripted"
	"wintermute/internal/testkit/testenv"
)

// rig is an assistant in Berlin with Radicale, whose owner says yes.
type rig struct {
	*assistanttest.World
	server *realserver.Calendar
}

func newRig(t *testing.T) rig {
	testenv.Need(t, "radicale")
	w := assistanttest.New(t)
	server, err := realserver.StartCalendar()
	w.Check(err)
	t.Cleanup(server.Close)
	w.Zone = "Europe/Berlin"
	w.Owner.Answer = event.Once
	return rig{w.Open(server.Config()), server}
}

func (r rig) do(method, name, body string) string {
	r.Helper()
	answer, err := r.server.Do(method, r.server.URL+name, body)
	r.Check(err)
	return strings.ReplaceAll(answer, "\r\n ", "")
}

// change calls change_event for the first event of a day.
func (r rig) change(date string, pairs ...any) string {
	id := regexp.MustCompile(`mine/[\d-]+/\w+`).FindString(r.Result("list_events", "from", date))
	return r.Result("change_event", append([]any{"id", id}, pairs...)...)
}

func TestAnEventIsCreatedMovedAndCancelled(t *testing.T) {
	r := newRig(t)
	r.Result("change_event", "title", "Tea; cake, more", "start", "2027-03-02T15:00", "invite", "Bob <bob@example.org>",
		"notes", "One\r\nATTENDEE:mailto:eve@example.org")
	r.Contains(r.LastCard(), "{Invited bob@example.org}", "Tue 2027-03-02 15:00-16:00 (CET)")
	stored := r.do("GET", "", "")
	r.Contains(stored, "DTSTART:20270302T140000Z", "ORGANIZER:mailto:ann@example.org", "mailto:bob@example.org")
	r.Equal("attendees", strings.Count(stored, "\nATTENDEE"), 1)

	r.change("2027-03-02", "start", "2027-04-01T09:30")
	r.Contains(r.LastCard(), "told of this bob@example.org", "Tea; cake, more, Tue 2027-03-02 15:00-16:00")
	r.Result("change_event", "title", "Away", "start", "2027-03-27", "end", "2027-03-28")
	r.Contains(r.LastCard(), "{Invited nobody}")
	r.change("2027-03-27", "start", "2027-04-03")
	r.Equal("moved", listed(r.World), "04-01 09:30-10:30 Tea; cake, more\n04-03 to Sun 2027-04-04 all day Away")

	r.Owner.Answer = event.Deny
	r.Contains(r.change("2027-04-03", "cancel", true), "approval_denied")
	r.Owner.Answer = event.Once
	r.change("2027-04-01", "cancel", true)
	r.Equal("left", listed(r.World), "04-03 to Sun 2027-04-04 all day Away")
	r.Equal("cards", len(r.Owner.Cards), 6)
}

func TestAnEventThatMovesToADayKeepsItsTime(t *testing.T) {
	r := newRig(t)
	r.Result("change_event", "title", "Dentist", "start", "2027-03-02T15:00", "end", "2027-03-02T15:45")
	r.change("2027-03-02", "start", "2027-04-01") // the clocks change in between
	r.Equal("moved", listed(r.World), "04-01 15:00-15:45 Dentist")
	r.change("2027-04-01", "start", "2027-04-02", "end", "2027-04-02")
	r.Equal("with an end", listed(r.World), "04-02 all day Dentist")
}

func TestOneOccurrenceChangesAndTheRestStays(t *testing.T) {
	r := newRig(t)
	r.do("PUT", "", export(t, "google"))
	r.Equal("as stored", listed(r.World), inGoogle)
	r.change("2027-03-15", "start", "2027-03-16T08:00")
	r.Contains(r.LastCard(), "only this occurrence")
	r.change("2027-03-09", "cancel", true)
	r.change("2027-03-29", "cancel", true)
	r.change("2027-03-16", "title", "Sync", "series", true)
	r.Contains(r.LastCard(), "every occurrence")
	const others = "03-10 23:30 to Thu 2027-03-11 00:30 Party\n%s03-26 to Sun 2027-03-28 all day Trip"
	r.Equal("changed", listed(r.World),
		"03-01 16:00-16:30 Sync\n"+fmt.Sprintf(others, "03-16 08:00-08:30 Sync\n")+"\n04-05 16:00-16:30 Sync")
	r.Contains(r.do("GET", "", ""), "RECURRENCE-ID;TZID=America/New_York:20270315T100000", "BEGIN:VALARM",
		"DTSTART;TZID=America/New_York:20270316T030000")
	r.Contains(r.Result("list_events", "from", "2027-04-05"), "Sync")
	r.change("2027-04-05", "cancel", true, "series", true)
	r.Equal("cancelled", listed(r.World), fmt.Sprintf(others, ""))
}

func TestASeriesInAWindowsZoneChanges(t *testing.T) {
	r := newRig(t)
	head, rest, _ := strings.Cut(export(t, "outlook"), "END:VEVENT\r\n")
	r.Contains(rest, "UID:O2")
	r.do("PUT", "a%20review.ics", head+"END:VEVENT\r\nEND:VCALENDAR\r\n")
	r.change("2027-03-18", "start", "2027-03-19T12:00", "end", "2027-03-19T12:20")
	r.Equal("events", listed(r.World), "03-11 18:00-19:00 Review\n03-19 12:00-12:20 Review\n03-25 17:00-18:00 Review")
}

func TestAChangeThatMakesNoSenseGetsNoCard(t *testing.T) {
	r := newRig(t)
	r.do("PUT", "", export(t, "google"))
	r.Contains(r.change("2027-03-15", "start", "2027-03-16T08:00", "series", true), "cannot be moved as a whole")
	r.Contains(r.change("2027-03-15", "end", "2027-03-15T08:00"), "before start")
	r.Contains(r.change("2027-03-15", "end", "2027-03-16"), "both as dates")
	r.Contains(r.change("2027-03-15"), "what to change")
	r.Contains(r.change("2027-03-10", "invite", "cy@example.org"), "organiser")
	r.Contains(r.Result("change_event", "id", "mine/2027-03-15/..", "cancel", true), "not_found")
	r.Contains(r.Result("change_event", "title", "A", "start", "2027-03-01", "calendar", "work"), "changed: mine")
	r.Equal("cards", len(r.Owner.Cards), 0)
}

func TestInitFindsTheCalendarAndDoctorChecksIt(t *testing.T) {
	r := newRig(t)
	add := func(name, url, passwordFile string) string {
		said, err := r.Init("calendar", "name", name, "url", url, "user", realserver.User,
			"password-file", passwordFile)
		return fmt.Sprint(said, err)
	}
	password := r.server.PasswordFile()
	r.Contains(add("home", r.server.Root, password), "0 events", "Added [calendar.home]")
	work := strings.Replace(r.server.URL, "/main/", "/work", 1)
	_, err := r.server.Do("MKCALENDAR", work, "")
	r.Check(err)
	r.Contains(add("work", r.server.Root+"/.web", password), "give one of these", "/main/", "/work/")
	r.Contains(add("home", work, password), "is taken")
	r.Contains(add("work", work, r.Write("wrong", "wrong-password")), "401")
	r.Contains(add("work", work, password), "Added [calendar.work]")
	seen, err := r.Doctor("calendar mine")
	r.Check(err)
	r.Contains(seen, "0 events")
}

func TestACardShowsWhatIsLostAndAllWhoAreTold(t *testing.T) {
	r := newRig(t)
	const common = "UID:a DTSTAMP:20270101T000000Z DURATION:PT1H ATTENDEE:mailto:bob@example.org "
	r.do("PUT", "", events(
		common+"DTSTART:20270301T090000Z RRULE:FREQ=DAILY;COUNT=3 ATTENDEE:mailto:eve@example.org DESCRIPTION:Room-4",
		common+"DTSTART:20270302T100000Z RECURRENCE-ID:20270302T090000Z"))
	r.change("2027-03-02", "cancel", true)
	r.Contains(r.LastCard(), "bob@example.org", "eve@example.org")
	r.change("2027-03-01", "notes", "Bring slides")
	r.Contains(r.LastCard(), "Notes that are replaced", "Room-4")
}

func TestACardShowsEveryTextThatIsReplacedWhole(t *testing.T) {
	r := newRig(t)
	const common = "UID:a DTSTAMP:20270101T000000Z DURATION:PT1H "
	r.do("PUT", "", events(
		common+"DTSTART:20270301T090000Z RRULE:FREQ=DAILY;COUNT=3 DESCRIPTION:"+strings.Repeat("Item.", 1000)+"Last",
		common+"DTSTART:20270302T100000Z RECURRENCE-ID:20270302T090000Z DESCRIPTION:Budget LOCATION:Attic "+
			"X-ALT-DESC:<b>Budget</b>"))
	r.change("2027-03-01", "notes", strings.Repeat("Item.", 600), "location", "Hall", "series", true)
	r.Contains(r.LastCard(), "Item.Last", "Budget", "Attic", "formatted copy")
}

func TestSeveralOccurrencesAreCancelledOnOneCard(t *testing.T) {
	r := newRig(t)
	r.do("PUT", "", events(
		"UID:a DTSTAMP:20270101T000000Z DURATION:PT1H DTSTART:20270301T090000Z RRULE:FREQ=DAILY;COUNT=4 SUMMARY:Sync"))
	var round scripted.Reply
	list := r.Result("list_events", "from", "2027-03-01", "to", "2027-03-03")
	for _, id := range regexp.MustCompile(`mine/[\d-]+/\w+`).FindAllString(list, -1) {
		round = round.And("change_event", fmt.Sprintf(`{"id":%q,"cancel":true}`, id))
	}
	r.Say("Cancel those", round)
	r.Equal("left", listed(r.World), "03-04 10:00-11:00 Sync")
}
