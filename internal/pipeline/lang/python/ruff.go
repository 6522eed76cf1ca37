package python

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/scan"
	scanners "wintermute/internal/pipeline/scan/pinned"
	"wintermute/internal/pipeline/toolchain"
)

// coding finds the encoding that Python will read a file in. Ruff always reads UTF-8,
// and in an encoding such as UTF-7 a comment can hold code.
var coding = regexp.MustCompile(`(?m)^[ \t\f\r]*#.*?coding[:=][ \t]*([-\w.]+)`)

// ruffProgram returns ruff from the host's PATH, or else from the project's environment, or else the pinned one.
func ruffProgram(kit *toolchain.Kit) (toolchain.Setup, error) {
	ruff, err := toolchain.Program("ruff")
	if err != nil {
		ruff, err = projectProgram(kit, "ruff")
	}
	if err != nil && scanners.Ruff.IsInstalled(kit.Cache) {
		return scanners.Ruff.Find(kit.Cache)
	}
	return ruff, err
}

// ruffScanner prefers the pinned ruff, so that every machine gives the same verdict.
func ruffScanner(kit *toolchain.Kit) (toolchain.Setup, error) {
	if scanners.Ruff.IsInstalled(kit.Cache) {
		return scanners.Ruff.Find(kit.Cache)
	}
	return ruffProgram(kit)
}

// scanWithRuff applies ruff's security rules to Python files.
func scanWithRuff(ctx context.Context, kit *toolchain.Kit, checkout string, files []string) (result scan.Result) {
	ruff, err := ruffScanner(kit)
	if err != nil {
		return scan.NotInstalled("ruff", files, "ruff is not installed")
	}
	source := scan.NewSources(checkout)
	gap := func(file, reason string) {
		if !slices.ContainsFunc(result.Gaps, func(g scan.Gap) bool { return g.File == file }) {
			result.Gaps = append(result.Gaps, scan.Gap{
				Tool: "ruff", File: file, Reason: reason, Remedy: "Make it a regular file of valid Python 3, in UTF-8.",
			})
		}
	}
	for batch := range slices.Chunk(files, 1000) {
		out, err := kit.Jail(checkout, sandbox.ReadOnly, ruff).Run(ctx, nil, append([]string{
			"ruff", "check", "--isolated", "--no-cache", "--ignore-noqa", "--exit-zero", "--output-format=json",
			"--select=S,E902", "--ignore=" + ruffUnreported,
		}, scan.Arguments(batch)...)...)
		var found []struct {
			Code, Message, Filename string
			Location                struct{ Row int }
			End                     struct{ Row int } `json:"end_location"`
		}
		if err != nil || out.Exit != 0 || strings.Contains(string(out.Stderr), "Failed to") ||
			json.Unmarshal(out.Stdout, &found) != nil {
			return scan.Crashed("ruff", files, out, err)
		}
		for _, d := range found {
			f := scan.Finding{
				Tool: "ruff", Rule: d.Code, File: scan.Relative(d.Filename), Line: d.Location.Row, Message: d.Message,
				Fix: cmp.Or(fixes.For(d.Code), "See: ruff rule "+d.Code),
			}
			if !strings.HasPrefix(d.Code, "S") {
				gap(f.File, d.Message)
				continue
			}
			f.Code = source.Code(f.File, f.Line, d.End.Row)
			f.Severity = weighRuff(f)
			result.Findings = append(result.Findings, f)
		}
	}
	for _, file := range files {
		if source.Lines(file) == nil {
			gap(file, "it links to something outside the repository")
		}
		for _, declared := range coding.FindAllStringSubmatch(source.Code(file, 1, 2), -1) {
			if !scan.Listed(strings.ToLower(declared[1]),
				"utf-8 utf8 utf_8 ascii us-ascii latin-1 latin1 iso-8859-1 iso-8859-15 cp1252") {
				gap(file, "it declares the encoding "+declared[1]+", which ruff does not read")
			}
		}
	}
	return result
}

// Ruff gives no severities. These follow Bandit's, where the rules come from.
const (
	ruffHigh       = "S201 S202 S304 S305 S312 S321 S324 S501 S502 S507 S602 S605 S609 S701"
	ruffMedium     = "S102 S103 S301 S302 S306 S307 S323 S503 S505 S506 S604 S610 S611 S612 S702 S704"
	ruffUnreported = "S101,S110,S112,S603,S607"
	// Tests run, pickle, hash, unpack and render their own data, and talk to their own servers.
	ruffAdviceInTests = "S102 S103 S202 S301 S306 S323 S324 S501 S505 S506 S604 S701 S704"
)

var (
	escapes = regexp.MustCompile(`\b(quote|shlex\.join|escape)\(|\b(escaped|quoted)`)
	// fillsHTML matches a call whose argument is HTML with a value put into it.
	fillsHTML = regexp.MustCompile(`(?s)Markup\(\s*((r?f|fr)["'].*<|` +
		`r?["'].*<.*["']\s*(%|\+|\.format|(r?f|fr)["']))`)
)

// weighRuff returns the severity of a finding.
// A veto cannot be waived, so a rule blocks only where its finding is usually a flaw. It is advice where
// well-kept code often meets it.
func weighRuff(f scan.Finding) scan.Severity {
	isTest := scan.IsTestFile(f.File)
	switch {
	case strings.Contains(f.Message, "seems safe"): // a constant command
		return scan.Low
	case scan.Listed(f.Rule, "S602 S605 S704") && escapes.MatchString(lang.WithoutText(f.Code)):
		return scan.Low // rules.yaml finds what is left bare
	case f.Rule == "S704" && !fillsHTML.MatchString(f.Code): // such as a rendered template; rules.yaml finds a request
		return scan.Low
	case isTest && scan.Listed(f.Rule, ruffAdviceInTests):
		return scan.Low
	case scan.Listed(f.Rule, ruffHigh):
		return scan.High
	case scan.Listed(f.Rule, ruffMedium):
		return scan.Medium
	}
	return scan.Low
}

var fixes = scan.Fixes{
	"S105 S106 S107":           "Read the credential from a file or the environment.",
	"S608 S610 S611":           "Pass values as query parameters, not as part of the SQL text.",
	"S602 S604 S605 S609":      "Run a fixed program with a list of arguments, without a shell.",
	"S308 S701 S702 S704":      "Let the template engine escape the value, and keep templates constant.",
	"S310":                     "Check the URL against a list of allowed hosts and schemes.",
	"S303 S324":                "Use SHA-256, or pass usedforsecurity=False if the hash protects nothing.",
	"S304 S305":                "Use AES-GCM or ChaCha20-Poly1305.",
	"S501 S323 S502 S503 S504": "Verify certificates, with a CA of your own if need be, and ask for TLS 1.2 or later.",
	"S507":                     "Check the host's key against known hosts.",
	"S505":                     "Use a key of at least 2048 bits.",
	"S311":                     "Use the secrets module for anything that must not be guessed.",
	"S103":                     "Give others no more access than they need: 0600 for files, 0700 for folders.",
	"S306 S108":                "Let the standard library create the temporary file.",
	"S102 S307":                "Parse the input, with json or ast.literal_eval, instead of running it.",
	"S301 S302":                "Decode untrusted data as JSON, into a fixed type.",
	"S506":                     "Use yaml.safe_load.",
	"S202":                     `Pass filter="data" to extractall.`,
	"S201":                     "Leave debug off.",
	"S113":                     "Pass a timeout.",
}
