package scan

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"

	"wintermute/internal/pipeline/project"
)

const urlRule, passwordRule = "password-in-url", "password-in-code"

// word matches a short number, or letters as in "id", "KEY", "v2" or "camelCase".
const word = `(\d{1,4}|([A-Z]+|[A-Za-z][a-z]*([A-Z][a-z]{2,})*)\d{0,3})`

var (
	urlWithPassword = regexp.MustCompile(`\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql|sqlserver|` +
		`oracle|clickhouse|https?|ftps?|smtps?)(?:\+\w+)?://[\w.%-]*:([^\s@/'"<>{}$\\\x60]+)@[\w.-]+`)
	// quotedPassword matches one that is assigned, or passed after a user's name.
	quotedPassword = regexp.MustCompile(`(?i)(?:(?:password|passwd|\bpass)["']?\s*(?::?=|:)|` +
		`(?:BasicAuth\(|\bauth\s*=\s*\()\s*["'][^"']*["'],)\s*["']([!#%&*+.0-9=?-Z^_a-z~-]{10,64})["']`)
	isNoPassword = regexp.MustCompile(`^([^0-9]*|[^A-Z]*|[^a-z]*)$|(?i)pass|secret|example|test|change`)
	// joinedWords matches a name, such as a migration's, a setting's or YOUR_API_KEY. No generator makes such a key.
	joinedWords = regexp.MustCompile(`^` + word + `([_.=:/-]+` + word + `)+$`)
	// mayBeChosen matches the name of a secret that a person may have made of words.
	mayBeChosen = regexp.MustCompile(`(?i)^[\w.-]*(passw|secret)[\w-]*['"]?\s*[:=]+[ \t]*['"]?[^\s'"]`)
	publicName  = regexp.MustCompile(`(?i)^[\w.-]*(publi(c|shable)|site|pub)[_-]?(api)?[_-]?(key|token)`)
	madeUp      = regexp.MustCompile(`(?i)test|fake|dummy|example|mock|your|0{6}|123456|abcdef`)
	listOfNames = regexp.MustCompile(`^\w+,\s+[a-zA-Z_]\w*(\W|$)`)
	blanked     = regexp.MustCompile(`[xX]{10}`)
	// placeholder matches what people write where a password would stand.
	placeholder = regexp.MustCompile(`(?i)^((my|your|db|the|some|api|access)?[_-]?` +
		`(pass(word|wd)?|pwd?|secret|token|key)([_-]?here)?|change[_-]?(me|this|it)|example|test|x+|\*+|\.+|` +
		`(%(\(\w+\)|\[\d\])?[a-z])+|[%#]\w+[%#]|\[.*\]|\(.*\)|redacted|(?-i:[A-Z_]+))$`)
	// portAndMore matches what only looks like a password, as in https://host:8443?to=joe@example.org.
	portAndMore = regexp.MustCompile(`^\d{2,5}([?#&;]\w+=|,)`)
	// localHost matches the developer's own machine, its containers, and the domains that are kept for examples.
	localHost = regexp.MustCompile(`^([^.]*|127\.0\.0\.1|0\.0\.0\.0|host\.docker\.internal)$|` +
		`(^|\.)(example\.(com|org|net)|example|test|invalid|localhost)$`)
)

// addPasswordRules teaches gitleaks the passwords that people choose. Its own rules are for keys that machines make.
func addPasswordRules(detector *detect.Detector) {
	detector.Config.Rules[passwordRule] = config.Rule{
		RuleID: passwordRule, Description: "A password is written in the code.",
		Regex: quotedPassword, SecretGroup: 1, Entropy: 3.5,
		// One that is not a mix of both cases and digits is usually a label or an example.
		Allowlists: []*config.Allowlist{{Regexes: []*regexp.Regexp{isNoPassword}}},
	}
	detector.Config.Rules[urlRule] = config.Rule{
		RuleID: urlRule, Description: "A URL holds a password.",
		Regex: urlWithPassword, SecretGroup: 1,
	}
}

// weighLeak makes advice of the secrets that usually protect nothing: a test's own key, an example, and a password
// that is a placeholder or belongs to a database on the developer's machine.
// A provider's token blocks wherever it is, unless a test or an example has plainly made it up.
func weighLeak(rule, match, secret, file string) Severity {
	const guesses = genericRule + " " + passwordRule + " curl-auth-header curl-auth-user"
	switch {
	case Listed(rule, guesses+" private-key jwt pkcs12-file "+urlRule) && IsTestFile(file):
		return Low
	case Listed(rule, guesses+" jwt") && isExample(file), rule == genericRule && isBundle(file):
		return Low
	case rule != "private-key" && (IsTestFile(file) || isExample(file)) && madeUp.MatchString(secret):
		return Low
	case rule != "private-key" && blanked.MatchString(secret):
		return Low
	case Listed(rule, genericRule+" curl-auth-header") && joinedWords.MatchString(secret) &&
		!mayBeChosen.MatchString(match):
		return Low
	case rule == genericRule && (publicName.MatchString(match) || listOfNames.MatchString(match)):
		return Low
	case rule == urlRule && protectsNothing(match, secret, file):
		return Low
	}
	return High
}

// protectsNothing reports whether the password in a URL is a placeholder, or a simple one for a local host or in an
// example. It does not use url.Parse, which refuses the unescaped punctuation that many drivers accept.
func protectsNothing(address, password, file string) bool {
	login, host, _ := strings.Cut(address, "@")
	isUsersName := strings.HasSuffix(login, "//"+password+":"+password)
	if decoded, err := url.PathUnescape(password); err == nil {
		password = decoded
	}
	isSimple := len(password) < 10 || !strings.ContainsAny(password, "0123456789")
	switch {
	case placeholder.MatchString(password), portAndMore.MatchString(password):
		return true
	case localHost.MatchString(host):
		return isSimple || isUsersName
	}
	// Docs explain a URL's parts with such a login.
	return isExample(file) && (isUsersName || isSimple && strings.HasPrefix(address, "http"))
}

// isExample reports whether a file is documentation, or a sample of settings.
func isExample(file string) bool {
	names := []string{"*.md", "*.mdx", "*.rst", "*.adoc", "*.example*", "*.sample*", "openapi*", "swagger*"}
	return project.Match(names, file) || project.Under(file, "docs", "doc")
}

// isBundle reports whether a file is minified, so that its names say nothing.
func isBundle(file string) bool {
	return project.Match([]string{"*.min.js", "*.min.css", "*.map"}, file)
}
