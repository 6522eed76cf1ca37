package assistant

import (
	"maps"
	"slices"
	"strings"

	"wintermute/internal/config"
	"wintermute/internal/connector/web"
	"wintermute/internal/connector/workspace"
	"wintermute/internal/egress"
	"wintermute/internal/tool"
)

// connectors returns those that are configured, in a fixed order.
func (a *Assistant) connectors(o Options) ([]tool.Connector, error) {
	c := a.Config
	guard, err := egress.NewGuard(egress.Options{
		AllowPrivate: c.Web.AllowPrivate, Internal: c.ServiceURLs, HostAddresses: c.Web.HostAddresses,
		Proxy: c.Web.Proxy, FakeIPRange: c.Web.FakeIPRange, Resolver: o.Resolver, Dialer: o.Dialer,
	})
	if err != nil {
		return nil, config.Errorf("%s: %w", c.Home.File(), err)
	}
	connectors := []tool.Connector{web.New(guard)}
	if len(c.Workspaces) > 0 {
		connectors = append(connectors, workspaces(c))
	}
	remote, err := a.remoteConnectors()
	return append(connectors, remote...), err
}

func workspaces(c *config.Config) tool.Connector {
	connector := workspace.New(workspace.Options{Roots: c.Workspaces, Hidden: c.Private()})
	connector.Briefing = func() (string, error) {
		return "The owner's folders, which you can read but not change: " +
			strings.Join(slices.Sorted(maps.Keys(c.Workspaces)), "/, ") + "/", nil
	}
	return connector
}
