package assistant

import (
	"context"

	"wintermute/internal/tool"
)

// remoteConnectors returns the configured connectors to the updater and the forge.
func (a *Assistant) remoteConnectors() ([]tool.Connector, error) { return nil, nil }

// watchRemote runs in the daemon until ctx ends or its work is done.
func (a *Assistant) watchRemote(context.Context) {}
