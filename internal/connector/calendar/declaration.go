// Package calendar reads the owner's calendars, over CalDAV or from secret links, and changes the former.
//
// Calendar data is parsed in the confined parser. A change is worked out in full before its card
// is shown, and is stored only if the event is still as it was then.
package calendar

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/tool"
)

// resource is what the calls read and change, for the circuit breaker.
const resource = "calendar"

// Declaration declares the connector, with its [calendar.NAME] sections.
type Declaration struct {
	Calendars map[string]*Settings `toml:"calendar"`
}

// Settings are those of one calendar: a secret link in URLFile, or a CalDAV collection at URL.
type Settings struct {
	URLFile      string `toml:"url_file,omitempty"`
	URL          string `toml:"url,omitempty"`
	User         string `toml:"user,omitempty"`
	PasswordFile string `toml:"password_file,omitempty"`
	// Email is the owner's address in invitations. It is User by default, if that is an address.
	Email string `toml:"email,omitempty"`
}

// calendars are all that the owner has, by name.
type calendars struct {
	all  []*calendar
	zone *time.Location
}

func (d *Declaration) names() []string { return slices.Sorted(maps.Keys(d.Calendars)) }

// Check implements config.Section.
func (d *Declaration) Check(k *config.Checker) {
	for _, name := range d.names() {
		s, key := d.Calendars[name], "calendar."+name
		if !config.IsName(name) {
			k.Fail(key, "the name may have only letters, digits, - and _")
		}
		if !s.isComplete() {
			k.Fail(key, "needs either url_file alone, or url, user and password_file")
		}
		if s.URL != "" {
			k.Service(key+".url", &s.URL)
		}
		k.SecretFile(key+".url_file", &s.URLFile)
		k.SecretFile(key+".password_file", &s.PasswordFile)
		if s.Email != "" && s.owner() == "" {
			k.Fail(key+".email", "must be one mail address")
		}
	}
}

func (s *Settings) isComplete() bool {
	if s.URLFile != "" {
		return s.URL+s.User+s.PasswordFile == ""
	}
	return s.URL != "" && s.User != "" && s.PasswordFile != ""
}

// owner returns the owner's address, or "".
func (s *Settings) owner() string {
	given := s.Email
	if given == "" {
		given = s.User
	}
	if addresses, _ := connector.ParseAddresses(given); len(addresses) == 1 {
		return addresses[0]
	}
	return ""
}

// open sends nothing.
func (s *Settings) open(name string) (*calendar, error) {
	c := &calendar{name: name, owner: s.owner(), isCalDAV: s.URLFile == ""}
	if c.isCalDAV {
		var err error
		c.service, err = s.serviceAt(s.URL)
		return c, err
	}
	link, err := config.Secret(s.URLFile)
	if err != nil {
		return nil, err
	}
	c.service, err = egress.NewLinkService(link)
	if err != nil {
		return nil, config.Errorf("%s: %w", s.URLFile, err)
	}
	return c, nil
}

func (s *Settings) serviceAt(base string) (*egress.Service, error) {
	password, err := config.Secret(s.PasswordFile)
	return egress.NewService(base, egress.InHeader("Authorization", password.Basic(s.User))), err
}

// Open implements connector.Declaration.
func (d *Declaration) Open(h *connector.Host) (connector.Opened, error) {
	if len(d.Calendars) == 0 {
		return connector.Opened{Off: "[calendar]"}, nil
	}
	cs := calendars{zone: h.Config.Location}
	for _, name := range d.names() {
		c, err := d.Calendars[name].open(name)
		if err != nil {
			return connector.Opened{}, err
		}
		cs.all = append(cs.all, c)
	}
	tools := []tool.Tool{tool.New("list_events", "Both dates count. free: list free time.", cs.planList)}
	if len(cs.writable()) > 0 {
		const description = "No id: create. Times: YYYY-MM-DD[THH:MM]. series: all repeats."
		tools = append(tools, tool.New("change_event", description, cs.planChange).Rare())
	}
	return connector.Only(connector.Offer{Connector: tool.Connector{Name: "calendar", Tools: tools}, InJobs: true}), nil
}

// Expose implements connector.Part.
func (d *Declaration) Expose(*connector.Host) (connector.Exposure, error) {
	var e connector.Exposure
	for _, name := range d.names() {
		s, key := d.Calendars[name], "calendar."+name
		e.Read = append(e.Read, connector.Does(policy.Query, key, "all events of the calendar "+name))
		issued := connector.Issued{
			Name:     "link of the calendar " + name,
			File:     s.URLFile,
			RevokeAt: "in the calendar's sharing settings",
			Thief:    "read all its events",
		}
		if s.URL != "" {
			e.Send = append(e.Send, connector.SendsTo(s.URL, key, "the dates that it asks about"),
				connector.Does(policy.Change, key, "anyone: invitations from the calendar "+name))
			e.Change = append(e.Change, connector.Does(policy.Change, key, "events in the calendar "+name))
			issued = connector.Issued{
				Name:     "password of the calendar " + name,
				File:     s.PasswordFile,
				RevokeAt: "at " + connector.HostOf(s.URL),
				Thief:    "read and change your calendars, and whatever else that password opens",
			}
		}
		e.Secrets = append(e.Secrets, issued.Secrets()...)
	}
	return e, nil
}

// Checks implements connector.Part.
func (d *Declaration) Checks(*connector.Host) []connector.Check {
	if len(d.Calendars) == 0 {
		skip := func(context.Context) (string, error) { return "", connector.NotConfigured }
		return []connector.Check{{Name: "calendar", Run: skip}}
	}
	var checks []connector.Check
	for _, name := range d.names() {
		checks = append(checks, connector.Check{
			Name: "calendar " + name,
			Fix:  "check [calendar." + name + "] and its password; `wintermute init calendar` finds its address",
			Run:  d.Calendars[name].try,
		})
	}
	return checks
}

// try reads the coming month.
func (s *Settings) try(ctx context.Context) (string, error) {
	c, err := s.open("")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	now := time.Now()
	events, unreadable, err := c.events(ctx, span{now, now.AddDate(0, 0, 30)})
	seen := []string{fmt.Sprintf("%s has %d events in the next 30 days", c.service.Host(), len(events))}
	if unreadable > 0 {
		seen = append(seen, fmt.Sprintf("%d of any date cannot be read", unreadable))
	}
	if !c.isCalDAV {
		seen = append(seen, "read-only")
	}
	return strings.Join(seen, "; "), err
}
