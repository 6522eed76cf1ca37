package search

import (
	"context"

	"wintermute/internal/app/config"
	"wintermute/internal/connector"
)

// SetUp implements connector.Part.
func (d *Declaration) SetUp() *connector.SetUpStep {
	var given Settings
	return &connector.SetUpStep{
		Name:       "search",
		Short:      "Choose a search provider",
		Question:   "Let it search the web?",
		Configured: d.Settings != nil,
		Flags: []connector.Flag{
			{Name: "api", Usage: "searxng, brave or tavily", Value: &given.API},
			{Name: "base-url", Usage: "the `URL` of your SearXNG", Value: &given.BaseURL},
			{Name: "key-file", Usage: "a `FILE` with the API key", Value: &given.KeyFile},
		},
		Run: func(ctx context.Context, w connector.Wizard) (any, error) {
			if w.Guided() && given == (Settings{}) {
				return guide(ctx, w)
			}
			return fromFlags(ctx, given)
		},
	}
}

func fromFlags(ctx context.Context, s Settings) (Settings, error) {
	if known := s.provider(); known.api == "" || known.baseURL+s.BaseURL == "" {
		return s, config.Errorf("give --api brave, --api tavily, or --api searxng with --base-url")
	}
	if s.KeyFile != "" {
		path, err := config.Expand(s.KeyFile, ".")
		if err != nil {
			return s, err
		}
		s.KeyFile = path
	}
	_, err := s.try(ctx)
	return s, err
}

// guide asks until a test search works, or the owner gives up.
func guide(ctx context.Context, w connector.Wizard) (Settings, error) {
	return connector.AskUntilItWorks(ctx, w, "search provider", ask, func(s *Settings) error {
		_, err := s.try(ctx)
		return err
	})
}

func ask(ctx context.Context, w connector.Wizard) (Settings, error) {
	var titles []string
	for _, p := range providers {
		titles = append(titles, p.title)
	}
	position, err := w.Choose(ctx, "Who answers its searches?", titles)
	if err != nil {
		return Settings{}, err
	}
	chosen := providers[position]
	s := Settings{API: chosen.api}
	if _, missing := s.key(); missing != nil {
		s.KeyFile, err = w.AskSecret(ctx, "Your key for "+chosen.title, "search.key")
	} else if chosen.baseURL == "" {
		s.BaseURL, err = w.AskURL(ctx, "The server's URL", "http://127.0.0.1:8888")
	}
	return s, err
}
