package languages

import (
	"path"
	"slices"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
)

// Of returns the language of a source file, or nil if it is in none of All.
// The start of its text is needed only to know a script without an extension.
func Of(file, start string) lang.Language {
	for _, language := range All {
		if language.Facts().HasExtension(file) {
			return language
		}
	}
	first, _, _ := strings.Cut(start, "\n")
	if !strings.HasPrefix(first, "#!") || project.KindByExtension(file) != "" {
		return nil
	}
	for _, language := range All {
		if interpreter := language.Facts().Interpreter; interpreter != "" && strings.Contains(first, interpreter) {
			return language
		}
	}
	return nil
}

// Name names the language of any source file, also one that is not in All. For other files it is "".
func Name(file, start string) string {
	if language := Of(file, start); language != nil {
		return language.Facts().Name
	}
	return project.Kind(file, start)
}

// NeedsTests reports whether a file is of a kind that tests are expected for.
func NeedsTests(file string) bool {
	name := Name(file, "")
	return name != "" && !slices.Contains(project.UntestedKinds, name)
}

// MayHoldTests reports whether a test runner could look into a file.
func MayHoldTests(file string) bool {
	language := Of(file, "")
	return language != nil && language.MayHoldTests(file)
}

// IsOnlyForTests reports whether a file is a test, or data for one.
func IsOnlyForTests(file string) bool {
	if project.Under(file, "test", "tests", "testdata", "__tests__", "__snapshots__", "__mocks__") {
		return true
	}
	if language := Of(file, ""); language != nil {
		return language.IsOnlyForTests(file)
	}
	return project.Kind(file, "") != "" && lang.NamedLikeTest(file)
}

// IsManifest reports whether a file is one without which a language's tests cannot run.
func IsManifest(file string) bool {
	return slices.ContainsFunc(All, func(l lang.Language) bool { return l.Facts().Manifest == path.Base(file) })
}

// NeedsToolchain reports whether a new file calls for a language's toolchain, in a tree that did not before.
func NeedsToolchain(language lang.Language, file string) bool {
	facts := language.Facts()
	if facts.Manifest != "" {
		return path.Base(file) == facts.Manifest
	}
	return facts.HasExtension(file)
}

// Declared lists the packages that a manifest asks for. A generated lock file, with those that they need, has none.
func Declared(file, text string) []lang.Package {
	language := lockedBy(file)
	if language == nil || IsGeneratedLock(file) {
		return nil
	}
	packages, _ := language.ListPackages(file, text) // a manifest that cannot be read declares nothing
	return packages
}
