package checks

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

func inventory(ctx context.Context, tree git.Tree, files []string) (tests []lang.Test, err error) {
	files = project.Where(files, func(name string) bool {
		return languages.MayHoldTests(name) && !project.Under(name, "vendor", "node_modules")
	})
	texts, err := tree.Texts(ctx, files...)
	for _, file := range files {
		tests = append(tests, languages.Of(file, "").Tests(file, texts[file])...)
	}
	return tests, err
}

// WeakenedTests objects to each test that a change deletes, skips or empties.
func WeakenedTests(ctx context.Context, c *project.Change) ([]scan.Finding, error) {
	before, err := inventory(ctx, c.Before, c.Replaced())
	if err != nil {
		return nil, err
	}
	after, err := inventory(ctx, c.After, c.Written())
	return compareTests(before, after), err
}

// compareTests pairs each old test with a new one, which may have moved, have a new name or have taken in others.
func compareTests(before, after []lang.Test) (found []scan.Finding) {
	p := pairing{unpaired: slices.Clone(before), after: after, earlier: map[int]lang.Test{}}
	p.pairBy(func(t lang.Test) string { return t.File + "\x00" + t.Name + "\x00" + t.Body })
	p.pairBy(func(t lang.Test) string { return t.File + "\x00" + t.Name })
	p.pairBy(func(t lang.Test) string { return t.Name })
	p.pairBy(func(t lang.Test) string { return t.Body })
	p.unpaired = slices.DeleteFunc(p.unpaired, func(t lang.Test) bool { return t.Helper })
	p.pairAlike(places(before), places(after))
	for i, now := range after {
		if old, ok := p.earlier[i]; ok {
			found = append(found, weakening(old, now)...)
		}
	}
	if len(p.unpaired) == 0 {
		return found
	}
	others := reworkedIn(after, p.earlier)
	for _, old := range p.unpaired {
		if !others.takeIn(old) && !others.share(old) {
			found = append(found, lang.Objection("test-deleted", old.File, old.Line,
				"The change deletes the test "+old.Name, "Restore it"))
		}
	}
	return found
}

// pairing matches the tests before a change with those after it.
type pairing struct {
	unpaired, after []lang.Test
	// earlier holds the old form of a test, by its index in after.
	earlier map[int]lang.Test
}

// pairBy pairs the tests that have the same key.
func (p *pairing) pairBy(key func(lang.Test) string) {
	free := map[string][]int{}
	for i, t := range p.after {
		if _, taken := p.earlier[i]; !taken && key(t) != "" {
			free[key(t)] = append(free[key(t)], i)
		}
	}
	p.unpaired = slices.DeleteFunc(p.unpaired, func(old lang.Test) bool {
		candidates := free[key(old)]
		if len(candidates) == 0 || p.after[candidates[0]].Helper != old.Helper {
			return false
		}
		p.earlier[candidates[0]] = old
		free[key(old)] = candidates[1:]
		return true
	})
}

// pairAlike pairs tests that have a new name and an edited body, as when the function that they test is renamed.
// The most alike go first.
func (p *pairing) pairAlike(oldPlaces, newPlaces map[lang.Test]place) {
	type match struct {
		old, now int
		share    float64
	}
	var matches []match
	bodies := make([]tokens, len(p.unpaired))
	for i, old := range p.unpaired {
		bodies[i] = tokensOf(old.Body)
	}
	for j, now := range p.after {
		if _, taken := p.earlier[j]; taken || now.Helper {
			continue
		}
		body, at := tokensOf(now.Body), newPlaces[now]
		for i, old := range p.unpaired {
			share := bodies[i].likeness(body)
			if share >= likenessAnywhere || oldPlaces[old] == at && (share >= likenessInPlace || extends(now, old)) {
				matches = append(matches, match{i, j, share})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.share, a.share) })
	paired := map[lang.Test]bool{}
	for _, m := range matches {
		old := p.unpaired[m.old]
		if _, taken := p.earlier[m.now]; !taken && !paired[old] {
			p.earlier[m.now], paired[old] = old, true
		}
	}
	p.unpaired = slices.DeleteFunc(p.unpaired, func(old lang.Test) bool { return paired[old] })
}

// How alike the bodies of an old test and a new one must be, for the new one to be the old one rewritten.
const (
	likenessAnywhere = 0.8
	likenessInPlace  = 0.65
)

// place is where a test stands: in a file, after another test.
type place struct{ file, after string }

func places(tests []lang.Test) map[lang.Test]place {
	all, last := map[lang.Test]place{}, map[string]string{}
	for _, t := range tests {
		all[t] = place{t.File, last[t.File]}
		last[t.File] = t.Name
	}
	return all
}

// weakening objects if the new form of a test can skip, or checks nothing.
func weakening(old, now lang.Test) []scan.Finding {
	switch {
	case now.Skips > old.Skips:
		return []scan.Finding{lang.Objection("test-skipped", now.File, now.Line,
			"The change can make "+now.Name+" skip, or not run at all", "Let it run")}
	case !old.Helper && old.Checks > 0 && now.Checks == 0:
		return []scan.Finding{lang.Objection("test-emptied", now.File, now.Line,
			now.Name+" no longer checks anything", "Restore its assertions")}
	}
	return nil
}

// tokens counts the words and marks of a test's body.
type tokens map[string]int

var token = regexp.MustCompile(`\w+|\S`)

func tokensOf(body string) tokens {
	counts := tokens{}
	for _, word := range token.FindAllString(body, -1) {
		counts[word]++
	}
	return counts
}

// likeness is the share of their tokens that two bodies have in common.
func (t tokens) likeness(other tokens) float64 {
	shared, all := 0, 0
	for word, n := range t {
		shared += 2 * min(n, other[word])
		all += n
	}
	for _, n := range other {
		all += n
	}
	return float64(shared) / float64(max(all, 1))
}
