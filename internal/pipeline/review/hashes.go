package review

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

var (
	weakHash = regexp.MustCompile(`\b(md5|sha1)\.(New|Sum)\b|\bhashlib\.(md5|sha1)\b`)
	// guardsSecret matches the uses of a hash that someone gains by forging or reversing.
	guardsSecret = regexp.MustCompile(`(?i:passw|pwd|secret|token|signature|(api|session)_?key|session_?id|` +
		`(reset|recovery|verification|confirm|confirmation|activation|invite|auth|access)_?(code|key|link))|` +
		`((\b|_)sign|Sign|(\b|_)SIGN)(ed|er|ing)?([^a-z]|$)|(\b|_)otp|OTP`)
	// namesContent matches those that nobody does.
	namesContent = regexp.MustCompile(`(?i)cache|etag|avatar|file_?name|colou?r`)
	// functionStart matches the first line of a function in Go or Python.
	functionStart = regexp.MustCompile(`^\s*(async +)?def\b|\bfunc\b`)
	docstring     = regexp.MustCompile(`(?ms)^\s*""".*?"""`)
)

// isHarmlessHash reports whether a finding is a weak hash that only names something, or one more use of a hash that
// the base's program has, as when a protocol prescribes it. A use for passwords or signatures is a flaw of its own.
//
// The nearest sign of its purpose decides: first the line and the headers above it, then the rest of its function.
func (s *session) isHarmlessHash(ctx context.Context, sources *scan.Sources, f scan.Finding) bool {
	hash := weakHash.FindString(f.Code)
	if !scan.Listed(f.Rule, "G401 S324") || hash == "" {
		return false
	}
	code := readBlocks(sources, f.File)
	around := code.around(f.Line - 1)
	near, function := lang.WithoutComments(f.Code), path.Base(f.File)
	for _, start := range around {
		near += "\n" + code.header(start)
	}
	if i := slices.IndexFunc(around, func(start int) bool { return functionStart.MatchString(code[start]) }); i >= 0 {
		function += "\n" + docstring.ReplaceAllString(code.block(around[i]), "")
	}
	switch {
	case guardsSecret.MatchString(near):
		return false
	case namesContent.MatchString(near):
		return true
	case guardsSecret.MatchString(function):
		return false
	}
	return namesContent.MatchString(path.Base(f.File)) || s.baseHasHash(ctx, hash, path.Ext(f.File))
}

// baseHasHash reports whether the base's own program, in files with an extension, uses the hash of a call.
func (s *session) baseHasHash(ctx context.Context, call, extension string) bool {
	hash := strings.TrimSuffix(strings.TrimSuffix(call, "New"), "Sum")
	// git fails if it finds none.
	users, _ := s.change.Repo.Line(ctx, "grep", "-l", "-F", "-e", hash, s.change.Base.Commit, "--")
	for user := range strings.Lines(users) {
		_, file, _ := strings.Cut(strings.TrimSpace(user), ":")
		if path.Ext(file) == extension && !scan.IsTestFile(file) && !project.IsForeign(file) {
			return true
		}
	}
	return false
}
