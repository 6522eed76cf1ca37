package scan

import (
	"regexp"
	"strings"
)

// Pattern is a regular expression in a file of rules. White space in it is ignored, so that it can be wrapped.
type Pattern struct{ compiled *regexp.Regexp }

// UnmarshalText compiles the pattern.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.compiled, err = regexp.Compile(strings.Join(strings.Fields(string(text)), ""))
	return err
}

// IsSet reports whether the rule gives the pattern.
func (p Pattern) IsSet() bool { return p.compiled != nil }

// Finds reports whether the pattern is set and matches one of the texts.
func (p Pattern) Finds(texts ...string) bool {
	for _, text := range texts {
		if p.IsSet() && p.compiled.MatchString(text) {
			return true
		}
	}
	return false
}

// Admits reports whether the pattern is unset or matches one of the texts.
func (p Pattern) Admits(texts ...string) bool { return !p.IsSet() || p.Finds(texts...) }
