package calendar_test

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"wintermute/internal/core/secret"
	"wintermute/internal/testkit/assistanttest"
)

func TestMain(m *testing.M) { assistanttest.Main(m) }

const linkPath = "/ical/private-0123456789abcdef0123/basic.ics"

// linked returns an assistant in Berlin with a secret link to a calendar.
func linked(t *testing.T, source string) *assistanttest.World {
	w := assistanttest.New(t)
	w.Pages.HandleFunc(linkPath, func(page http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(page, source)
	})
	w.Write("home/calendar.url", w.Site+linkPath)
	w.Zone = "Europe/Berlin"
	return w.Open("[calendar.mine]\nurl_file = 'calendar.url'\nemail = 'ann@example.org'\n")
}

func export(t *testing.T, name string) string {
	source, err := os.ReadFile("testdata/" + name + ".ics")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(source), "\n", "\r\n")
}

// events returns a calendar of events, each given by its properties with spaces between them.
func events(each ...string) string {
	source := "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:test\n"
	for _, properties := range each {
		source += "BEGIN:VEVENT\n" + strings.ReplaceAll(properties, " ", "\n") + "\nEND:VEVENT\n"
	}
	return source + "END:VCALENDAR\n"
}

// listed returns the times and titles in March and April 2027.
// America's clocks change on 14 March, and Europe's on the 28th.
func listed(w *assistanttest.World) string {
	got := w.Result("list_events", "from", "2027-03-01", "to", "2027-04-30")
	var lines []string
	for _, match := range regexp.MustCompile(`(?m)^\w{3} 2027-(.*) \[.*?\](.*)`).FindAllStringSubmatch(got, -1) {
		lines = append(lines, match[1]+match[2])
	}
	return strings.Join(lines, "\n")
}

const inGoogle = `03-01 16:00-16:30 Standup
03-09 18:00-18:30 Standup, late
03-10 23:30 to Thu 2027-03-11 00:30 Party
03-15 15:00-15:30 Standup
03-26 to Sun 2027-03-28 all day Trip
03-29 16:00-16:30 Standup
04-05 16:00-16:30 Standup`

func TestExportsAreReadInTheOwnersZone(t *testing.T) {
	for name, want := range map[string]string{
		"google": inGoogle,
		"apple": "03-12 all day Zoë's birthday\n03-15 09:00-13:30 Flight\n03-27 07:00-07:15 Pills\n" +
			"03-28 07:00-07:15 Pills",
		"outlook": "03-02 09:30-10:30 Call\n03-03 10:00-11:00 Tokyo\n03-05 all day Leave\n03-11 18:00-19:00 Review\n" +
			"03-13 all day Leave\n03-18 17:00-18:00 Review\n03-19 all day Leave\n03-25 17:00-18:00 Review",
	} {
		w := linked(t, export(t, name))
		w.Equal(name, listed(w), want)
		w.Equal("cards", len(w.Owner.Cards), 0)
	}
}

