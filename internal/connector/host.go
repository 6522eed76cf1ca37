package connector

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"wintermute/internal/app/config"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/broker"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// Agent is the assistant's name in the log and the store.
const Agent = "assistant"

// Host is what the assistant lends its connectors.
type Host struct {
	Config *config.Config
	Store  *store.Store
	Log    *audit.Log
	// Web judges the hosts that a configured service names in its turn.
	Web *egress.AddressGuard
	// NoJail is why no jail can run here, if none can.
	NoJail string
	// Notify tells the owner something. If it is not nil, also runs in the same transaction.
	Notify func(n store.Notice, also func(*store.Tx) error) error

	// Offers and Folders grow as the connectors open, in the order of their list.
	Offers  []Offer
	Folders []Folder
	// WorkspaceFile and ScratchFile are set by the connectors that have such files.
	WorkspaceFile, ScratchFile FileReader
	// Broker is set once all have opened.
	Broker *broker.Broker
}

// FileReader returns the bytes of a file that the model may read.
type FileReader func(ctx context.Context, turn *tool.Turn, path string) ([]byte, error)

// ReadFile returns a file in a workspace or the scratch folder, for a connector that sends it on.
func (h *Host) ReadFile(ctx context.Context, turn *tool.Turn, path string) ([]byte, error) {
	name, inScratch := strings.CutPrefix(path, "/scratch/")
	var err error = refusal.New(refusal.NotFound, "There is no such file in a workspace or below /scratch.")
	if inScratch && h.ScratchFile != nil {
		return h.ScratchFile(ctx, turn, name)
	}
	if !inScratch && h.WorkspaceFile != nil {
		var data []byte
		data, err = h.WorkspaceFile(ctx, turn, path)
		if !refusal.Is(err, refusal.OutsideWorkspace) {
			return data, err
		}
	}
	// Commands and save_as name a file relative to the scratch folder. It must not pass for one of the owner's.
	first, _, _ := strings.Cut(filepath.Clean(path), "/")
	_, isWorkspace := h.Config.Workspaces[first]
	if h.ScratchFile != nil && filepath.IsLocal(path) && !isWorkspace && !strings.HasPrefix(first, "~") {
		if data, unread := h.ScratchFile(ctx, turn, path); unread == nil {
			return data, nil
		}
	}
	return nil, err
}

// Folder is one that a connector shows to commands.
type Folder struct {
	// Target is its path in the jail.
	Target string
	Mount  func(context.Context) (sandbox.Mount, error)
}

// Has reports whether a connector of this name has been offered.
func (h *Host) Has(name string) bool {
	return slices.ContainsFunc(h.Offers, func(o Offer) bool { return o.Name == name })
}

// Names returns the names of the offers that match.
func (h *Host) Names(match func(Offer) bool) []string {
	var names []string
	for _, offer := range h.Offers {
		if match(offer) {
			names = append(names, offer.Name)
		}
	}
	return names
}
