package lang

import (
	"regexp"
	"slices"
	"strings"
)

// failureHeadings match the line with which a test runner starts the account of one failed test. The groups name it.
// They belong to no one language, since a policy's command may run any.
var failureHeadings = []*regexp.Regexp{
	regexp.MustCompile(`(?m)^_+ (\S*[^_\s].*?) _+$`),                              // pytest
	regexp.MustCompile(`(?m)^={70}\n(?:FAIL|ERROR): (.+)$`),                       // unittest
	regexp.MustCompile(`(?m)^test at .*\n✖ (.+?)(?: \([\d.]+ms\))?$`),             // node --test
	regexp.MustCompile(`(?m)^ *not ok \d+ (?:- )?(.+)$`),                          // TAP
	regexp.MustCompile(`(?m)^  ● ((?:[^C\n]|C[^o]|Co[^n]|Con[^s]).*|Cons.+ .*)$`), // Jest, but not its "Console"
	regexp.MustCompile(`(?m)^ FAIL  (.+)$`),                                       // Vitest
	regexp.MustCompile(`(?m)^  \d+\) (.+(?:\n {7,}.+)*):$`),                       // Mocha
	regexp.MustCompile(`(?m)^  ✘ \[fail\]: (.+)$`),                                // AVA
	regexp.MustCompile(`(?m)^---- (.+) stdout ----$`),                             // cargo
	regexp.MustCompile(`(?m)^ *--- FAIL: (\S+)`),                                  // go test
}

// endOfAccounts matches the start of what runners print after the last failed test.
var endOfAccounts = regexp.MustCompile(`(?m)^(?:=+ .* =+|-{70}\nRan .*|Test Suites: .*| Test Files .*|failures:)$`)

// failedTest is one test's part of a runner's output.
type failedTest struct{ name, account string }

// failedTests splits the output of a test runner by the tests that failed.
func failedTests(output string) (tests []failedTest) {
	// Jest prints each failure twice if it ran many files.
	output, _, _ = strings.Cut(output, "\nSummary of all failing tests\n")
	var headings [][]int
	for _, pattern := range failureHeadings {
		headings = append(headings, pattern.FindAllStringSubmatchIndex(output, -1)...)
	}
	slices.SortFunc(headings, func(a, b []int) int { return a[0] - b[0] })
	for i, heading := range headings {
		account := output[heading[0]:]
		if i+1 < len(headings) {
			account = output[heading[0]:headings[i+1][0]]
		}
		if end := endOfAccounts.FindStringIndex(account); end != nil {
			account = account[:end[0]]
		}
		name := strings.Join(strings.Fields(output[heading[2]:heading[3]]), " ")
		if strings.HasSuffix(strings.TrimSpace(account), "'test failed'") {
			account = printedBefore(output, name) + account
		}
		tests = append(tests, failedTest{name, account})
	}
	return tests
}

// printedBefore returns what a file printed that node --test could not run, such as the error of an import.
func printedBefore(output, file string) string {
	before, _, _ := strings.Cut(output, "\n✖ "+file)
	if end := max(strings.LastIndex(before, "\n✔ "), strings.LastIndex(before, "\n✖ ")); end >= 0 {
		_, before, _ = strings.Cut(before[end+1:], "\n")
	}
	return before + "\n"
}

// testFaults returns one fault for each test that failed. Unless the output accounts for as many as its summary
// counts, one fault stands for the whole command.
func (r *Runner) testFaults(c Command, output string, counted tally, err error) (faults []Fault) {
	tests := failedTests(output)
	if err != nil || counted.failed == 0 || len(tests) < counted.failed {
		return []Fault{r.Failure(c, RuleTestsFailed, output, err)}
	}
	for _, test := range tests {
		f := r.Failure(c, RuleTestsFailed, test.account, nil)
		if places := r.Places(test.account, "."); len(places) > 0 {
			f.File, f.Line = places[0].File, places[0].Line
		}
		f.Message = test.name + " failed"
		f.Signs = []string{test.name}
		f.IsTest = true
		faults = append(faults, f)
	}
	return faults
}
