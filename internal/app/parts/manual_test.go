package parts_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"wintermute/internal/app/config"
	"wintermute/internal/app/parts"
	"wintermute/internal/pipeline/project"
)

var (
	example = regexp.MustCompile("(?s)```toml\n(.*?)```")
	// policy matches an example of a repository's pipeline.toml, and machine one of review.toml.
	policy  = regexp.MustCompile(`(?m)^\[(argus|allow|run)\]`)
	machine = regexp.MustCompile(`(?m)^\[lookups\]`)
)

func TestEachExampleInTheManualIsValid(t *testing.T) {
	pages, _ := filepath.Glob("../../../docs/*.md")
	count := 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range example.FindAllStringSubmatch(string(text), -1) {
			count++
			if err := check(t, found[1]); err != nil {
				t.Errorf("%s:\n%s%v", filepath.Base(page), found[1], err)
			}
		}
	}
	if count < 20 {
		t.Errorf("only %d examples were found", count)
	}
}

func check(t *testing.T, text string) error {
	switch {
	case machine.MatchString(text):
		return nil
	case policy.MatchString(text):
		_, err := project.ParsePolicy(text, project.PolicyFile)
		return err
	case !strings.Contains("\n"+text, "\n[model]"):
		text += "\n[model]\nname = 'm'\n"
	}
	t.Setenv("HOME", t.TempDir())
	_, err := parts.Parse(config.HomeAt(t.TempDir()), text)
	return err
}
