package scan

import (
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/project"
)

// This file decides which rules veto. A veto cannot be waived, so a rule blocks only where
// its finding is usually a flaw, and is advice where well-kept code often meets it.

// unreported are gosec's rules about correctness, which would bury the rest.
var unreported = []string{"G104", "G601"}

var (
	startsShell   = regexp.MustCompile(`"(/\w+)*/?(sh|bash|zsh|dash|cmd|cmd\.exe|powershell|pwsh)"`)
	worldWritable = regexp.MustCompile(`Chmod\(.*(\b0o?[0-7]{2,3}[2367]\b|ModePerm)`)
	namesSecret   = regexp.MustCompile(`(?i)token|secret|passw|nonce|salt|session|otp`)
)

func listed(rule, rules string) bool { return slices.Contains(strings.Fields(rules), rule) }

// weighGosec returns the severity of a finding in a file with the given lines, and its fix.
func weighGosec(f Finding, given Severity, lines []string) (Severity, string) {
	blocks := true
	switch {
	case listed(f.Rule, "G102 G103 G107 G109 G112 G114 G115 G117 G118 G120 G122 G124 G125 G301 G304 G306 G307 G602 G706"):
		blocks = false
	case f.Code == "": // nothing shows it to be harmless
	case f.Rule == "G204": // any command that is not a constant
		blocks = startsShell.MatchString(f.Code)
	case f.Rule == "G302": // any mode above 0600
		blocks = worldWritable.MatchString(f.Code)
	case f.Rule == "G404":
		blocks = namesSecret.MatchString(f.Code)
	case listed(f.Rule, "G703 G704 G705"): // these also count a program's own arguments as hostile
		// A client has requests too, and to send one is all that G704 looks for.
		blocks = slices.ContainsFunc(lines, func(line string) bool {
			return strings.Contains(line, ".ResponseWriter") || f.Rule != "G704" && strings.Contains(line, "http.Request")
		})
	}
	if !blocks {
		given = Low
	}
	return given, fixFor(f.Rule)
}

// Ruff gives no severities. These follow Bandit's, where the rules come from.
const (
	ruffHigh       = "S201 S202 S304 S305 S312 S321 S324 S501 S502 S507 S602 S605 S609 S701"
	ruffMedium     = "S102 S103 S301 S302 S306 S307 S323 S503 S505 S506 S604 S608 S610 S611 S612 S702 S704"
	ruffUnreported = "S101,S110,S112,S603,S607"
)

// isPythonTest is narrower than unittest's test*.py, which takes in testimonials.py.
func isPythonTest(name string) bool {
	return project.Under(name, "tests", "test") || project.Match([]string{"test_*.py", "*_test.py", "test.py", "tests.py", "conftest.py"}, name)
}

func weighRuff(f Finding) Severity {
	switch {
	case strings.Contains(f.Message, "seems safe"): // a constant command
		return Low
	case isPythonTest(f.File) && listed(f.Rule, "S301 S324 S501 S608 S701 S704"): // tests pickle, hash and render their own data
		return Low
	case listed(f.Rule, ruffHigh):
		return High
	case listed(f.Rule, ruffMedium):
		return Medium
	}
	return Low
}

var fixes = [][2]string{
	{"G101 S105 S106 S107", "Read the credential from a file or the environment."},
	{"G201 G202 G701 S608 S610 S611", "Pass values as query parameters, not as part of the SQL text."},
	{"G204 G702 S602 S604 S605 S609", "Run a fixed program with a list of arguments, without a shell."},
	{"G203 G705 G708 S308 S701 S702 S704", "Let the template engine escape the value, and keep templates constant."},
	{"G304 G703 G305 G111 G122", "Open the file through os.Root, so that the path cannot leave its folder."},
	{"G107 G704 G710 S310", "Check the URL against a list of allowed hosts and schemes."},
	{"G401 G406 G501 G505 G506 G507", "Use SHA-256; for passwords, Argon2 or bcrypt."},
	{"S303 S324", "Use SHA-256, or pass usedforsecurity=False if the hash protects nothing."},
	{"G405 G502 G503 S304 S305", "Use AES-GCM or ChaCha20-Poly1305."},
	{"G402 G123 S501 S323 S502 S503 S504", "Verify certificates, with a CA of your own if need be, and ask for TLS 1.2 or later."},
	{"G106 S507", "Check the host's key against known hosts."},
	{"G403 S505", "Use a key of at least 2048 bits."},
	{"G404", "Use crypto/rand for anything that must not be guessed."},
	{"S311", "Use the secrets module for anything that must not be guessed."},
	{"G407", "Draw a new random nonce for each message."},
	{"G301 G302 G306 G307 S103", "Give others no more access than they need: 0600 for files, 0700 for folders."},
	{"G303 S306 S108", "Let the standard library create the temporary file."},
	{"G110 G120", "Limit how much is read, with io.LimitReader or http.MaxBytesReader."},
	{"G112 G114", "Use an http.Server with ReadHeaderTimeout set."},
	{"G108", "Serve pprof on a private mux, not the default one."},
	{"G109 G115", "Check the range before converting."},
	{"G116", "Remove the characters that change the direction of text."},
	{"S102 S307", "Parse the input, with json or ast.literal_eval, instead of running it."},
	{"G709 S301 S302", "Decode untrusted data as JSON, into a fixed type."},
	{"S506", "Use yaml.safe_load."},
	{"S202", `Pass filter="data" to extractall.`},
	{"S201", "Leave debug off."},
	{"S113", "Pass a timeout."},
}

func fixFor(rule string) string {
	for _, fix := range fixes {
		if listed(rule, fix[0]) {
			return fix[1]
		}
	}
	if strings.HasPrefix(rule, "S") {
		return "See: ruff rule " + rule
	}
	return "See rule " + rule + " in RULES.md at github.com/securego/gosec."
}
