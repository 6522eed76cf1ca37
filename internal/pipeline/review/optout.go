package review

import (
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/scan"
)

// isUsersChoice reports whether a finding of unverified TLS is reached only if the program's user has asked for that.
func isUsersChoice(sources *scan.Sources, f scan.Finding) bool {
	if !scan.Listed(f.Rule, "G402 S323 S501 unverified-tls") {
		return false
	}
	code := readBlocks(sources, f.File)
	if f.Line < 1 || f.Line > len(code) {
		return false
	}
	// A branch on the line itself counts if the flaw is in the statement after its condition.
	own := parseBranch(code[f.Line-1])
	if (checkOff.MatchString(own.rest) || checkOn.MatchString(own.rest)) && !strings.Contains(own.rest, "else") &&
		needsOptOut(own.condition, true) {
		return true
	}
	return slices.ContainsFunc(code.around(f.Line-1), code.isOptOutBranch)
}

// isOptOutBranch reports whether the block that starts on a line is entered only after the user has opted out.
func (code blocks) isOptOutBranch(start int) bool {
	b := parseBranch(code.header(start))
	if needsOptOut(b.condition, true) {
		return true
	}
	// The conditions of the earlier branches have failed.
	depth := lang.Indentation(code[start])
	for line := start; b.isElse; {
		line = code.previous(line, depth+1)
		if line < 0 {
			return false
		}
		if strings.TrimSpace(code[line]) != "}" {
			b = parseBranch(code.header(line))
			if needsOptOut(b.condition, false) {
				return true
			}
		}
	}
	return false
}

// branch is the start of an if, else or case. Other code gives the zero value.
type branch struct {
	isElse bool
	// rest is what follows the condition.
	condition, rest string
}

var (
	branchStart = regexp.MustCompile(`^[\s}]*(else\s+if|elif|else|if|case)\b\s*`)
	// conditionEnd finds the start of a block in an outline.
	conditionEnd = regexp.MustCompile(`\{|:( |$)|; *then\b`)
	// afterBrackets matches the outline of a condition in brackets, and the word after it.
	afterBrackets = regexp.MustCompile(`^(\(_*\)) +(\w+)`)
	// initialiser matches a condition of Go's that starts by declaring a variable.
	initialiser = regexp.MustCompile(`^(?:_, *)?(\w+)[\w, ]*:=([^;]*);(.*)`)
)

func parseBranch(header string) branch {
	start := branchStart.FindStringSubmatch(header)
	if start == nil {
		return branch{}
	}
	keyword, text := start[1], header[len(start[0]):]
	b := branch{isElse: strings.HasPrefix(keyword, "el")}
	shape := outline(text)
	end := len(text)
	if parts := afterBrackets.FindStringSubmatch(shape); parts != nil && !scan.Listed(parts[2], "and or in is not") {
		end = len(parts[1]) // JavaScript without braces
	} else if at := conditionEnd.FindStringIndex(shape); at != nil {
		end = at[0]
	}
	b.condition, b.rest = text[:end], text[end:]
	if parts := initialiser.FindStringSubmatch(b.condition); parts != nil {
		b.condition = regexp.MustCompile(`\b`+parts[1]+`\b`).ReplaceAllLiteralString(parts[3], parts[2])
	}
	if keyword == "else" {
		b.condition = ""
	}
	return b
}

var (
	orOperator  = regexp.MustCompile(`\|\||\bor\b| -o |,`) // a comma parts the values of a case
	andOperator = regexp.MustCompile(`&&|\band\b| -a `)
	notOperator = regexp.MustCompile(`^(!|not\b|-z\b)`)
	bracketed   = regexp.MustCompile(`^[([]_*[)\]]$`)
)

