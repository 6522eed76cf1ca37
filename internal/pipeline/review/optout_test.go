package review

import (
	"os"
	"slices"
	"strings"
	"testing"

	"wintermute/internal/pipeline/scan"
)

// findingIn returns a file of code, and a finding on the first line that has a marker.
func findingIn(t *testing.T, code, marker, rule string) (*scan.Sources, scan.Finding) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/code", []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(code, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, marker) })
	return scan.NewSources(dir), scan.Finding{Rule: rule, File: "code", Line: i + 1, Code: lines[i]}
}

func TestWhichBranchesAskForNoCheckOfCertificates(t *testing.T) {
	optOuts := []string{
		"if cfg.Insecure {",
		"} else if opts.TLS.SkipVerify {",
		"if useTLS && c.InsecureSkipVerify {",
		"if not settings.VERIFY_SSL:",
		"if (options.rejectUnauthorized === false)",
		`if config["allow_self_signed"]:`,
		"if !*verify {",
		`if c.Bool("skip-verify") {`,
		`if cfg.TLSMode == "skip-verify" {`,
		"if cfg.SkipHostVerify {",
		"if cfg.Insecure || !cfg.Verify {",
		"if useTLS &&\n\tcfg.Insecure {",
		"if (!opts?.verifySsl) {",
		"if (\n  useTLS &&\n  opts.insecure\n) {",
		"if (process.env.TLS_INSECURE === '1') {",
		`if os.getenv("VERIFY_SSL", "true") == "false":`,
		`if os.getenv("VERIFY_SSL", "1").lower() not in ("1", "true"):`,
		`if not env.bool("VERIFY_SSL", default=True):`,
		`if os.Getenv("INSECURE") != "" {`,
		`if on, err := strconv.ParseBool(os.Getenv("INSECURE")); err == nil && on {`,
		`if [ "${INSECURE:-0}" = 1 ]; then`,
		`if [[ -n "$INSECURE" ]]; then`,
		"if verify:\n\tpass\nelse:",
		"if verify:\n\tpass\nelif https:",
		"if !cfg.Insecure {\n\tload()\n} else {",
		"if (verify) {\n\tload()\n}\nelse {",
		`case "skip-verify":`,
		"if (insecure) agent.rejectUnauthorized = FLAW",
		"if (insecure) return new Agent({ rejectUnauthorized: FLAW })",
		"if not verify: session.verify = FLAW",
		"if insecure:\n  # Why.\n  if https:",
	}
	others := []string{
		"if !cfg.Insecure {",
		"if settings.VERIFY_SSL:",
		"if user.verified:",
		"if not user.verified:",
		"if True:  # insecure",
		`if not os.environ.get("PYTHONHTTPSVERIFY", ""):`,
		`if (not os.environ.get("PYTHONHTTPSVERIFY", "") and` + "\n\t\t" +
			`getattr(ssl, "_create_unverified_context", None)):`,
		`if hasattr(ssl, "_create_unverified_context"):`,
		`if cfg.Insecure || cfg.CAFile == "" {`,
		"if cfg.Insecure ||\n\tdebug {",
		`if os.Getenv("INSECURE") != "true" {`,
		`if os.Getenv("INSECURE") == "false" {`,
		`if os.Getenv("INSECURE") != "false" {`,
		`if os.getenv("INSECURE", "true") == "true":`,
		`if os.getenv("VERIFY_SSL", "false") == "false":`,
		"if (!process.env.VERIFY_TLS) {",
		"if (opts.insecure ?? true) {",
		"if (opts.verify !== true) {",
		"if verify is None:",
		"if !*insecure {",
		"if !(cfg.Insecure && debug) {",
		`if cfg.TLSMode != "skip-verify" {`,
		`if [ -z "$INSECURE" ]; then`,
		`if [ "${INSECURE:-1}" = 1 ]; then`,
		"if insecure:\n\tpass\nelse:",
		"if verify and ca_file:\n\tpass\nelse:",
		"if verify:\n\tpass\nif debug:\n\tpass\nelse:",
		`case "insecure", "":`,
		"if " + strings.Repeat("insecure || ", 1000) + "insecure {",
		"if verify_user(name):\n\tpass\nelse:",
		"if (verify) agent.rejectUnauthorized = FLAW",
		"if (insecure) warn(); else agent.rejectUnauthorized = FLAW",
		"if not requests.get(url, verify=FLAW).ok: raise Down()",
	}
	for _, code := range slices.Concat(optOuts, others) {
		if isUsersChoice(findingIn(t, code+"\n\t\t\t\tFLAW", "FLAW", "G402")) != slices.Contains(optOuts, code) {
			t.Errorf("%s: got the opposite", code)
		}
	}
}
