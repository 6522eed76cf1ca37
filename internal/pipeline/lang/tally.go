package lang

import (
	"regexp"
	"slices"
	"strconv"
)

type tally struct {
	passed, failed int
	// known is set if the output is that of a runner listed below.
	known bool
}

// summaries match what test runners print. They belong to no one language, since a policy's command may run any.
// A group is a count; without one, a match counts once. It is multiplied by passed and by failed.
var summaries = []struct {
	pattern        *regexp.Regexp
	passed, failed int
}{
	// pytest, cargo, Jest and Vitest
	{regexp.MustCompile(`(?m)^(?:=+ |test result: .*?|\s*Tests:? .*?)?(?:\d+ \w+, )*(\d+) passed\b`), 1, 0},
	{regexp.MustCompile(`(?m)^(?:=+ |Tests: +)?(\d+) failed\b.*(?: in [\d.]+s|total)`), 0, 1},
	{regexp.MustCompile(`(?m)^(?:=+ )?(?:\d+ \w+, )*(\d+) errors? in [\d.]+s`), 0, 1},
	{regexp.MustCompile(`(?m)^(?: +Tests +|test result: FAILED.*; )(\d+) failed\b`), 0, 1},
	{regexp.MustCompile(`(?m)^(?:=+ )?(?:no tests ran|\d+ (?:skipped|deselected|tests? collected))` +
		`.* in [\d.]+s`), 0, 0},
	{regexp.MustCompile(`(?m)^Ran (\d+) tests? in `), 1, 0}, // unittest
	{regexp.MustCompile(`(?m)^FAILED \((?:failures|errors)=(\d+)`), -1, 1},
	{regexp.MustCompile(`(?m)^FAILED \(failures=\d+, errors=(\d+)`), -1, 1},
	{regexp.MustCompile(`(?m)^OK \(skipped=(\d+)`), -1, 0},
	{regexp.MustCompile(`(?m)^(?:#|ℹ) pass +(\d+)$`), 1, 0}, // node --test, TAP
	{regexp.MustCompile(`(?m)^(?:#|ℹ) fail +(\d+)$`), 0, 1},
	{regexp.MustCompile(`(?m)^ +(\d+) passing\b`), 1, 0}, // mocha
	{regexp.MustCompile(`(?m)^ +(\d+) failing$`), 0, 1},
	{regexp.MustCompile(`(?m)^  (\d+) tests? passed$`), 1, 0}, // AVA
	{regexp.MustCompile(`(?m)^  (\d+) tests? failed$`), 0, 1},
	{regexp.MustCompile(`(?m)^ok  \t\S+\t\S+(?:\tcoverage.*s)?$`), 1, 0}, // go test, by the package
	{regexp.MustCompile(`(?m)^FAIL\t\S`), 0, 1},
	{regexp.MustCompile(`(?m)\[no test(?: files|s to run)\]$`), 0, 0},
}

func count(output string) (n tally) {
	for _, summary := range summaries {
		matches := summary.pattern.FindAllStringSubmatch(output, -1)
		for i, match := range slices.Backward(matches) {
			times := 1
			if len(match) > 1 {
				times, _ = strconv.Atoi(match[1]) // digits
			}
			n.known = true
			n.passed += times * summary.passed
			if i == len(matches)-1 { // an earlier one may be the output of a test of a runner
				n.failed += times * summary.failed
			}
		}
	}
	return n
}