// needsOptOut reports whether a condition can have an outcome only if the user has turned the check of certificates
// off. It is false for what it cannot read.
func needsOptOut(condition string, outcome bool) bool {
	const maxBytes = 2000
	if len(condition) > maxBytes {
		return false
	}
	condition = strings.TrimSpace(condition)
	shape := outline(condition)
	for _, operator := range []*regexp.Regexp{orOperator, andOperator} {
		at := operator.FindStringIndex(shape)
		if at == nil {
			continue
		}
		left, right := needsOptOut(condition[:at[0]], outcome), needsOptOut(condition[at[1]:], outcome)
		// Either side alone can make an "or" true, or an "and" false.
		if eitherSideSuffices := (operator == orOperator) == outcome; eitherSideSuffices {
			return left && right
		}
		return left || right
	}
	if not := notOperator.FindString(condition); not != "" {
		return needsOptOut(condition[len(not):], !outcome)
	}
	if bracketed.MatchString(shape) {
		return needsOptOut(condition[1:len(condition)-1], outcome)
	}
	return testNeedsOptOut(condition, outcome)
}

var (
	// checkOff and checkOn match the names of the settings that turn the check of certificates off, and on.
	checkOff = regexp.MustCompile(`(?i)insecure|unsafe|self.?signed|no[_-]?(tls|ssl|cert|verif)|` +
		`(ignore|skip|disable)[\w-]*(tls|ssl|cert|verif)|(allow|accept)[\w-]*(invalid|untrusted|unverified)`)
	checkOn = regexp.MustCompile(`(?i)reject_?unauthorized|strict_?ssl|(check|validate)_?cert|` +
		`verif(y|ication)([_-]?(ssl|tls|https|cert[a-z]*|host(name)?|peer|server|mode|enabled))*\b`)

	// comparison has a group for the operators that mean "is not".
	comparison = regexp.MustCompile(`(!==?|\bis not\b|\bnot in\b|-ne\b)|===?| = |\bis\b|\bin\b|-eq\b`)
	// givenDefault matches the value in getenv("NAME", "value"), name ?? value and ${NAME:-value}.
	givenDefault = regexp.MustCompile(`(?:["'], *(?:default *= *)?|\?\? *|:-)(["']?[\w-]*)`)
	// environment matches a variable of the environment, which is unset by default.
	environment = regexp.MustCompile(`(?i)env(iron)?\b|\$`)
	firstValue  = regexp.MustCompile(`[\w.-]+`)
)

// testNeedsOptOut is needsOptOut for a test of one setting, alone or against a value.
func testNeedsOptOut(test string, outcome bool) bool {
	// From here on the test reads "setting has value".
	setting, value := test, yes
	at := comparison.FindStringSubmatchIndex(outline(test))
	if at != nil {
		setting, value = test[:at[0]], meaningOf(test[at[1]:])
		outcome = outcome != (at[2] >= 0)
	}
	// The default of a plain flag or field is declared elsewhere, and taken to be the safe one.
	byDefault, isKnown := unset, at != nil || environment.MatchString(setting)
	if given := givenDefault.FindStringSubmatch(setting); given != nil {
		byDefault, isKnown = meaningOf(given[1]), true
	}
	if isKnown && (byDefault == value) == outcome {
		return false
	}
	isSet := (value == yes) == outcome
	switch {
	case value == insecureMode:
		return outcome
	case value == otherValue, value == unset && outcome:
		return false
	case checkOff.MatchString(setting):
		return isSet
	}
	return checkOn.MatchString(setting) && !isSet
}

// meaning is what a value of a setting says.
type meaning int

const (
	unset meaning = iota
	no
	yes
	// insecureMode is a value such as "skip-verify".
	insecureMode
	otherValue
)

// meaningOf reads a literal, or the first of a list.
func meaningOf(literal string) meaning {
	value := firstValue.FindString(literal)
	switch {
	case value == "" || scan.Listed(value, "nil None null undefined"):
		return unset
	case scan.Listed(strings.ToLower(value), "false 0 no off none disable disabled"):
		return no
	case scan.Listed(strings.ToLower(value), "true 1 yes on"):
		return yes
	case checkOff.MatchString(value):
		return insecureMode
	}
	return otherValue
}
