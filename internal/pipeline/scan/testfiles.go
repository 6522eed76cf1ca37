package scan

import (
	"path"
	"regexp"
	"strings"

	"wintermute/internal/pipeline/project"
)

// testWord matches the words that may stand beside "test" or "e2e" in the name of a folder of tests.
const testWord = `(tests?|e2e|unit|integration|functional|acceptance|regression|smoke|browser|utils?|helpers?|` +
	`support|kit|data|files|fixtures|cases|suites?|runner|harness|setup|env|environments?)`

var (
	// testFolder matches a name that is about nothing but testing, such as "e2e-tests" or "testutil".
	// One such as "lab_tests" or "test-connection" is about what the program does.
	testFolder = regexp.MustCompile(`(^|/)((` + testWord + `[_-]?)*(tests?|e2e)([_-]?` + testWord + `)*|` +
		`testing|mocks|__(tests?|mocks|fixtures|snapshots|stories)__)/`)
	// routeFolders matches the folders that Next.js turns into a URL, whatever their names.
	routeFolders = regexp.MustCompile(`(^|/)(app|pages)/api(/[^_/][^/]*)*/`)
	// scriptTests are the patterns for tests in JavaScript and TypeScript.
	scriptTests = []string{
		"*.test.*", "*.spec.*", "*.e2e.*", "*.e2e-spec.*", "*.cy.*", "*.stories.*", "*.fixture.*", "*.fixtures.*",
	}
	// otherTests matches the names of tests and their data where no one convention holds.
	otherTests = regexp.MustCompile(`^test_|(_test|[.-](test|spec)|[fF]ixtures?)\.`)
)

// IsTestFile reports whether a file's name or place, by the conventions of its language, shows it to be a test or a
// test's data. A test loses most vetoes, so a name that shipped code may have too does not count.
func IsTestFile(file string) bool {
	// A workflow that runs tests has the repository's secrets like any other.
	if before, _, found := strings.Cut("/"+file, "/.github/"); found {
		return testFolder.MatchString(before + "/")
	}
	switch path.Ext(file) {
	case ".go":
		return testFolder.MatchString(file) || strings.HasSuffix(file, "_test.go")
	case ".py":
		names := []string{"test_*.py", "*_test.py", "test.py", "tests.py", "conftest.py"}
		return testFolder.MatchString(file) || project.Match(names, file)
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte":
		file = routeFolders.ReplaceAllString(file, "/")
		return testFolder.MatchString(file) || project.Under(file, "spec", "cypress") ||
			project.Match(scriptTests, file)
	}
	return testFolder.MatchString(file) || project.Under(file, "spec", "cypress", "fixtures") ||
		otherTests.MatchString(path.Base(file))
}