func TestUnusualEvents(t *testing.T) {
	const berlin = "DTSTART;TZID=Europe/Berlin:"
	for name, c := range map[string]struct{ source, want string }{
		"a skipped hour": {events("SUMMARY:A " + berlin + "20270327T023000 RRULE:FREQ=DAILY;UNTIL=20270328"),
			"03-27 02:30 A\n03-28 03:30 A"},
		"a day of 23 hours": {events("SUMMARY:A DURATION:P1D " + berlin + "20270327T120000"),
			"03-27 12:00 to Sun 2027-03-28 12:00 A"},
		"exceptions in UTC and by date": {events("SUMMARY:A " + berlin + "20270301T090000 RRULE:FREQ=DAILY;COUNT=3; " +
			"EXDATE:20270301T080000Z EXDATE;VALUE=DATE:20270302 RDATE:20270401T070000Z"),
			"03-03 09:00 A\n04-01 09:00 A"},
		"the 31st": {events("SUMMARY:A DTSTART;VALUE=DATE:20270131 RRULE:FREQ=MONTHLY"), "03-31 all day A"},
		"moved in from outside": {events("UID:1 SUMMARY:A DTSTART:20260101T090000Z RRULE:FREQ=DAILY;COUNT=2",
			"UID:1 SUMMARY:B RECURRENCE-ID:20260102T090000Z DTSTART:20270302T090000Z"), "03-02 10:00 B"},
		"changed from then on": {events("UID:1 SUMMARY:A DTSTART:20270301T090000Z RRULE:FREQ=DAILY;COUNT=3",
			"UID:1 SUMMARY:B RECURRENCE-ID;RANGE=THISANDFUTURE:20270302T090000Z DTSTART:20270302T110000Z"),
			"03-01 10:00 A\n03-02 12:00 B\n03-03 12:00 B"},
		"a prefixed zone": {events("SUMMARY:A DTSTART;TZID=/x.org/1/Asia/Tokyo:20270301T180000"), "03-01 10:00 A"},
		"a fold in a letter": {"\ufeff" + strings.Replace(events("SUMMARY:é,b DTSTART:20270301"), "\xc3", "\xc3\n ", 1),
			"03-01 all day é,b"},
		"Windows-1252": {events("SUMMARY:Caf\xe9 DTSTART:20270301"), "03-01 all day Café"},
		"just outside a range": {events("DTSTART:20270228", "DTSTART:20270501",
			"DTSTART:20270228T220000Z DURATION:PT1H"), ""},
	} {
		w := linked(t, c.source)
		w.Equal(name, listed(w), c.want)
	}
}

func TestBadEventsAreCountedAndSpoilNoOther(t *testing.T) {
	const start = "DTSTART:20270301T090000Z "
	w := linked(t, events(start+"SUMMARY:Good", start+`X;A="b"c:d`, "DTSTART:soon", start+"RRULE:FREQ=SECONDLY",
		start+"RRULE:FREQ=MINUTELY;BYSETPOS=9;BYHOUR=1", start+"RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30 SUMMARY:Once",
		"DTSTART;TZID=Mars:20270301T090000"))
	w.Contains(w.Result("list_events", "from", "2027-03-01"), "Good", "Once", "4 events", `unknown zone "Mars"`)
}

func TestFreeTimeAndSearch(t *testing.T) {
	w := linked(t, events("DTSTART:20270301T080000Z DURATION:PT3H SUMMARY:Dentist",
		"DTSTART:20270301T090000Z DURATION:PT1H",
		"DTSTART:20270301T110000Z DURATION:PT1H", "DTSTART:20270301 TRANSP:TRANSPARENT", "DTSTART:20270303",
		"DTSTART:20270301T140000Z DURATION:PT1H ATTENDEE;PARTSTAT=DECLINED:MAILTO:Ann@example.org",
		"DTSTART:20270301T220000Z DURATION:PT2H"))
	w.Equal("free", w.Result("list_events", "from", "2027-03-01", "to", "2027-03-03", "free", true),
		"Times are the owner's.\n\nMon 2027-03-01 00:00-09:00 free\nMon 2027-03-01 13:00-23:00 free\n"+
			"Tue 2027-03-02 01:00-24:00 free")
	w.Equal("found", w.Result("list_events", "from", "2027-01-01", "to", "2027-12-31", "query", "dentist"),
		"Times are the owner's.\n\nMon 2027-03-01 09:00-12:00 [mine] Dentist")
	w.Contains(w.Result("list_events", "from", "2027-01-01", "to", "2037-01-01"), "at most two years")
	w.Contains(w.Result("change_event", "title", "A", "start", "2027-03-01"), "unknown_tool")
}

func TestALongListSaysWhereItStops(t *testing.T) {
	w := linked(t, events("DTSTART:20270101T080000Z RRULE:FREQ=DAILY SUMMARY:"+strings.Repeat("Walk", 40)))
	w.Contains(w.Result("list_events", "from", "2027-01-01", "to", "2028-12-31"), "more, starting", "Ask again")
}

