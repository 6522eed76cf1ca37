package lang

import (
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/scan"
)

// Fault is a finding of a check, with what it takes to tell whether the base has it too.
type Fault struct {
	scan.Finding
	// Step names the check that found it.
	Step string
	// Signs are the lines that show it, such as a linter's messages or the names of failed tests. The base has the
	// fault if it shows all of them. One without signs, such as a command that hangs, is always the change's.
	Signs []string
	// IsTest is set if it is one test that ran and failed.
	IsTest bool
	// Lacks is the program or package that the output says is absent, if it says so.
	Lacks string
	// SetUp tells the user how to install what the check needs.
	SetUp string
	// NotSetUp, if set, says why this machine could not run the check, whatever the change holds.
	NotSetUp string
	// Doubt, if set, keeps a new fault from being held against the change.
	Doubt Doubt
	// IsOffline is set if the output says that the network could not be reached.
	IsOffline bool
	// IsUnasked is set if the project does not call for the check. It then binds only a project whose base passes it.
	IsUnasked bool
}

// Doubt says why a fault may be this machine's, such as a linter in another version than the commit's, and what to do.
type Doubt struct{ Reason, Remedy string }

// offline matches how C, Go, Python and Node say that there is no network.
var offline = regexp.MustCompile(`(?i)network is unreachable|failure in name resolution|EAI_AGAIN|ENETUNREACH|` +
	`dial tcp: lookup `)

// noise matches lines that vary while the faults stay the same.
var noise = regexp.MustCompile(`(?i)` + strings.Join([]string{
	// totals
	`^\W*(?:found )?\d+ (?:problems?|errors?|warnings?|issues?|files?)\b`, `\bcode style issues\b`, `\bfixable\b`,
	`due to \d+ previous error`, `^\s*tests?:? .* \d+ passed`, `^\s*\d+ (?:tests? )?pass(?:ed|ing)\b`,
	// quoted source, stack frames and rules
	`^\W*\d*\s*[|│]`, `^\s+at \S`, `^\W*$`,
	// progress, what passed, and a compiler's warnings
	`^\s*(?:checked|finished|compiling|checking|start at|duration|time:|pass|ok|[✓✔])\s`, `(?:^|: )warning: `,
}, "|"))

// Signs returns the lines of output that show faults. Of a diff, those are the lines that it changes.
func Signs(output string) []string {
	isDiff := hunkHeader.MatchString(output)
	return slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool {
		if isDiff {
			isHeader := strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")
			return isHeader || !strings.HasPrefix(line, "+") && !strings.HasPrefix(line, "-")
		}
		return noise.MatchString(line)
	})
}

// absence matches how shells, Node, Python and Cargo say that a program or a package is not installed.
// A name that starts with a dot or a slash is the project's own file.
var absence = regexp.MustCompile(`(?m)^(?:/bin/)?(?:ba)?sh: (?:(?:line )?\d+: )?(\w[\w.-]*): (?:command )?not found|` +
	`Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)|No module named '?(\w+)|` +
	`Missing package: ((?:@[\w.-]+/)?[\w.-]+)@|` + // Yarn's Plug'n'Play
	`Couldn't find the (node_modules) state file|No package metadata was found for ([\w.-]+)|` +
	"failed to select a version for the requirement `([\\w-]+)|" +
	"(?:no matching package named|searched package name:|failed to download|" +
	"failed to load source for dependency) `([\\w-]+)")

// lacks returns the program or package that output says is absent, unless the project has a file of that name.
func (r *Runner) lacks(output string) string {
	match := absence.FindStringSubmatch(output)
	if match == nil {
		return ""
	}
	name := strings.Join(match[1:], "")
	for _, own := range []string{name, name + ".py", "src/" + name, "src/" + name + ".py"} {
		if r.Kit.IsCommitted(own) {
			return ""
		}
	}
	return name
}
