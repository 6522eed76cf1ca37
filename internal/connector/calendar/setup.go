package calendar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-webdav/caldav"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/plain"
)

// SetUp implements connector.Part.
func (*Declaration) SetUp() *connector.SetUpStep {
	var s Settings
	var name string
	return &connector.SetUpStep{
		Name:  "calendar",
		Short: "Add a calendar",
		Flags: []connector.Flag{
			{Name: "name", Usage: "what to call it; by default, mine", Value: &name},
			{Name: "url-file", Usage: "a `FILE` with a secret iCalendar link", Value: &s.URLFile},
			{Name: "url", Usage: "the `URL` of a CalDAV server or calendar", Value: &s.URL},
			{Name: "user", Usage: "the `NAME` that you sign in with", Value: &s.User},
			{Name: "password-file", Usage: "a `FILE` with the password", Value: &s.PasswordFile},
			{Name: "email", Usage: "your `ADDRESS` in invitations, if the user is not that", Value: &s.Email},
		},
		Run: func(ctx context.Context, w connector.Wizard) (any, error) { return setUp(ctx, w, name, s) },
	}
}

func setUp(ctx context.Context, w connector.Wizard, name string, s Settings) (any, error) {
	var err error
	asks := w.Guided() && s == (Settings{})
	if asks && name == "" {
		name, err = w.AskText(ctx, "A name for the calendar, such as work", "mine")
		if err != nil {
			return nil, err
		}
	}
	name = cmp.Or(name, "mine")
	if !config.IsName(name) || config.SectionsOf[*Declaration](w.Config())[0].Calendars[name] != nil {
		return nil, config.Errorf("%q is taken, or has more than letters, digits, - and _; give another --name", name)
	}
	if asks {
		s, err = ask(ctx, w, name)
	} else {
		err = s.completeFlags()
	}
	if err == nil && s.URL != "" {
		s.URL, err = s.discover(ctx, w)
	}
	if err != nil {
		return nil, err
	}
	seen, err := s.try(ctx)
	if err == nil {
		w.Say("%s.", seen)
	}
	return connector.Subsection{Name: name, Settings: s}, err
}

func (s *Settings) completeFlags() (err error) {
	if !s.isComplete() {
		return config.Errorf("give --url-file alone, or --url, --user and --password-file")
	}
	path := &s.PasswordFile
	if s.URLFile != "" {
		path = &s.URLFile
	}
	*path, err = config.Expand(*path, ".")
	return err
}

func ask(ctx context.Context, w connector.Wizard, name string) (s Settings, err error) {
	kinds := []struct{ label, server string }{
		{"A secret link, read-only: Google, Outlook and most others", ""},
		{"iCloud, with an app password", "https://caldav.icloud.com"},
		{"Fastmail, with an app password", "https://caldav.fastmail.com"},
		{"Another CalDAV server, such as Nextcloud or Radicale", ""},
	}
	var labels []string
	for _, kind := range kinds {
		labels = append(labels, kind.label)
	}
	position, err := w.Choose(ctx, "How is it reached?", labels)
	if err != nil {
		return s, err
	}
	if position == 0 {
		s.URLFile, err = w.AskSecret(ctx, "The calendar's secret address in iCal format", "calendar-"+name+".url")
		return s, err
	}
	s.URL = kinds[position].server
	if s.URL == "" {
		s.URL, err = w.AskURL(ctx, "The URL of the server or the calendar", "")
	}
	if err == nil {
		s.User, err = w.AskText(ctx, "Your user name", "")
	}
	if err == nil {
		s.PasswordFile, err = w.AskSecret(ctx, "The password", "calendar-"+name+".password")
	}
	return s, err
}

// discover returns the URL of a calendar: the given one if it is that, or else one of the user's on that server.
func (s *Settings) discover(ctx context.Context, w connector.Wizard) (string, error) {
	given, err := url.Parse(strings.TrimRight(s.URL, "/") + "/")
	if err != nil || given.Host == "" || given.User != nil {
		return "", config.Errorf("the URL must start with https:// or http://, and hold no password")
	}
	found, err := s.findCalendars(ctx, given)
	if err != nil {
		return "", fmt.Errorf("found no calendar at %s with this user and password: %w", given.Host, err)
	}
	var urls, labels []string
	for _, c := range found {
		address := (&url.URL{Scheme: given.Scheme, Host: given.Host, Path: c.Path}).String()
		urls = append(urls, address)
		labels = append(labels, plain.Line(c.Name, 60)+": "+address)
	}
	if len(found) == 1 {
		return urls[0], nil
	}
	if !w.Guided() {
		return "", config.Errorf("give one of these as --url:\n%s", strings.Join(labels, "\n"))
	}
	position, err := w.Choose(ctx, "Which calendar?", labels)
	if err != nil {
		return "", err
	}
	return urls[position], nil
}

// findCalendars follows RFC 6764, without leaving the given host.
func (s *Settings) findCalendars(ctx context.Context, given *url.URL) ([]caldav.Calendar, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	service, err := s.serviceAt(given.Scheme + "://" + given.Host)
	if err != nil {
		return nil, err
	}
	found, err := calendarsFrom(ctx, service, given)
	if err == nil {
		return found, nil
	}
	answer, _ := service.Exchange(ctx, egress.Request{Path: "/.well-known/caldav"}) // the first error says more
	if start, badURL := given.Parse(answer.Header.Get("Location")); badURL == nil && *start != *given {
		return calendarsFrom(ctx, service, start)
	}
	return nil, err
}

// calendarsFrom returns the calendar at a URL, or else all calendars of the user that can hold events.
func calendarsFrom(ctx context.Context, service *egress.Service, start *url.URL) ([]caldav.Calendar, error) {
	client, err := caldav.NewClient(service.Client(), start.String())
	if err != nil {
		return nil, err
	}
	found, _ := client.FindCalendars(ctx, start.Path) // it need not be a collection
	if i := slices.IndexFunc(found, func(c caldav.Calendar) bool { return c.Path == start.Path }); i >= 0 {
		return found[i : i+1], nil
	}
	principal, err := client.FindCurrentUserPrincipal(ctx)
	if err != nil {
		return nil, err
	}
	home, err := client.FindCalendarHomeSet(ctx, principal)
	if err != nil {
		return nil, err
	}
	found, err = client.FindCalendars(ctx, home)
	found = slices.DeleteFunc(found, func(c caldav.Calendar) bool {
		return len(c.SupportedComponentSet) > 0 && !slices.Contains(c.SupportedComponentSet, "VEVENT")
	})
	if err == nil && len(found) == 0 {
		err = errors.New("the account has none")
	}
	return found, err
}
