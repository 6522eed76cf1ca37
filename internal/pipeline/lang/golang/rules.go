package golang

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/scan"
)

// adviceRules take in those for injection, which know no sanitiser. The rules of flows.go decide in their place.
// The import of a weak hash is advice too, since its use is what counts.
const adviceRules = "G102 G103 G107 G109 G110 G112 G114 G115 G117 G118 G120 G122 G123 G124 G125 G301 G304 G306 " +
	"G307 G602 G706 G707 G201 G202 G701 G702 G703 G704 G705 G710 G305 G501 G505"

// unreported are gosec's rules about correctness, which would bury the rest.
var unreported = []string{"G104", "G601"}

var (
	startsShell = regexp.MustCompile(`"(/\w+)*/?(sh|bash|zsh|dash|cmd|cmd\.exe|powershell|pwsh)"`)
	// constantScript matches a script that is written out. What follows it are parameters, which are not parsed.
	constantScript = regexp.MustCompile(`"-\w*c",\s*("([^"\\]|\\.)*"|` + "`[^`]*`" + `)\s*,`)
	// isNoCredential matches a value that is a sentence, a path, a variable's name or a URL. gitleaks judges URLs.
	isNoCredential = regexp.MustCompile(`[=:]\s*"(\S+ \S+ .*|/.*|[A-Z_]+|\w+://.*)",?\s*$`)
	// isName matches a value made of words, such as a header's name, and chosenSecret one that may yet be a secret.
	isName        = regexp.MustCompile(`[=:]\s*"[A-Za-z]+\d?([ _.:/-]+[A-Za-z]+\d?)+",?\s*$`)
	chosenSecret  = regexp.MustCompile(`(?i)(pass(word|wd)?|pwd|secret|(secret|signing|api)_?key)"?\s*(:?=|:)`)
	worldWritable = regexp.MustCompile(`Chmod\(.*(\b0o?[0-7]{2,3}[2367]\b|ModePerm)`)
	joinsHTML     = regexp.MustCompile(`(?s)<\w.*["` + "`" + `]\s*\+|<\w.*%[sv]`)
	namesSecret   = regexp.MustCompile(`(?i)token|secret|passw|nonce|salt|session|otp`)
	// nameOrCall matches a name, with the bracket that makes it a call.
	nameOrCall = regexp.MustCompile(`\w+\(?`)
	// sanitisedName matches a variable that is named for what a sanitiser returned.
	sanitisedName = regexp.MustCompile(`(?i)^(safe|clean|escaped|saniti[sz]ed|quoted)|slug|` +
		`(?-i:Safe|Clean|Escaped|Saniti[sz]ed|Quoted)`)
)

// weighGosec returns the severity of a finding, and its fix.
// A veto cannot be waived, so a rule blocks only where its finding is usually a flaw. It is advice where
// well-kept code often meets it.
func weighGosec(f scan.Finding, given scan.Severity) (scan.Severity, string) {
	blocks := true
	switch {
	case scan.Listed(f.Rule, adviceRules):
		blocks = false
	case f.Code == "": // nothing shows it to be harmless
	case f.Rule == "G204": // any command that is not a constant
		blocks = startsShell.MatchString(f.Code) && !constantScript.MatchString(f.Code)
	case f.Rule == "G302": // any mode above 0600
		blocks = worldWritable.MatchString(f.Code)
	case f.Rule == "G203": // any HTML that is not a constant
		blocks = joinsHTML.MatchString(f.Code) && !namesSanitisedValue(f.Code) // flows.go finds a bare value
	case f.Rule == "G402": // also a setting that the program's user decides
		blocks = !strings.Contains(f.Message, "may be")
	case f.Rule == "G101": // any random-looking text under a name such as "token"
		isLabel := isName.MatchString(f.Code) && !chosenSecret.MatchString(f.Code)
		blocks = !isLabel && !isNoCredential.MatchString(f.Code)
	case f.Rule == "G404":
		blocks = namesSecret.MatchString(f.Code)
	}
	if !blocks {
		given = scan.Low
	}
	return given, cmp.Or(fixes.For(f.Rule), "See rule "+f.Rule+" in RULES.md at github.com/securego/gosec.")
}

// namesSanitisedValue reports whether code calls a sanitiser, or uses a variable that is named for the result of one.
func namesSanitisedValue(code string) bool {
	return slices.ContainsFunc(nameOrCall.FindAllString(lang.WithoutText(code), -1), func(name string) bool {
		return strings.HasSuffix(name, "(") && isSanitiser(name) || sanitisedName.MatchString(name)
	})
}

var fixes = scan.Fixes{
	"G101":                          "Read the credential from a file or the environment.",
	"G201 G202 G701":                "Pass values as query parameters, not as part of the SQL text.",
	"G204 G702":                     "Run a fixed program with a list of arguments, without a shell.",
	"G203 G705 G708":                "Let the template engine escape the value, and keep templates constant.",
	"G304 G703 G305 G111 G122":      "Open the file through os.Root, so that the path cannot leave its folder.",
	"G710":                          `Pick the target from a list, or check that it starts with "/" and not with "//".`,
	"G107 G704":                     "Check the URL against a list of allowed hosts and schemes.",
	"G401 G406 G501 G505 G506 G507": "Use SHA-256; for passwords, Argon2 or bcrypt.",
	"G405 G502 G503":                "Use AES-GCM or ChaCha20-Poly1305.",
	"G402 G123":                     "Verify certificates, with your own CA if need be, and use TLS 1.2 or later.",
	"G106":                          "Check the host's key against known hosts.",
	"G403":                          "Use a key of at least 2048 bits.",
	"G404":                          "Use crypto/rand for anything that must not be guessed.",
	"G407":                          "Draw a new random nonce for each message.",
	"G301 G302 G306 G307":           "Give others no more access than they need: 0600 for files, 0700 for folders.",
	"G303":                          "Let the standard library create the temporary file.",
	"G110 G120":                     "Limit how much is read, with io.LimitReader or http.MaxBytesReader.",
	"G112 G114":                     "Use an http.Server with ReadHeaderTimeout set.",
	"G108":                          "Serve pprof on a private mux, not the default one.",
	"G109 G115":                     "Check the range before converting.",
	"G116":                          "Remove the characters that change the direction of text.",
	"G709":                          "Decode untrusted data as JSON, into a fixed type.",
}
