package review

import (
	"context"
	"path"
	"regexp"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
)

// This file tells the findings that are only advice because of what the code is for, in any language.

var (
	weakHash     = regexp.MustCompile(`\b(md5|sha1)\.(New|Sum)\b|\bhashlib\.(md5|sha1)\b`)
	guardsSecret = regexp.MustCompile(`(?i)passw|pwd|secret|token|sign`)
	// namesContent matches the uses of a hash that nobody gains by forging.
	namesContent = regexp.MustCompile(`(?i)cache|etag|avatar|file_?name|colou?r|hexdigest\(\)\[`)
)

// isHarmlessHash reports whether a finding is a weak hash that only names something, or one more use of a hash that
// the base's program has, as when a protocol prescribes it. A use for passwords or signatures is a flaw of its own.
func (s *session) isHarmlessHash(ctx context.Context, f scan.Finding) bool {
	hash := weakHash.FindString(f.Code)
	if !scan.Listed(f.Rule, "G401 S324") || hash == "" || guardsSecret.MatchString(f.Code) {
		return false
	}
	if namesContent.MatchString(f.Code + path.Base(f.File)) {
		return true
	}
	hash = strings.TrimSuffix(strings.TrimSuffix(hash, "New"), "Sum")
	// git fails if it finds none.
	users, _ := s.change.Repo.Line(ctx, "grep", "-l", "-F", "-e", hash, s.change.Base.Commit, "--")
	for user := range strings.Lines(users) {
		_, file, _ := strings.Cut(strings.TrimSpace(user), ":")
		if path.Ext(file) == path.Ext(f.File) && !scan.IsTestFile(file) && !project.IsForeign(file) {
			return true
		}
	}
	return false
}

const (
	// checkOff and checkOn match the names of the settings that turn the check of certificates off, and on.
	checkOff = `[\w.\[\]"'()]*(?:insecure|unsafe|self.?signed|(?:ignore|skip|disable|no)_?(?:tls|ssl|cert|verif))`
	checkOn  = `[\w.\[\]"'()]*(?:verify|verification|reject_?unauthorized)[\w\]"')]*`
)

var (
	branchLine  = regexp.MustCompile(`^[\s}]*(?:if|elif|else if)\b`)
	lineComment = regexp.MustCompile(`(?://|#|/\*).*`)
	tlsSetting  = regexp.MustCompile(`(?i)(!|\bnot +)?(?:(` + checkOff + `)\w*|` + checkOn + `)` +
		`( *(?:===?|is) *["']?(?:false|0))?`)
)

// asksForNoCheck reports whether a line branches on a setting that turns the check of certificates off.
func asksForNoCheck(line string) bool {
	if !branchLine.MatchString(line) {
		return false
	}
	for _, match := range tlsSetting.FindAllStringSubmatch(lineComment.ReplaceAllString(line, ""), -1) {
		isNegated := (match[1] != "") != (match[3] != "")
		if turnsOff := match[2] != ""; turnsOff != isNegated {
			return true
		}
	}
	return false
}

// isUsersChoice reports whether a finding of unverified TLS holds only if the program's user asks for that.
func isUsersChoice(sources *scan.Sources, f scan.Finding) bool {
	if !scan.Listed(f.Rule, "G402 S323 S501 unverified-tls") {
		return false
	}
	const reach = 12
	lines := strings.Split(sources.Code(f.File, max(1, f.Line-reach), f.Line), "\n")
	depth := lang.Indentation(lines[len(lines)-1])
	for i := len(lines) - 2; i >= 0; i-- {
		if strings.TrimSpace(lines[i]) == "" || lang.Indentation(lines[i]) >= depth {
			continue
		}
		if asksForNoCheck(lines[i]) {
			return true
		}
		depth = lang.Indentation(lines[i])
	}
	return false
}
