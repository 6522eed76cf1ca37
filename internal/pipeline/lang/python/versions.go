package python

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/toolchain"
)

// styleEras match the part of a tool's version within which its makers keep its style and its stable rules.
var styleEras = map[string]*regexp.Regexp{
	"ruff":  regexp.MustCompile(`\d+\.\d+`),
	"black": regexp.MustCompile(`\d+`),
}

// timelessFault matches what every version of ruff reports: stableRules, and syntax errors.
// In preview mode it prints a rule's name in place of its code.
var timelessFault = regexp.MustCompile(`: (?:F\d{3}|E[479]\d\d|invalid-syntax|SyntaxError|` +
	`unused-import|unused-variable|undefined-name)\b`)

// hookVersion matches a pre-commit hook's repository and its version, which a comment gives if it is frozen.
var hookVersion = regexp.MustCompile(`repo: \S+/(ruff|black)\S*\s+rev: (?:.*frozen: )?['"]?v?(\d+\.[\d.]+)`)

// versionDoubt returns the Doubt of a command that runs ruff or black, which holds if the commit pins another version.
func versionDoubt(ctx context.Context, r *lang.Runner, tool string, program toolchain.Setup) func(string) lang.Doubt {
	compare := sync.OnceValue(func() lang.Doubt {
		pins := pinnedVersions(ctx, r.Change.After, tool)
		if len(pins) == 0 {
			return lang.Doubt{}
		}
		ask := lang.Command{Script: tool + " --version", Setups: []toolchain.Setup{program}}
		out, _ := r.Shell(ctx, ask) // without an answer the fault stands
		era := styleEras[tool].FindString(out.Text())
		isOfEra := func(pin string) bool { return styleEras[tool].FindString(pin) == era }
		if out.Exit != 0 || era == "" || slices.ContainsFunc(pins, isOfEra) {
			return lang.Doubt{}
		}
		return lang.Doubt{
			Reason: fmt.Sprintf("%s %s is installed, and the commit asks for %s", tool, era, pins[0]),
			Remedy: fmt.Sprintf("In the project's virtualenv, run: pip install %s==%s", tool, pins[0]),
		}
	})
	return func(output string) lang.Doubt {
		if timelessFault.MatchString(output) {
			return lang.Doubt{}
		}
		return compare()
	}
}

// pinnedVersions lists the exact versions of a tool that a tree names.
func pinnedVersions(ctx context.Context, tree git.Tree, tool string) (versions []string) {
	const hooks = ".pre-commit-config.yaml"
	files := slices.Concat(foreignLocks, []string{pyprojectFile}, requirementFiles)
	texts, _ := tree.Texts(ctx, append(slices.Clone(files), hooks)...) // what cannot be read pins nothing
	for _, match := range hookVersion.FindAllStringSubmatch(texts[hooks], -1) {
		if match[1] == tool {
			versions = append(versions, match[2])
		}
	}
	for _, file := range files {
		packages, _ := Language{}.ListPackages(file, texts[file])
		for _, p := range packages {
			if strings.EqualFold(p.Name, tool) && pythonVersion.MatchString(p.Version) {
				versions = append(versions, p.Version)
			}
		}
	}
	return versions
}
