package setup

import (
	"context"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"wintermute/internal/app/cli"
	"wintermute/internal/app/config"
	"wintermute/internal/app/parts"
	"wintermute/internal/connector"
	"wintermute/internal/core/textfile"
)

// Steps returns the set-up steps that the parts declare.
func Steps() []*connector.SetUpStep {
	var steps []*connector.SetUpStep
	for _, part := range parts.All() {
		if step := part.SetUp(); step != nil {
			steps = append(steps, step)
		}
	}
	return steps
}

// offerSteps runs the steps that can be skipped. A failure in one does not undo the set-up.
func (o *Options) offerSteps(ctx context.Context) error {
	var others []string
	for _, step := range Steps() {
		if step.Question == "" {
			others = append(others, step.Name)
			continue
		}
		wanted, err := o.Ask.Confirm(ctx, step.Question, "Set it up", "Skip")
		if err != nil {
			return err
		}
		if !wanted {
			continue
		}
		if err := o.RunStep(ctx, step); err != nil {
			o.say("%v\nTo try again: wintermute init %s", err, step.Name)
		}
	}
	o.say("To add more later: wintermute init %s", strings.Join(others, "|"))
	return nil
}

// RunStep takes a part's step, and adds its section to the configuration.
func (o *Options) RunStep(ctx context.Context, step *connector.SetUpStep) error {
	c, err := parts.Load(o.Home)
	if err != nil {
		return err
	}
	for _, part := range config.SectionsOf[connector.Part](c) {
		if now := part.SetUp(); now != nil && now.Name == step.Name && now.Configured {
			return cli.Usagef("%s has the section [%s] already; edit or remove it", o.Home.File(), step.Name)
		}
	}
	section, err := step.Run(ctx, wizard{o, c})
	if err != nil || section == nil {
		return err
	}
	return o.add(step.Name, section)
}

// add appends a section to the configuration, and leaves the rest as the owner wrote it.
func (o *Options) add(name string, section any) error {
	old, err := textfile.Read(o.Home.File(), config.MaxFileSize)
	if err != nil {
		return err
	}
	if one, ofSeveral := section.(connector.Subsection); ofSeveral {
		name += "." + one.Name
		section = one.Settings
	}
	text, err := toml.Marshal(section)
	if err != nil {
		return err
	}
	if err := o.rewrite(old + "\n[" + name + "]\n" + string(text)); err != nil {
		return err
	}
	o.say("Added [%s] to %s", name, o.Home.File())
	return nil
}
