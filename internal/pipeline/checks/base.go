package checks

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
)

// faultsInBase runs again, on the merge base, the steps that found faults in the change.
func faultsInBase(ctx context.Context, job Job, faults []lang.Fault) ([]lang.Fault, error) {
	steps := map[string]bool{}
	for _, f := range faults {
		if len(f.Signs) > 0 && f.NotSetUp == "" {
			steps[f.Step] = true
		}
	}
	if len(steps) == 0 {
		return nil, nil
	}
	// The change, undone, touches the same files, so the same checks are chosen.
	undone := *job.Change
	undone.Before, undone.After, undone.Files = job.Change.After, job.Change.Before, nil
	for _, f := range job.Change.Files {
		undone.Files = append(undone.Files, git.Change{From: f.Path, Path: f.From, Old: f.New, New: f.Old})
	}
	results, err := runSteps(ctx, Job{
		Change:  &undone,
		Kit:     job.Kit.For(undone.After),
		Scratch: job.Scratch + "/argus-base",
		Begin:   func(step string) func(string, bool) { return job.Begin(step + ", in the base") },
	}, true, func(step string) bool { return steps[step] })
	return results.Faults, err
}

// incidental matches what differs between two reports of one fault: positions, times, addresses and temporary names.
var incidental = regexp.MustCompile(`:\d+|^\s*\d+:\d+|\(\d+,\d+\)|\bline \d+|\b[\d.]+ ?m?s\b|0x[0-9a-f]+|/tmp/\S+|\s+`)

// signKey is what a sign keeps while the fault stays the same.
type signKey struct{ step, rule, file, text string }

// oldSigns counts the signs that the base shows, under the names that its files have after the change.
type oldSigns map[signKey]int

func countSigns(c *project.Change, base []lang.Fault) oldSigns {
	var renames []string
	for _, f := range c.Files {
		if f.From != "" && f.Path != "" && f.From != f.Path {
			renames = append(renames, f.From, f.Path)
		}
	}
	renamed := strings.NewReplacer(renames...)
	old := oldSigns{}
	for _, f := range base {
		f.File = renamed.Replace(f.File)
		for _, sign := range f.Signs {
			old[keyOf(f, renamed.Replace(sign))]++
		}
	}
	return old
}

func keyOf(f lang.Fault, sign string) signKey {
	return signKey{f.Step, f.Rule, f.File, incidental.ReplaceAllString(sign, "")}
}

// take returns the signs of a fault that the base does not show. Each old sign accounts for one, so that a fault
// can move within its file but not multiply.
func (old oldSigns) take(f lang.Fault) (fresh []string) {
	for _, sign := range f.Signs {
		key := keyOf(f, sign)
		old[key]--
		//drill:old-failure never
		if old[key] < 0 {
			fresh = append(fresh, sign)
		}
	}
	return fresh
}

// declares reports whether a manifest of the change lists a package, or the change names it in a lock file that did
// not name it before.
func declares(ctx context.Context, c *project.Change, name string) bool {
	normal := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }
	mentions := func(text string) bool { return strings.Contains(normal(text), normal(name)) }
	isNamed := func(p lang.Package) bool { return normal(p.Name) == normal(name) && p.Source != lang.Local }
	return slices.ContainsFunc(project.Where(c.After.Paths(), languages.IsLock), func(file string) bool {
		old, now, err := c.Versions(ctx, file)
		if err != nil || !mentions(now) {
			return false
		}
		return !mentions(old) || slices.ContainsFunc(languages.Declared(file, now), isNamed)
	})
}
