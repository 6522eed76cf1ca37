package wire

import (
	"wintermute/internal/app/config"
	"wintermute/internal/core/model"
	"wintermute/internal/core/relay"
	"wintermute/internal/core/secret"
	"wintermute/internal/model/client"
	"wintermute/internal/model/provider"
)

// Models returns the configured model, and any other on its server that an agent names.
func Models(c *config.Model) (model.Catalog, error) {
	for _, p := range provider.All {
		secret.Env(p.KeyVariable) // redacted from now on, used or not
	}
	key, err := c.Key()
	if err != nil {
		return nil, err
	}
	var fallback *model.Endpoint
	if c.Fallback != nil {
		fallbackKey, err := c.Fallback.Key()
		if err != nil {
			return nil, err
		}
		fallback = endpoint(c.Fallback, fallbackKey)
	}
	return func(name string) *model.Endpoint {
		named := *c
		if name != "" {
			named.Name = name
		}
		e := endpoint(&named, key)
		e.Fallback = fallback
		return e
	}, nil
}

func endpoint(c *config.Model, key secret.Value) *model.Endpoint {
	return &model.Endpoint{
		ID:            c.API + "/" + c.Name,
		Name:          c.Name,
		Client:        ModelClient(c, key),
		ContextTokens: c.ContextTokens,
		ReplyTokens:   c.ReplyTokens,
		Prices:        c.Prices(),
	}
}

// ModelClient returns the client for a model.
func ModelClient(c *config.Model, key secret.Value) *client.Client {
	settings := client.Settings{Provider: c.Server(), API: c.API, BaseURL: c.BaseURL, Name: c.Name, Effort: c.Effort}
	return client.New(settings, key)
}

// CatalogName returns the name by which an agent gets a configured model. No server's model has such a name.
func CatalogName(choice config.ModelChoice) string {
	if choice.Key == config.DefaultModel {
		return ""
	}
	return "[" + choice.Section + "]"
}

// withChoices is Models with all that /model can switch to.
func withChoices(c *config.Config) (model.Catalog, error) {
	catalogs := map[string]model.Catalog{}
	for _, choice := range c.ModelChoices() {
		catalog, err := Models(choice.Model)
		if err != nil {
			return nil, err
		}
		catalogs[CatalogName(choice)] = catalog
	}
	return func(name string) *model.Endpoint {
		if chosen := catalogs[name]; chosen != nil {
			return chosen("")
		}
		return catalogs[""](name)
	}, nil
}

// Upstream returns where a coder's calls go, in one API.
func Upstream(c *config.Model, api string) (relay.Upstream, error) {
	key, err := c.Key()
	server := client.Server(client.Settings{API: api, BaseURL: c.BaseURL}, key)
	paths := map[string]relay.API{
		config.OpenAI: relay.Chat, config.Responses: relay.Responses, config.Anthropic: relay.Messages,
	}
	return relay.Upstream{
		API:              paths[api],
		Endpoint:         endpoint(c, key),
		Service:          server.Service,
		Prefix:           server.Prefix,
		Header:           server.Header,
		IsOwner:          c.Server().ID == provider.Owner(api).ID,
		CompletionTokens: c.Server().Dialect(api, c.Name, "").CompletionTokens,
		IsUnbilled:       func(failure []byte) bool { return provider.StreamFailure(failure).Err.Unbilled },
	}, err
}
