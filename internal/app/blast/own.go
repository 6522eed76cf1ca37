package blast

import (
	"fmt"
	"os"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/model"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/tool"
)

// This file has the rows that belong to no connector or channel.

func modelExposure(c *config.Config) connector.Exposure {
	e := connector.Exposure{
		Send: []connector.Row{
			connector.SendsTo(c.Model.BaseURL, "model", "every conversation, and all that it reads"),
		},
		Secrets: connector.ModelKey("model key", &c.Model),
	}
	if fallback := c.Model.Fallback; fallback != nil {
		e.Send = append(e.Send, connector.SendsTo(fallback.BaseURL, "model.fallback",
			"the same, when the first model fails"))
		e.Secrets = append(e.Secrets, connector.ModelKey("fallback model key", fallback)...)
	}
	for _, other := range c.OtherModels() {
		e.Send = append(e.Send, connector.SendsTo(other.BaseURL, other.Section, "the same, where you choose it"))
		e.Secrets = append(e.Secrets, connector.ModelKey("key of "+other.Section, other.Model)...)
	}
	if c.Transcription != nil {
		e.Send = append(e.Send, connector.SendsTo(c.Transcription.BaseURL, "transcription", "your voice notes"))
		e.Secrets = append(e.Secrets, connector.ModelKey("transcription key", c.Transcription.Model())...)
		e.Spend = append(e.Spend, tool.Quota{
			Meter:   "transcriptions",
			PerDay:  c.Limits.TranscriptionsPerDay,
			Setting: "limits.transcriptions_per_day",
		})
	}
	return e
}

func modelSpending(c *config.Config) []Item {
	limits := c.Limits
	items := []Item{daily(tool.Quota{Meter: "tokens", PerDay: limits.TokensPerDay, Setting: "limits.tokens_per_day"})}
	most := 0.0
	for _, choice := range c.ModelChoices() {
		most = max(most, dearestUse(choice.Model, limits.TokensPerDay))
	}
	if limits.CostPerDay > 0 {
		most = min(most, limits.CostPerDay)
	}
	if most > 0 {
		what := fmt.Sprintf("at most %.2f a day for them, at the prices that you gave", most)
		items = append(items, Item{What: what, Verdict: policy.Allow, Setting: "limits.cost_per_day"})
	}
	return items
}

// dearestUse is the most that a number of tokens can cost.
func dearestUse(m *config.Model, tokens int64) float64 {
	asInput := m.Prices().Cost(model.Usage{Input: tokens, CacheWrite: tokens})
	asOutput := m.Prices().Cost(model.Usage{Output: tokens})
	return float64(max(asInput, asOutput)) / 1e6
}

func ownExposure(h *connector.Host) connector.Exposure {
	c := h.Config
	e := connector.Exposure{
		Change: []connector.Row{
			connector.Does(policy.Edit, "", "your workspaces unless listed here; its settings, instructions, skills"),
		},
	}
	if _, err := os.Stat(c.ServeTokenFile()); err == nil {
		e.Secrets = append(e.Secrets, connector.Secret{
			Name:  "API token",
			Where: c.ServeTokenFile(),
			Thief: "chat through the API, and so read memory and workspaces and spend the budget; not approve anything",
			Rotate: "restart after: head -c 24 /dev/urandom | base64 | install -m 600 /dev/stdin " +
				plain.ShellWord(c.ServeTokenFile()),
		})
	}
	e.Secrets = append(e.Secrets, connector.Secret{
		Name:   "audit key",
		Where:  audit.KeyFile(h.Store.Path()),
		Thief:  "rewrite the log unnoticed, if they can also write the store",
		Rotate: "it belongs to its log for good; keep a copy that they cannot reach: wintermute backup FILE",
	})
	return e
}
