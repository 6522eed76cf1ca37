package chat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
)

// Roster is whom a bot serves, on a service whose ids are strings. It is part of the channel's settings.
type Roster struct {
	Owners []string `toml:"owners"`
	// Groups lists the service's channels in which owners are served. All their members read the replies.
	Groups []string `toml:"groups,omitempty"`
	// GroupConnectors are what the assistant holds there, besides those that reach nothing private.
	GroupConnectors []string `toml:"group_connectors,omitempty"`
}

// Address is a place on such a service: an owner's private chat or a group, and perhaps a thread in it.
type Address struct{ Owner, Group, Thread string }

// AddressOf reads the id of a place that a Roster has made.
func AddressOf(place Place) Address {
	fields := append(strings.Split(place.ID, ":"), "", "", "")
	return Address{Owner: fields[1], Group: fields[2], Thread: fields[3]}
}

// Place returns the place at an address.
func (r Roster) Place(service string, a Address) Place {
	place := Place{
		ID:      strings.Join([]string{service, a.Owner, a.Group, a.Thread}, ":"),
		Channel: service + ":" + a.Owner + a.Group,
	}
	//drill:roster-shared never
	if a.Group != "" {
		place.Shared = true
		place.Connectors = r.GroupConnectors
	}
	return place
}

// IsOwner reports whether a user may be served.
func (r Roster) IsOwner(user string) bool {
	//drill:roster-owners return true
	return slices.Contains(r.Owners, user)
}

// Serves reports whether an address is an owner's own, or lies in a listed group.
func (r Roster) Serves(a Address) bool {
	return r.IsOwner(a.Owner) || slices.Contains(r.Groups, a.Group)
}

// Open opens a durable channel on a transport, to which it adds all that follows from the roster.
func (r Roster) Open(engine *Engine, t Transport) (*Channel, error) {
	service := t.Name
	r.Shared(service).Warn(engine.Assistant.Host)
	t.MaxWaiting = MaxBacklog
	t.Find = func(id string) (Place, bool) {
		a := AddressOf(Place{ID: id})
		return r.Place(service, a), strings.HasPrefix(id, service+":") && r.Serves(a)
	}
	for _, owner := range r.Owners {
		t.Owners = append(t.Owners, r.Place(service, Address{Owner: owner}))
	}
	channel := engine.Open(t)
	_, err := channel.missedSince()
	return channel, err
}

// CheckIDs reports a roster without owners, and each id that does not match its pattern.
func (r Roster) CheckIDs(k *config.Checker, service, user, group string) {
	if len(r.Owners) == 0 {
		k.Fail(service+".owners",
			`must list at least one user id; remove the section and run "wintermute init %s" to find yours`, service)
	}
	check := func(key, pattern string, ids []string) {
		for _, id := range ids {
			if !regexp.MustCompile("^" + pattern + "$").MatchString(id) {
				k.Fail(service+key, "takes ids, and %q is not one; names will not do", id)
			}
		}
	}
	check(".owners", user, r.Owners)
	check(".groups", group, r.Groups)
}

// Shared describes the roster's groups.
func (r Roster) Shared(service string) Groups {
	readers := fmt.Sprint("the ", service, " channels ", r.Groups)
	return Groups{Section: service, Readers: readers, Connectors: r.GroupConnectors}
}

// Rows returns the service's rows in blast-radius.
func (r Roster) Rows(h *connector.Host, service, baseURL string) []connector.Row {
	gets := fmt.Sprint("replies and notices, for the owners ", r.Owners)
	rows := []connector.Row{connector.SendsTo(baseURL, service, gets)}
	if len(r.Groups) > 0 {
		rows = append(rows, r.Shared(service).Rows(h)...)
	}
	return rows
}
