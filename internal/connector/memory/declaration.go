package memory

import (
	"cmp"
	"context"
	"fmt"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
)

// Declaration declares the connectors "history" and "memory", with the sections for search by meaning.
type Declaration struct {
	connector.Defaults
	Embeddings *config.Endpoint `toml:"embeddings"`
	Qdrant     *QdrantSettings  `toml:"qdrant"`
}

// QdrantSettings name a server that keeps a copy of the memories' vectors.
type QdrantSettings struct {
	URL        string `toml:"url"`
	Collection string `toml:"collection"`
	KeyFile    string `toml:"key_file"`
}

// Check implements config.Section.
func (d *Declaration) Check(k *config.Checker) {
	d.Embeddings.Check(k, "embeddings")
	q := d.Qdrant
	if q == nil {
		return
	}
	k.Service("qdrant.url", &q.URL)
	k.SecretFile("qdrant.key_file", &q.KeyFile)
	q.Collection = cmp.Or(q.Collection, "wintermute")
	if !config.IsName(q.Collection) {
		k.Fail("qdrant.collection", "may hold only letters, digits, - and _")
	}
	if d.Embeddings == nil {
		k.Fail("qdrant", "needs an [embeddings] section")
	}
}

// Open implements connector.Declaration. Its handle is the *Memory.
func (d *Declaration) Open(h *connector.Host) (connector.Opened, error) {
	c := h.Config
	vectors, err := d.vectors(h)
	m := &Memory{
		Store:         h.Store,
		Agent:         connector.Agent,
		Vectors:       vectors,
		BriefingBytes: min(6000, c.Model.ContextTokens/4),
	}
	options := Options{ChangesPerDay: c.Limits.ChangesPerDay, Zone: c.Location}
	return connector.Opened{
		Handle: m,
		Run:    m.keepIndexing,
		Offers: []connector.Offer{
			{Connector: m.History(c.Location), InGroups: true},
			{Connector: m.Connector(options), InJobs: true},
		},
		Undo: map[string]func(*store.Tx, string) error{
			Remembered: connector.ByNumber(func(tx *store.Tx, id int64) error {
				_, err := Forget(tx, id)
				return err
			}),
			Forgotten: connector.ByNumber(Restore),
		},
	}, err
}

// vectors returns nil without an [embeddings] section.
func (d *Declaration) vectors(h *connector.Host) (*Vectors, error) {
	if d.Embeddings == nil {
		return nil, nil
	}
	service, err := d.Embeddings.Service()
	if err != nil {
		return nil, err
	}
	record := audit.Record{
		Kind: audit.ModelCall, Agent: connector.Agent, Model: d.Embeddings.Name, Summary: "embeddings",
	}
	v := &Vectors{
		Service: service,
		Model:   d.Embeddings.Name,
		Meter:   func() error { return h.Broker.Gate().Meter(record, embeddingsQuota(h)) },
	}
	if d.Qdrant == nil {
		return v, nil
	}
	key, err := config.Secret(d.Qdrant.KeyFile)
	if err != nil {
		return nil, err
	}
	qdrant := egress.NewService(d.Qdrant.URL, egress.InHeader("Api-Key", key))
	v.Qdrant, err = OpenQdrant(h.Store, qdrant, d.Qdrant.Collection)
	return v, err
}

func embeddingsQuota(h *connector.Host) tool.Quota {
	return tool.Quota{
		Meter:   "requests for embeddings",
		PerDay:  h.Config.Limits.EmbeddingsPerDay,
		Setting: "limits.embeddings_per_day",
	}
}

// Expose implements connector.Part.
func (d *Declaration) Expose(h *connector.Host) (connector.Exposure, error) {
	e := connector.Exposure{
		Read:   []connector.Row{connector.Does(policy.Read, "", "its memory, and every past conversation")},
		Change: []connector.Row{h.Keeps("limits.changes_per_day", "its memories")},
	}
	if d.Embeddings != nil {
		const gets = "memories, and what it looks for in them"
		e.Send = append(e.Send, connector.SendsTo(d.Embeddings.BaseURL, "embeddings", gets))
		e.Spend = append(e.Spend, embeddingsQuota(h))
		e.Secrets = connector.ModelKey("embeddings key", d.Embeddings.Model())
	}
	if d.Qdrant != nil {
		e.Send = append(e.Send, connector.SendsTo(d.Qdrant.URL, "qdrant", "the vectors of memories"))
		e.Secrets = append(e.Secrets, connector.Issued{
			Name:     "Qdrant key",
			File:     d.Qdrant.KeyFile,
			RevokeAt: "in Qdrant's settings",
			Thief:    "read and change vectors: a rough idea of your memories, and which ones recall finds",
		}.Secrets()...)
	}
	return e, nil
}

// Checks implements connector.Part.
func (d *Declaration) Checks(h *connector.Host) []connector.Check {
	embeddings := func(ctx context.Context) (string, error) {
		v, err := d.vectors(h)
		if err != nil || v == nil {
			return "", cmp.Or[error](err, connector.NotConfigured)
		}
		size, err := v.Check(ctx)
		return fmt.Sprintf("%s gave a vector of %d dimensions", v.Model, size), err
	}
	qdrant := func(ctx context.Context) (string, error) {
		v, err := d.vectors(h)
		if err != nil || d.Qdrant == nil {
			return "", cmp.Or[error](err, connector.NotConfigured)
		}
		return connector.HostOf(d.Qdrant.URL) + " answered", v.Qdrant.Check(ctx)
	}
	return []connector.Check{
		{Name: "embeddings", Fix: "check embeddings.base_url, embeddings.name and the key", Run: embeddings},
		{
			Name: "qdrant",
			Fix:  "start Qdrant, and check qdrant.url and qdrant.key_file; until then recall searches by words",
			Run:  qdrant,
		},
	}
}
