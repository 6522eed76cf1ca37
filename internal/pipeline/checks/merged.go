package checks

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/lang"
)

var (
	// commentary matches docstrings, the text with which a Go test reports a failure or names a subtest, and the
	// start of a library of assertions.
	commentary = regexp.MustCompile(`(?ms:^\s*""".*?""")|\.New\(t\)|` +
		`(?:\bt\.(?:Error|Fatal|Log|Run)f?|\.Commentf)\("(?:\\.|[^"\\\n])*"`)
	// codeWord matches a string, a comment, or a name or number with the bracket that may follow it.
	codeWord = regexp.MustCompile(lang.Quoted + `|` + lang.Backquoted + `|` + lang.Comment + `|\d[\w.]*|\w+\(?`)
	// testingCall matches the functions that belong to a test's frame, and not to what it tests.
	testingCall = regexp.MustCompile(`^(?:[aA]ssert\w*|expect|to[A-Z]\w*|\w*[eE]qual\w*|is|ok|len|func|function|if|` +
		`(?:Error|Fatal|Log)f?|Run|Parallel|Helper|NoError)\($`)
)

// substance counts the strings and numbers in code, and apart from them its names. A call's name ends in a bracket.
func substance(code string) (values, names tokens) {
	values, names = tokens{}, tokens{}
	for _, word := range codeWord.FindAllString(commentary.ReplaceAllString(code, ""), -1) {
		switch first := word[:1]; {
		case strings.ContainsAny(first, "/# \t"): // a comment
		case strings.ContainsAny(first, "\"'`"):
			values[strings.Trim(word, first)]++
		case strings.ContainsAny(first, "0123456789"):
			values[word]++
		default:
			names[word]++
		}
	}
	return values, names
}

// reworked is the substance of the tests that a change adds or edits, and that run and check something.
type reworked struct {
	values, names tokens
	// oldValues and oldNames are what those tests held before.
	oldValues, oldNames tokens
	// shared are those of them that have come to run for several subjects.
	shared []lang.Test
}

// reworkedIn takes the tests after a change, and the earlier form of each that has one.
func reworkedIn(after []lang.Test, earlier map[int]lang.Test) (r reworked) {
	var now, before strings.Builder
	for i, t := range after {
		old := earlier[i]
		if t.Helper || t.Checks == 0 || t.Skips > 0 {
			continue
		}
		if t.Shared && !old.Shared {
			r.shared = append(r.shared, t)
		}
		if t.Code+t.Uses != old.Code+old.Uses {
			now.WriteString(t.Code + t.Uses + "\n")
			before.WriteString(old.Code + old.Uses + "\n")
		}
	}
	r.values, r.names = substance(now.String())
	r.oldValues, r.oldNames = substance(before.String())
	return r
}

// share reports whether a test is one of several copies that have become one shared test, which has all its values.
func (r reworked) share(old lang.Test) bool {
	body := tokensOf(old.Body)
	values, _ := substance(old.Code)
	return slices.ContainsFunc(r.shared, func(now lang.Test) bool {
		if body.likeness(tokensOf(now.Body)) < likenessInPlace {
			return false
		}
		kept, _ := substance(now.Code + now.Uses)
		return values.within(kept)
	})
}

// takeIn reports whether a test lives on in the reworked ones, as when it becomes a row of a table or is split up.
// They must hold each of its values and make each of its calls, and have gained by it.
func (r reworked) takeIn(old lang.Test) bool {
	values, names := substance(old.Code)
	calls := tokens{}
	for name := range names {
		if !strings.HasSuffix(name, "(") {
			continue
		}
		delete(names, name)
		if testingCall.MatchString(name) {
			continue
		}
		calls[name]++
		// A table may hold the function itself.
		if r.names[name]+r.names[strings.TrimSuffix(name, "(")] == 0 {
			return false
		}
	}
	if len(values) == 0 { // then only its names set it apart
		return len(calls) > 0 && names.within(r.names) && calls.gained(r.oldNames, r.names)
	}
	return values.within(r.values) && values.gained(r.oldValues, r.values)
}

// extends reports whether a test is an old one with more cases: it has more checks, each of the old one's calls, and
// most of its values.
func extends(now, old lang.Test) bool {
	oldValues, oldNames := substance(old.Code)
	values, names := substance(now.Code)
	maps.DeleteFunc(oldNames, func(name string, _ int) bool { return !strings.HasSuffix(name, "(") })
	all := len(oldValues)
	maps.DeleteFunc(oldValues, func(value string, _ int) bool { return values[value] == 0 })
	return now.Checks > old.Checks && oldNames.within(names) && 2*len(oldValues) > all
}

// within reports whether other has each of the tokens.
func (t tokens) within(other tokens) bool {
	for word := range t {
		if other[word] == 0 {
			return false
		}
	}
	return true
}

// gained reports whether one of the tokens is new, or most of them occur more often than before.
func (t tokens) gained(before, now tokens) bool {
	more := 0
	for word := range t {
		if before[word] == 0 {
			return true
		}
		if now[word] > before[word] {
			more++
		}
	}
	return 2*more > len(t)
}
