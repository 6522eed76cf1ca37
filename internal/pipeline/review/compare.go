package review

import (
	"context"
	"slices"
	"strings"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/toolchain"
)

// compare scans files of the change, and returns the findings that the base does not account for.
func (s *session) compare(ctx context.Context, p pass, files []string) (scan.Result, error) {
	c := s.change
	dir, err := p.checkout("head", c.After)
	if err != nil {
		return scan.Result{}, err
	}
	result := p.scanner(ctx, s.kit, dir, files)
	result.Findings, err = s.withoutUntouchedAdvice(ctx, result.Findings)
	if err != nil || len(result.Findings) == 0 {
		return result, err
	}
	related := c.Replaced()
	for _, f := range result.Findings {
		related = append(append(related, f.File), strings.Split(f.Via, "\n")...)
	}
	known, err := s.findingsIn(ctx, p, "base", c.Before, related)
	if err != nil {
		return result, err
	}
	result.Findings, err = s.newFindings(ctx, result.Findings, known, func(files []string) ([]scan.Finding, error) {
		return s.findingsIn(ctx, p, "tip", c.Tip, slices.Concat(files, related))
	})
	sources := scan.NewSources(dir)
	for i, f := range result.Findings {
		if s.isHarmlessHash(ctx, sources, f) || isUsersChoice(sources, f) {
			f.Severity = scan.Low
			result.Findings[i] = f
		}
		if f.Severity == scan.Low && slices.Contains(c.Policy.Molly.Block, f.Rule) {
			result.Findings[i].Severity = scan.Medium
		}
	}
	return result, err
}

// withoutUntouchedAdvice drops the advice on lines that the change does not write.
// Most packages have some, and it is not worth a scan of the base.
func (s *session) withoutUntouchedAdvice(ctx context.Context, all []scan.Finding) (kept []scan.Finding, _ error) {
	for _, f := range all {
		matters := f.Blocks() || slices.Contains(s.change.Policy.Molly.Block, f.Rule) || f.Line == 0
		if !matters {
			var err error
			matters, err = s.change.Writes(ctx, f.File, f.Line, f.Line+strings.Count(f.Code, "\n"))
			if err != nil {
				return nil, err
			}
		}
		if matters {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

// newFindings returns those of the change's findings that it brings to the base.
//
// A finding that the merge base has is old, unless the change rewrites its line and the base has removed it since:
// a merge would then bring it back. To tell, atTip is asked for the findings in some files of the base's tip.
func (s *session) newFindings(
	ctx context.Context, head, mergeBase []scan.Finding, atTip func(files []string) ([]scan.Finding, error),
) ([]scan.Finding, error) {
	c := s.change
	fresh := scan.New(head, mergeBase)
	//drill:base-tip always
	if c.Base.MergeBase == c.Base.Commit {
		return fresh, nil
	}
	var moved, untouched []scan.Finding
	for _, f := range head {
		if slices.Contains(fresh, f) {
			continue
		}
		written, err := c.Writes(ctx, f.File, f.Line, f.Line+strings.Count(f.Code, "\n"))
		if err != nil {
			return nil, err
		}
		if written {
			moved = append(moved, f)
		} else {
			untouched = append(untouched, f)
		}
	}
	if len(moved) == 0 {
		return fresh, nil
	}
	// The base may have moved a flaw too, to any file that it has changed.
	tip, err := atTip(slices.Concat(c.Replaced(), c.Before.Differences(c.Tip)))
	return append(fresh, scan.New(moved, scan.New(tip, untouched))...), err
}

// findingsIn scans those of the files that a tree of the base has. What cannot be scanned accounts for nothing.
func (s *session) findingsIn(
	ctx context.Context, p pass, side string, tree git.Tree, files []string,
) ([]scan.Finding, error) {
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	files = project.Where(files, func(name string) bool { return tree.Has(name) && p.covers(name) })
	if len(files) == 0 {
		return nil, nil
	}
	dir, err := p.checkout(side, tree)
	if err != nil {
		return nil, err
	}
	kit := toolchain.New(ctx, tree, tree, s.Cache, s.change.Policy.Limits())
	found := p.scanner(ctx, kit, dir, files).Findings
	return slices.DeleteFunc(found, func(f scan.Finding) bool { return !slices.Contains(files, f.File) }), nil
}
