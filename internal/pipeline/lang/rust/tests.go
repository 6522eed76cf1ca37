package rust

import (
	"context"
	"regexp"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

// MayHoldTests takes in all source, since unit tests lie beside the code.
func (Language) MayHoldTests(string) bool { return true }

// IsOnlyForTests takes in integration tests, and a module of unit tests that has a file of its own.
func (Language) IsOnlyForTests(file string) bool {
	return project.Under(file, "tests") || project.Match([]string{"tests.rs"}, file)
}

var (
	// testStart matches the attributes of a function, its indentation and its name.
	testStart     = regexp.MustCompile(`((?:#\[.*\]\s*?\n?)+?)([ \t]*)(?:pub )?(?:async )?fn (\w+)`)
	testAttribute = regexp.MustCompile(`#\[(?:\w+::)*(?:test|rstest|test_case)\b`)
	skipAttribute = regexp.MustCompile(`#\[(?:ignore|cfg\(|cfg_attr\(.*\bignore\b)`)
	// elsewhere matches the attributes that keep a test only from Windows, or from the interpreter Miri.
	elsewhere  = regexp.MustCompile(`#\[(?:cfg\((?:unix|not\((?:miri|windows)\))\)|cfg_attr\((?:miri|windows),.*)\]`)
	definition = regexp.MustCompile(`^\s*(?:pub )?(?:async )?(?:fn|const|static|macro_rules!) (\w+)`)
	check      = regexp.MustCompile(`\w+!|\.(?:unwrap\w*|expect\w*)\(|\?[;.)]|\b(?:assert|check|verify|test)\w*\(`)
	comment    = regexp.MustCompile(`(?m)^[ \t]*//.*$`)
)

// Tests finds the functions with a test attribute. A body ends with its indentation, as in formatted code.
func (Language) Tests(file, text string) (tests []lang.Test) {
	text = comment.ReplaceAllString(text, "")
	definitions := lang.FindDefinitions(strings.Split(text, "\n"), definition)
	line, counted := 1, 0
	for _, at := range testStart.FindAllStringSubmatchIndex(text, -1) {
		attributes, indentation, name := text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]]
		if !testAttribute.MatchString(attributes) {
			continue
		}
		line += strings.Count(text[counted:at[6]], "\n")
		counted = at[6]
		body, _, _ := strings.Cut(text[at[1]:], "\n")
		if !strings.HasSuffix(strings.TrimSpace(body), "}") {
			body, _, _ = strings.Cut(text[at[1]:], "\n"+indentation+"}")
		}
		tests = append(tests, lang.Test{
			File: file, Name: name, Line: line, Body: lang.WithoutSpaces(body),
			Code: attributes + body, Uses: definitions.UsedBy(body),
			Checks: len(check.FindAllString(body, -1)) + strings.Count(attributes, "should_panic"),
			Skips:  len(skipAttribute.FindAllString(elsewhere.ReplaceAllString(attributes, ""), -1)),
		})
	}
	return tests
}

// testControl matches the settings of Cargo that leave tests out, or run another program in their place.
var testControl = regexp.MustCompile(`^\s*(?:(?:test|doctest|autotests) *= *false|(?:[\w."'()-]+\.)?runner *=)`)

// testlessTarget matches the heading of a target that has no tests to lose when it is added.
var testlessTarget = regexp.MustCompile(`^\[\[(?:bench|example)\]\]`)

// AlteredTestSettings looks at the manifests that the base has, and at Cargo's settings.
func (Language) AlteredTestSettings(ctx context.Context, c *project.Change) (found []scan.Finding, err error) {
	for _, f := range c.Files {
		isManifest := f.From != "" && project.Match([]string{manifest}, f.Path)
		if !isManifest && !project.Match([]string{".cargo/config.toml", ".cargo/config"}, f.Path) {
			continue
		}
		lines, err := c.Repo.Patch(ctx, f, 0)
		if err != nil {
			return nil, err
		}
		inNewTarget := false
		for i, line := range lines {
			follows := i > 0 && lines[i-1].Op == '+' && lines[i-1].Number+1 == line.Number
			inNewTarget = inNewTarget && follows
			if strings.HasPrefix(line.Text, "[") {
				inNewTarget = line.Op == '+' && testlessTarget.MatchString(line.Text)
			}
			if line.Op == '+' && !inNewTarget && testControl.MatchString(line.Text) {
				found = append(found, lang.TestCommandChanged(f.Path, line.Number, strings.TrimSpace(line.Text)))
			}
		}
	}
	return found, nil
}
