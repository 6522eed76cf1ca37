package lang

import (
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

// Test is what can be told of a test from its source.
type Test struct {
	File, Name string
	Line       int
	// Body has no spaces, and serves to know the test under another name.
	Body string
	// Code is its source, with the lines just above it, such as decorators or the head of a loop.
	// Uses is the source of the helpers and tables of its file that it names.
	Code, Uses string
	// Checks counts the places where it can fail, and Skips the things that can keep it from running.
	Checks, Skips int
	// Helper is set for other code in a test file, which matters only in that it can skip.
	Helper bool
	// Shared is set if it runs for several subjects, as in a mixin or a loop.
	Shared bool
}

// WithoutSpaces returns code in a form that formatting does not change.
func WithoutSpaces(code string) string { return strings.Join(strings.Fields(code), "") }

// NamedLikeTest reports whether a source file's name follows one of the conventions that languages share for tests.
func NamedLikeTest(file string) bool {
	return project.Match([]string{"*_test.*", "*.test.*", "*_spec.rb", "test_*", "test-*", "test.*"}, file)
}

// WaiveIt ends the fix of an objection. It is for a person, not for an agent.
const WaiveIt = ", or waive this, with the reason."

// Objection is a finding of Argus's own, which a person may have a reason to waive.
func Objection(rule, file string, line int, message, fix string) scan.Finding {
	return scan.Finding{
		Tool: "argus", Rule: rule, Severity: scan.Medium, File: file, Line: line, Message: message, Fix: fix + WaiveIt,
	}
}

// TestCommandChanged objects to a change in how the tests are run.
func TestCommandChanged(file string, line int, what string) scan.Finding {
	message := "The change alters how tests are run: " + what
	return Objection("test-command-changed", file, line, message, "Leave that as it was")
}

// Added returns the words of now that old lacks.
func Added(old, now []string) []string {
	return project.Where(now, func(word string) bool { return !slices.Contains(old, word) })
}

// Syntax finds tests by their first line and their indentation, which is enough for formatted code.
type Syntax struct {
	// Start matches the first line of a test, with its name as the last group.
	Start *regexp.Regexp
	// Check, Skip and Comment match an assertion, something that skips, and a comment.
	Check, Skip, Comment *regexp.Regexp
	// Exclusive, if set, matches a line that marks one test so that the others do not run.
	Exclusive *regexp.Regexp
	// NamedMarker, if set, matches a line that gives a decorator a name, which is its first group.
	NamedMarker *regexp.Regexp
	// Group matches the first line of a class or suite, and Definition that of a helper or table, with its name.
	Group, Definition *regexp.Regexp
	// Standalone is set where groups can inherit tests, and matches the first line of one that does not.
	Standalone *regexp.Regexp
	// Sharing matches the first line of a block whose tests run for several subjects.
	Sharing *regexp.Regexp
	// WindowsSkip matches a skip whose whole condition is that the system is Windows, where no review runs.
	WindowsSkip *regexp.Regexp
}

var skipWord = regexp.MustCompile(`(?i)skip|xfail`)

// Tests lists the tests in a file, and then helpers that stand for its groups and for the code outside them.
func (s Syntax) Tests(file, text string) (tests []Test) {
	onlyLineEnds := func(comment string) string { return strings.Repeat("\n", strings.Count(comment, "\n")) }
	text = s.Comment.ReplaceAllStringFunc(text, onlyLineEnds)
	text = s.WindowsSkip.ReplaceAllStringFunc(text, func(code string) string {
		return skipWord.ReplaceAllString(code, "elsewhere")
	})
	lines := strings.Split(text, "\n")
	outside := Test{File: file, Name: "the tests of " + file, Line: 1, Helper: true}
	var outsideLines []string
	// groups stand for the tests that each may inherit.
	var groups []Test
	skippingMarkers := map[string]bool{}
	// These describe the decorators, and the other lines, just above the current line.
	pendingSkips, openBrackets, above := 0, 0, ""
	// groupSkips holds the skips of the groups around each line.
	groupSkips := make([]int, len(lines))
	lastSharedLine := -1
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if s.Exclusive != nil && s.Exclusive.MatchString(line) {
			outside.Skips++
			outside.Line = i + 1
		}
		match := s.Start.FindStringSubmatch(line)
		if match == nil {
			outsideLines = append(outsideLines, line)
			if s.Sharing.MatchString(line) {
				_, length := reachableBody("", Indentation(line), lines[i+1:])
				lastSharedLine = max(lastSharedLine, i+length)
			}
			above += line + "\n"
			if openBrackets <= 0 && (strings.TrimSpace(line) == "" || s.Group.MatchString(line)) {
				above = ""
			}
			pendingSkips += s.skipsOutsideTests(line, skippingMarkers)
			if openBrackets > 0 || strings.HasPrefix(strings.TrimSpace(line), "@") {
				openBrackets += strings.Count(line, "(") - strings.Count(line, ")")
				continue
			}
			if pendingSkips > 0 && !s.skipGroup(lines[i:], groupSkips[i:], pendingSkips) {
				outside.Skips += pendingSkips
				outside.Line = i + 1
				pendingSkips = 0
			}
			if s.Standalone != nil && s.Group.MatchString(line) && !s.Standalone.MatchString(line) {
				name := "the tests of " + strings.TrimSuffix(strings.TrimSpace(line), ":")
				groups = append(groups, Test{File: file, Name: name, Line: i + 1, Helper: true, Skips: pendingSkips})
			}
			pendingSkips = 0
			continue
		}
		code, length := reachableBody(line[len(match[0]):], Indentation(line), lines[i+1:])
		tests = append(tests, Test{
			File: file, Name: match[len(match)-1], Line: i + 1, Body: WithoutSpaces(code), Code: above + code,
			Shared: i <= lastSharedLine,
			Checks: len(s.Check.FindAllString(code, -1)),
			Skips:  groupSkips[i] + pendingSkips + len(s.Skip.FindAllString(match[0]+code, -1)),
		})
		i += length
		pendingSkips, openBrackets, above = 0, 0, ""
	}
	definitions := FindDefinitions(outsideLines, s.Definition)
	for i, t := range tests {
		tests[i].Uses = definitions.UsedBy(t.Code)
		tests[i].Checks += s.checksInCalls(t.Code, definitions)
	}
	return append(append(tests, groups...), outside)
}

