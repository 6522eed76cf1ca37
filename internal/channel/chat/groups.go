package chat

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"wintermute/internal/connector"
	"wintermute/internal/core/policy"
)

// Groups describes the shared places of a channel, for blast-radius and doctor.
type Groups struct {
	// Section is the channel's section of the settings, which has the keys groups and group_connectors.
	Section string
	// Readers completes "every member of".
	Readers string
	// Connectors are those that the owner has listed for the groups.
	Connectors []string
}

// Rows returns what the members of the groups get.
func (g Groups) Rows(h *connector.Host) []connector.Row {
	readers := "every member of " + g.Readers
	rows := []connector.Row{
		connector.Does(policy.Query, g.Section+".groups", readers+": its replies there, from that chat and the web"),
	}
	added := h.Names(func(o connector.Offer) bool { return !o.InGroups && g.lists(o.Name) })
	if len(added) > 0 {
		what := readers + ": all that it can reach through " + strings.Join(added, ", ")
		row := connector.Does(policy.Query, g.Section+".group_connectors", what)
		row.Widens = true
		rows = append(rows, row)
	}
	return rows
}

func (g Groups) lists(name string) bool { return slices.Contains(g.Connectors, name) }

// Verify fails if the owner has listed a connector that the assistant does not have.
func (g Groups) Verify(h *connector.Host) error {
	for _, name := range g.Connectors {
		if !h.Has(name) {
			all := h.Names(func(connector.Offer) bool { return true })
			return connector.Fixable{
				Why: fmt.Sprintf("%s.group_connectors lists %q, which is not switched on", g.Section, name),
				Fix: "list only some of: " + strings.Join(all, ", "),
			}
		}
	}
	return nil
}

// Warn logs what Verify finds.
func (g Groups) Warn(h *connector.Host) {
	if err := g.Verify(h); err != nil {
		slog.Warn(err.Error())
	}
}
