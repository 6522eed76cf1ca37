package node

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

// MayHoldTests follows the defaults of node --test, Jest, Vitest and Mocha.
func (Language) MayHoldTests(file string) bool {
	return project.Match([]string{"*.test.*", "*.spec.*", "test.*", "test-*"}, file) ||
		project.Under(file, "tests", "test", "__tests__")
}

// IsOnlyForTests takes in all that may hold tests, or is named so.
func (l Language) IsOnlyForTests(file string) bool {
	return l.MayHoldTests(file) || lang.NamedLikeTest(file)
}

// title matches a test's name, as its first argument.
const title = "['\"`](.*?)['\"`] *[,)]"

var syntax = lang.Syntax{
	Start: regexp.MustCompile(`^\s*(?:await +)?(?:t\.)?[xf]?(?:test|it)(?:\.\w+)*` +
		`(?:\.(?:each|for|skipIf|elsewhereIf)\b|\( *` + title + `)`),
	Check: regexp.MustCompile(`\b(?:assert\w*|expect|should|throw|t\.\w+|(?:deep|strict|deepStrict)?[eE]qual|` +
		`ok|throws|rejects)\b *[(.\w]`),
	Skip: regexp.MustCompile(`\.(?:skip|todo|failing|skipIf)\b *[(.]|\bx(?:it|test|describe)\(|` +
		`\b(?:skip|todo): *[^f ]`),
	Comment:    regexp.MustCompile(`(?m)^\s*//.*$|(?s:^\s*/\*.*?\*/)`),
	Exclusive:  regexp.MustCompile(`\b(?:test|it|describe)\.only\b|^\s*f(?:it|describe)\(`),
	Group:      regexp.MustCompile(`^\s*x?(?:describe|suite|context)\b`),
	Sharing:    regexp.MustCompile(`^\s*(?:for \(|describe\.(?:each|for)\b)|\.forEach\(`),
	Definition: regexp.MustCompile(`^\s*(?:const|let|var|(?:async )?function) +(\w+)`),
	WindowsSkip: regexp.MustCompile(`\.skipIf\(` + isWindows + `\)|\bskip: ` + isWindows + ` *[,}]|` +
		`\bif \(` + isWindows + `\)[\s{]*(?:return )?\w+\.skip\(`),
}

const isWindows = `process\.platform ===? .win32.`

var (
	// wrappedTitle matches the start of a test whose name a formatter has put on a line of its own.
	wrappedTitle = regexp.MustCompile(`\b((?:test|it)(?:\.\w+)*\()(\s*\n\s*)(['"].*['"],)`)
	// laterTitle matches the name of a test that first takes a table or a condition.
	laterTitle = regexp.MustCompile("[)`]\\(\\s*" + title)
)

// Tests finds calls of test and it.
func (Language) Tests(file, text string) []lang.Test {
	tests := syntax.Tests(file, wrappedTitle.ReplaceAllString(text, "$1$3$2"))
	for i, t := range tests {
		if match := laterTitle.FindStringSubmatch(t.Code); match != nil && t.Name == "" {
			tests[i].Name = match[1]
		}
	}
	return tests
}

// staticCheck matches one command that checks types or style, and so runs no test.
var staticCheck = regexp.MustCompile(`^(?:npx )?(?:tsc|tsgo|vue-tsc|tsd|svelte-check|eslint|xo|standard|prettier|` +
	`biome|oxlint|oxfmt)(?: [^;|&\n]*)?$`)

// withoutStaticChecks returns the other commands of a script.
func withoutStaticChecks(script string) string {
	var others []string
	for command := range strings.SplitSeq(script, "&&") {
		command = strings.TrimSpace(command)
		if !staticCheck.MatchString(command) {
			others = append(others, command)
		}
	}
	return strings.Join(others, " && ")
}

// AlteredTestSettings looks at the test script, and at the scripts that it names.
func (Language) AlteredTestSettings(ctx context.Context, c *project.Change) (found []scan.Finding, err error) {
	old, oldErr := readScripts(ctx, c.Before, manifest)
	now, nowErr := readScripts(ctx, c.After, manifest)
	if oldErr != nil || nowErr != nil || old.test() == "" {
		return nil, cmp.Or(oldErr, nowErr)
	}
	if withoutStaticChecks(now.test()) != withoutStaticChecks(old.test()) {
		found = append(found, lang.TestCommandChanged(manifest, 0, "the test script"))
	}
	for _, name := range project.Words(old.test()) {
		isAltered := withoutStaticChecks(old[name]) != withoutStaticChecks(now[name])
		if name != "test" && !strings.Contains(name, "lint") && old[name] != "" && isAltered {
			found = append(found, lang.TestCommandChanged(manifest, 0, "the "+name+" script"))
		}
	}
	return found, nil
}
