package connector

import (
	"cmp"
	"context"
	"fmt"

	"wintermute/internal/app/config"
)

// SetUpStep is `wintermute init NAME`, which adds the section [NAME] to the settings.
type SetUpStep struct {
	Name string
	// Short describes the command, and Question, if set, offers it after the first set-up.
	Short, Question string
	// Configured is set if the settings have the section already.
	Configured bool
	Flags      []Flag
	// Run asks for what the flags leave open, tries it for real, and returns the section, or nil to add none.
	Run func(context.Context, Wizard) (section any, err error)
}

// Subsection is what Run returns to add [STEP.Name], for a part that can have several.
type Subsection struct {
	Name     string
	Settings any
}

// Flag is a flag of a set-up step.
type Flag struct {
	Name, Usage string
	Value       *string
}

// Wizard is how a set-up step talks to the owner.
type Wizard interface {
	// Config returns the settings so far.
	Config() *config.Config
	// Guided reports whether there is someone to ask.
	Guided() bool
	Say(format string, args ...any)
	// Choose returns the position of a label.
	Choose(ctx context.Context, title string, labels []string) (int, error)
	Confirm(ctx context.Context, question string) (bool, error)
	// AskText takes no answer for usual, and needs one if that is empty.
	AskText(ctx context.Context, title, usual string) (string, error)
	// AskURL takes no answer for usual.
	AskURL(ctx context.Context, title, usual string) (string, error)
	// AskSecret saves the answer in a file of this name beside the settings, and returns its path.
	AskSecret(ctx context.Context, title, fileName string) (string, error)
}

// AskUntilItWorks asks for settings and tries them, until they work or the owner gives up. what names the part.
func AskUntilItWorks[Settings any](
	ctx context.Context, w Wizard, what string,
	ask func(context.Context, Wizard) (Settings, error), try func(*Settings) error,
) (Settings, error) {
	for {
		settings, err := ask(ctx, w)
		if err != nil {
			return settings, err
		}
		failure := try(&settings)
		if failure == nil {
			return settings, nil
		}
		w.Say("That did not work: %v", failure)
		again, err := w.Confirm(ctx, "Try again?")
		if err != nil || !again {
			return settings, cmp.Or(err, fmt.Errorf("no %s was set up", what))
		}
	}
}
