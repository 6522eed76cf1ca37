// Package config reads config.toml into checked, typed settings with defaults filled in.
// It holds the paths of secrets, never their values.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"wintermute/internal/core/textfile"
)

// MaxFileSize is the most that config.toml may hold.
const MaxFileSize = 1 << 20

// ErrMissing means that there is no config.toml yet.
var ErrMissing = errors.New("no configuration")

// Error is a mistake in the configuration or in a file that it names.
type Error struct{ error }

// Errorf returns an Error.
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

func (e Error) Unwrap() error { return e.error }

// Config is the settings that several parts share. Each optional section is nil when it is absent.
type Config struct {
	Timezone string `toml:"timezone"`
	// NoticesTo names the chat service for reminders and reports. By default it is the one that a job was made on.
	NoticesTo  string            `toml:"notices_to"`
	Model      Model             `toml:"model"`
	Limits     Limits            `toml:"limits"`
	Workspaces map[string]string `toml:"workspaces"`
	Web        Web               `toml:"web"`

	Models        map[string]*Model `toml:"models"`
	Conversations Conversations     `toml:"conversations"`
	Serve         Serve             `toml:"serve"`
	Transcription *Endpoint         `toml:"transcription"`
	Updater       *Updater          `toml:"updater"`
	Forge         *Forge            `toml:"forge"`
	Coders        map[string]*Coder `toml:"coders"`

	// Sections are the settings that connectors and channels declare for themselves.
	Sections []Section      `toml:"-"`
	Home     Home           `toml:"-"`
	Location *time.Location `toml:"-"`
	// SecretFiles and ServiceURLs list every secret and service that the settings name,
	// so that no workspace shows the one and no fetch reaches the other.
	SecretFiles []string `toml:"-"`
	ServiceURLs []string `toml:"-"`
	// SteeringPaths are the files and folders whose text the model follows, or whose programs commands get.
	SteeringPaths []string `toml:"-"`
	// WritableFolders are those that the assistant can write, so their files are not from outside.
	WritableFolders []string `toml:"-"`
}

// Load reads and checks the configuration of a home.
func Load(home Home, sections ...Section) (*Config, error) {
	text, err := textfile.Read(home.File(), MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Errorf("%w at %s", ErrMissing, home.File())
	}
	if err != nil {
		return nil, Error{err}
	}
	return Parse(home, text, sections...)
}

// Parse checks the text of a config.toml, and fills in the sections too.
func Parse(home Home, text string, sections ...Section) (*Config, error) {
	c := &Config{Home: home, Limits: defaultLimits, Sections: sections}
	targets := []any{c}
	for _, section := range sections {
		targets = append(targets, section)
	}
	if err := Decode(home.File(), text, joinKeys(targets)); err != nil {
		return nil, err
	}
	k := &Checker{config: c}
	c.check(k)
	if len(k.problems) > 0 {
		return nil, Errorf("%s: %s", home.File(), strings.Join(k.problems, "; "))
	}
	return c, nil
}

// topKeys stand outside any section. Added at the end of a file, they land in its last one.
var topKeys = []string{"timezone", "notices_to", "instructions_file"}

const belongsAtTheTop = "belongs at the top of the file, before the first section"

// Decode reads TOML into v. An unknown key is an error, and each error names its line.
func Decode(name, text string, v any) error {
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := unknown.Errors[0].Key()
		hint := "docs/configuration.md lists the keys"
		if last := key[len(key)-1]; last == "key" || last == "api_key" || last == "token" {
			hint = "a secret goes into a file of its own, named by key_file or token_file"
		} else if slices.Contains(topKeys, last) {
			hint = last + " " + belongsAtTheTop
		}
		return Errorf("%s, line %d: unknown key %s; %s", name, line, strings.Join(key, "."), hint)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		why := strings.TrimPrefix(syntax.Error(), "toml: ")
		if found, _, wrongType := strings.Cut(why, " into "); wrongType && strings.HasPrefix(why, "cannot decode") {
			// The rest names Go's types.
			why = "this key does not take a value of the type" + strings.TrimPrefix(found, "cannot decode TOML")
		}
		lines := strings.Split(text, "\n")
		if line <= len(lines) && strings.ContainsAny(lines[line-1], "\u00a0“”‘’") {
			why += "; the line has a no-break space or curly quotes, as pasted text does, so type it again"
		}
		return Errorf("%s, line %d: %s", name, line, why)
	}
	if err != nil {
		return Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *Config) check(k *Checker) {
	c.Location = time.Local
	if c.Timezone != "" {
		var err error
		c.Location, err = time.LoadLocation(c.Timezone)
		if err != nil {
			k.Fail("timezone", "%q is not a zone such as \"Europe/Berlin\"", c.Timezone)
		}
	}
	c.Model.check(k, "model")
	c.Limits.check(k, &c.Model)
	c.checkOtherModels(k)
	c.Conversations.check(k)
	c.Web.check(k)
	c.Serve.check(k)
	c.Updater.check(k)
	c.Forge.check(k)
	for name, coder := range c.Coders {
		coder.check(k, "coders."+name)
	}
	fromContainer(k)
	c.Transcription.Check(k, "transcription")
	for name, dir := range c.Workspaces {
		if name == "" || strings.ContainsAny(name, `/\`) || name[0] == '.' {
			k.Fail("workspaces", "the name %q must be one word, such as notes", name)
		}
		if slices.Contains(topKeys, name) {
			k.Fail("workspaces."+name, belongsAtTheTop)
		}
		k.Require("workspaces."+name, dir)
		k.Path("workspaces."+name, &dir)
		c.Workspaces[name] = dir
	}
	for _, section := range c.Sections {
		section.Check(k)
	}
	k.checkOverlaps()
}
