package python

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
)

// ruffCall matches a command that lints, with its arguments, or a hook that does.
var ruffCall = regexp.MustCompile(`\bruff check\b(.*)|id: ruff|ruff-action`)

// lintedPaths returns the files and folders to which a project confines ruff, or nil if it does not.
func lintedPaths(ctx context.Context, tree git.Tree) (paths []string, err error) {
	texts, err := lang.Tasks(ctx, tree)
	sources := project.Where(tree.Paths(), facts.HasExtension)
	for _, text := range texts {
		for _, call := range ruffCall.FindAllStringSubmatch(text, -1) {
			named := project.Where(project.Words(call[1]), func(word string) bool {
				return slices.ContainsFunc(sources, func(name string) bool { return lies(name, word) })
			})
			if len(named) == 0 || strings.ContainsAny(call[1], "${\\*") {
				return nil, err // all files, or a list that only the shell knows
			}
			paths = append(paths, named...)
		}
	}
	return paths, err
}

// excludedFromHooks returns the pattern that pre-commit's settings have as their exclude, or nil.
func excludedFromHooks(settings string) *regexp.Regexp {
	var parsed struct{ Exclude string }
	if yaml.Unmarshal([]byte(settings), &parsed) != nil || parsed.Exclude == "" {
		return nil
	}
	if verbose, ok := strings.CutPrefix(parsed.Exclude, "(?x)"); ok { // Python's flag for a pattern with spaces
		parsed.Exclude = lang.WithoutSpaces(verbose)
	}
	pattern, _ := regexp.Compile(parsed.Exclude) // one that only Python can read excludes nothing
	return pattern
}

// lies reports whether a file is at a path, or below it.
func lies(file, at string) bool { return strings.HasPrefix(file+"/", path.Clean(at)+"/") }

// stableRules are the rules that ruff has had on by default in all its versions.
const stableRules = "E4,E7,E9,F"

var ruleCode = regexp.MustCompile(`^[A-Z]+\d*$`)

// stableSelection returns options that put stableRules in the place of ruff's default, which grows with its
// versions. It returns "" for settings that choose their own rules.
func stableSelection(settings string) string {
	parsed, err := parsePyproject(settings)
	setting := func(key string) []string {
		return textsAt(parsed.root, key, "lint."+key, "tool.ruff."+key, "tool.ruff.lint."+key)
	}
	if err != nil || len(setting("select"))+len(setting("extend")) > 0 {
		return ""
	}
	// A selection on the command line also resets what the settings add and ignore.
	options := "--select " + stableRules
	for _, code := range project.Where(setting("extend-select"), ruleCode.MatchString) {
		options += "," + code
	}
	options += " --ignore RUF100" // it would object to each noqa for a rule that is left out here
	for _, code := range project.Where(append(setting("ignore"), setting("extend-ignore")...), ruleCode.MatchString) {
		options += " --ignore " + code
	}
	return options
}
