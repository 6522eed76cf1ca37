package calendar

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/secret"
	"wintermute/internal/document"
)

const (
	maxCalendarBytes = 50 << 20
	maxObjectBytes   = 4 << 20
	// A server is also asked about lookBackDays before a range. Radicale misses the last repeat of a
	// series once the clocks have changed, but sends the series if the range holds the repeat before it.
	lookBackDays = 100
)

// eventQuery asks for the objects with an event in a range (RFC 4791, section 7.8).
const eventQuery = `<?xml version="1.0" encoding="utf-8"?>
<c:calendar-query xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">
<d:prop><c:calendar-data/></d:prop>
<c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
<c:time-range start="%s" end="%s"/>
</c:comp-filter></c:comp-filter></c:filter>
</c:calendar-query>`

// calendar is one calendar on a server.
type calendar struct {
	name    string
	service *egress.Service
	// isCalDAV is false for a link, which can only be read.
	isCalDAV bool
	// owner is the owner's address, or "".
	owner string
}

// events returns those that touch a range, in its zone, and how many could not be read.
func (c *calendar) events(ctx context.Context, within span) (events []event, unreadable int, err error) {
	// Neither the server nor the parser knows when the owner's days begin.
	from, to := within.start.UTC().Add(-24*time.Hour), within.end.UTC().Add(24*time.Hour)
	request := egress.Request{Limit: maxCalendarBytes}
	if c.isCalDAV {
		const layout = "20060102T150405Z"
		request.Method = "REPORT"
		request.Path = "/"
		request.Header = http.Header{"Depth": {"1"}, "Content-Type": {"application/xml; charset=utf-8"}}
		request.Body = fmt.Appendf(nil, eventQuery, from.AddDate(0, 0, -lookBackDays).Format(layout), to.Format(layout))
	}
	answer, err := c.exchange(ctx, request)
	if err != nil {
		return nil, 0, err
	}
	list, err := document.ReadEvents(ctx, document.EventsRequest{
		Source: answer.Body, IsReport: c.isCalDAV, From: from, To: to, Owner: c.owner,
	})
	zone := within.start.Location()
	for _, found := range list.Events {
		// This comes before a text is searched or cut, either of which could give a secret away.
		found.Title = plain.Cut(secret.Redact(found.Title), document.EventLineBytes)
		found.Location = plain.Cut(secret.Redact(found.Location), document.EventLineBytes)
		found.Notes = plain.Cut(secret.Redact(found.Notes), document.EventNotesBytes)
		e := event{Event: found, calendar: c, span: span{found.Start.In(zone), found.End.In(zone)}}
		if e.touches(within) {
			events = append(events, e)
		}
	}
	return events, list.Unreadable, err
}

// exchange fails unless the server reports success. Its errors quote nothing that the server said,
// since that may repeat a secret link.
func (c *calendar) exchange(ctx context.Context, request egress.Request) (egress.Answer, error) {
	answer, err := c.service.Exchange(ctx, request)
	if err != nil || answer.Status/100 == 2 {
		return answer, err
	}
	if answer.Status == http.StatusPreconditionFailed {
		return answer, errChangedMeanwhile()
	}
	hint := ""
	if answer.Status/100 == 3 {
		hint = "; no redirect is followed, so the settings must name the final address"
	}
	text := fmt.Sprintf("%s from %s%s", http.StatusText(answer.Status), c.service.Host(), hint)
	return answer, &egress.StatusError{Status: answer.Status, Text: text}
}

func errChangedMeanwhile() error {
	return refusal.New(refusal.ToolFailed, "The event was changed meanwhile, so nothing was done.")
}

// object is a stored event or series. One that is not yet stored has no etag.
type object struct {
	path, etag string
	source     []byte
}

// load gets the object that a server named. It can only be one directly in this calendar.
func (c *calendar) load(ctx context.Context, href string) (object, error) {
	named, err := url.Parse(strings.TrimSpace(href))
	if err != nil || strings.HasSuffix(named.Path, "/") || strings.Trim(path.Base(named.Path), ".") == "" {
		return object{}, fmt.Errorf("%s names no place for this event", c.service.Host())
	}
	o := object{path: "/" + path.Base(named.EscapedPath())}
	// A server that compresses an answer may alter its ETag.
	header := http.Header{"Accept-Encoding": {"identity"}}
	answer, err := c.exchange(ctx, egress.Request{Path: o.path, Header: header, Limit: maxObjectBytes})
	o.etag = answer.Header.Get("ETag")
	o.source = answer.Body
	if err == nil && (o.etag == "" || len(o.source) == 0) {
		err = fmt.Errorf("%s gives no version of this event, so it cannot be changed safely", c.service.Host())
	}
	return o, err
}

// store replaces an object that is still as it was loaded. An empty source deletes it.
func (c *calendar) store(ctx context.Context, o object, source []byte) error {
	request := egress.Request{Method: http.MethodDelete, Path: o.path, Header: http.Header{}, Limit: maxObjectBytes}
	if len(source) > 0 {
		request.Method = http.MethodPut
		request.Body = source
		request.Header.Set("Content-Type", "text/calendar; charset=utf-8")
	}
	if o.etag == "" {
		request.Header.Set("If-None-Match", "*")
	} else {
		//drill:event-version skip
		request.Header.Set("If-Match", o.etag)
	}
	_, err := c.exchange(ctx, request)
	return err
}