func TestAFailureIsNamedWithoutTheLink(t *testing.T) {
	w := linked(t, "<html>Sign in</html>")
	w.Contains(w.Result("list_events"), "not an iCalendar file")
	w = linked(t, strings.TrimSuffix(events("DTSTART:20270301"), "END:VCALENDAR\n"))
	w.Contains(w.Result("list_events"), "cut off")

	w = linked(t, events("DTSTART:20270301 SUMMARY:Here"))
	w.Pages.HandleFunc("/gone/", func(page http.ResponseWriter, r *http.Request) { http.Error(page, r.URL.Path, 404) })
	w.Write("home/old.url", w.Site+"/gone/short")
	w.Open("[calendar.mine]\nurl_file = 'calendar.url'\n[calendar.old]\nurl_file = 'old.url'\n")
	w.Contains(w.Result("list_events", "from", "2027-03-01"), "Here", "old could not be read", "404")
	w.Lacks(string(w.LastRequest().Body), "short", "private-0123")
}

func TestOneEventWithTooManyDatesSpoilsNoOther(t *testing.T) {
	var dates []string
	for second := range 20_001 {
		dates = append(dates, time.Date(2027, 3, 1, 9, 0, second, 0, time.UTC).Format("20060102T150405Z"))
	}
	const start = "DTSTART:20270301T090000Z "
	w := linked(t, events(start+"SUMMARY:Good", start+"RDATE:"+strings.Join(dates, ",")))
	w.Contains(w.Result("list_events", "from", "2027-03-01"), "Good", "1 event")
}

func TestRulesThatNeverMatchSpoilNoOtherEvent(t *testing.T) {
	const start = "DTSTART:20270301T090000Z "
	never := []string{start + "SUMMARY:Good", start + "RRULE:FREQ=DAILY;BYSETPOS=2" + strings.Repeat(",3", 300)}
	rules := 40
	if testing.Short() { // the race detector would take them near the parser's time limit
		rules = 4
	}
	for range rules {
		never = append(never, start+"RRULE:FREQ=WEEKLY;BYSETPOS=2,3,4,5,6,7,8,9")
	}
	w := linked(t, events(never...))
	w.Contains(w.Result("list_events", "from", "2027-03-01"), "Good", "1 event")
}

func TestTheOwnersAddressInALinkIsNoSecret(t *testing.T) {
	const address, key = "ann.example85@example.org", "private-9876543210abcdef9876"
	w := linked(t, events("DTSTART:20270301T090000Z"))
	w.Write("home/google.url", w.Site+"/ical/"+url.QueryEscape(address)+"/"+key+"/basic.ics")
	w.Open("[calendar.google]\nurl_file = 'google.url'\n")
	w.Equal("redacted", secret.Redact(address+" "+key), address+" [secret]")
}

func TestSearchCannotSpellOutASecret(t *testing.T) {
	const password = "calendar-secret-0123456789"
	secret.New(password)
	w := linked(t, events("DTSTART:20270301T090000Z SUMMARY:Login DESCRIPTION:"+password))
	w.Lacks(w.Result("list_events", "from", "2027-03-01", "query", password[:18]), "Login")
	w.Contains(w.Result("list_events", "from", "2027-03-01", "query", "login"), "Login")
	w = linked(t, events("DTSTART:20270301T090000Z SUMMARY:Login DESCRIPTION:"+strings.Repeat("x", 1980)+password))
	w.Lacks(w.Result("list_events", "from", "2027-03-01", "query", password[:18]), "Login")
}

func TestASearchWithoutDatesTakesAYearAndSaysSo(t *testing.T) {
	holiday := time.Now().AddDate(0, 3, 0)
	w := linked(t, events("DTSTART:"+holiday.Format("20060102")+" SUMMARY:Holiday"))
	w.Contains(w.Result("list_events", "query", "holiday"), holiday.Format(time.DateOnly), "Looked at: ")
	w.Contains(w.Result("list_events"), "Looked at: ", "None.")
}