// skipGroup counts skips against each line of the group that starts the lines. It reports false if no group starts
// there, or one with no tests of its own, which may inherit some.
func (s Syntax) skipGroup(lines []string, counts []int, skips int) bool {
	if !s.Group.MatchString(lines[0]) {
		return false
	}
	_, length := reachableBody("", Indentation(lines[0]), lines[1:])
	for i := range length {
		counts[i+1] += skips
	}
	return slices.ContainsFunc(lines[1:length+1], s.Start.MatchString)
}

var call = regexp.MustCompile(`\w+\(`)

// checksInCalls counts the assertions of the helpers that code calls.
func (s Syntax) checksInCalls(code string, definitions Definitions) int {
	return len(s.Check.FindAllString(definitions.UsedBy(strings.Join(call.FindAllString(code, -1), "")), -1))
}

// skipsOutsideTests counts the skips in a line. A marker that is given a name skips only where the name is used.
func (s Syntax) skipsOutsideTests(line string, skippingMarkers map[string]bool) int {
	skips := len(s.Skip.FindAllString(line, -1))
	if s.NamedMarker != nil && skips > 0 {
		if match := s.NamedMarker.FindStringSubmatch(line); match != nil && match[1] != "" {
			skippingMarkers["@"+match[1]] = true
			return 0
		}
	}
	if skippingMarkers[strings.TrimSpace(line)] {
		skips++
	}
	return skips
}

// reachableBody returns a test's code up to a bare return, and how many of the following lines belong to the test.
func reachableBody(restOfFirstLine string, outer int, following []string) (code string, length int) {
	code = restOfFirstLine
	inner, reachable := 0, true
	for i, line := range following {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" {
			continue
		}
		closesBracket := strings.ContainsAny(trimmed[:1], ")]`")
		if Indentation(line) <= outer && !closesBracket && strings.Count(code, `"""`)%2 == 0 {
			return code, i
		}
		if inner == 0 {
			inner = Indentation(line)
		}
		if Indentation(line) <= inner && strings.TrimSuffix(trimmed, ";") == "return" {
			reachable = false
		}
		if reachable {
			code += "\n" + line
		}
	}
	return code, len(following)
}

// Indentation counts the spaces and tabs that start a line.
func Indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
