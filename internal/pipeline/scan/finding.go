// Package scan runs security scanners in the jail, and tells new findings from old.
//
// A scanner either covers a file that it was given or reports a Gap, unless the result is
// Unconfirmed. None reads settings or suppressions from the code that it scans.
// A scanner finds only what its rules describe.
package scan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Severity is how much a finding matters.
type Severity string

// The severities. Low is advice; the others block.
const (
	Low    Severity = "low"
	Medium Severity = "medium"
	High   Severity = "high"
)

// Finding is one thing that a reviewer objects to.
type Finding struct {
	Tool     string   `json:"tool"`
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Line     int      `json:"line,omitempty"`
	// Commit is set if the finding is only in an earlier commit of the change or, without a File, in a message.
	Commit  string `json:"commit,omitempty"`
	Message string `json:"message"`
	// Code is the source or the output that shows it, without any secret that was found.
	Code string `json:"code,omitempty"`
	Fix  string `json:"fix,omitempty"`
	// Fingerprint stays the same while the rule, the file and the code do.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Allowed is the base policy's reason why this is a false positive.
	Allowed string `json:"allowed,omitempty"`
	// Secret is a digest of the secret that was found, which stands for the code in comparisons.
	Secret string `json:"secret_digest,omitempty"`
	// Expression, if set, is the part of Code that is at fault.
	Expression string `json:"-"`
	// Via lists, one on each line, the files that a scanner must read to find it again.
	Via string `json:"-"`
}

// Blocks reports whether the finding stands in the way of a GO.
func (f Finding) Blocks() bool { return f.Severity != Low && f.Allowed == "" }

// Gap is something that should have been scanned and was not.
type Gap struct {
	Tool   string `json:"tool"`
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
	// NotInstalled is set if the setup command would close the gap, whatever the change is.
	NotInstalled bool `json:"not_installed,omitempty"`
}

// Result is what a scanner made of its files.
type Result struct {
	Findings []Finding
	Gaps     []Gap
	// Unconfirmed is set if the scanner does not say which files it read.
	Unconfirmed bool
}

var suppression = regexp.MustCompile(`(?m)\s*(//|#)[\s#]*(nosec|noqa|nolint|nosem|unheeded|gosec:|gitleaks:allow).*$`)

// identity is what a finding keeps when its code is moved, indented or marked as suppressed.
func (f Finding) identity() string {
	code := strings.Join(strings.Fields(suppression.ReplaceAllString(f.Code, "")), "")
	return strings.Join([]string{f.Tool, f.Rule, cmp.Or(f.Secret, code, f.Message)}, "\x00")
}

// incidental matches what a formatter or a new version alters in code. Its group keeps a URL's host.
var incidental = regexp.MustCompile(`(//[^/\s'"]+)|[\d'"(),;]`)

// outline is an identity that the finding also keeps when its code is formatted anew, names another version,
// or is put into another statement.
func (f Finding) outline() string {
	f.Code = incidental.ReplaceAllString(cmp.Or(f.Expression, f.Code), "$1")
	return f.identity() + string(f.Severity) + f.File
}

// callbackStart matches the end of a line on which a function's body begins.
var callbackStart = regexp.MustCompile(`(?m)(=>|\bfunc(tion)?\b.*)\s*\{$`)

// opening is the outline up to the body of a callback, which can change while the flaw stays.
func (f Finding) opening() string {
	if found := callbackStart.FindStringIndex(f.Code); found != nil {
		f.Code = f.Code[:found[1]]
		f.Expression = ""
	}
	return f.outline()
}

// Fingerprinted returns the finding with its fingerprint.
func (f Finding) Fingerprinted() Finding {
	sum := sha256.Sum256([]byte(f.identity() + "\x00" + f.File))
	f.Fingerprint = fmt.Sprintf("%s:%s:%x", f.Tool, f.Rule, sum[:12])
	return f
}

// New returns the findings of head that base does not account for. Each old finding accounts
// for one that is the same, in its own file or else in any, so code can move but not multiply.
// One that is left over accounts for a slight edit of itself, in its own file.
func New(head, base []Finding) []Finding {
	head, base = slices.Clone(head), slices.Clone(base)
	for _, key := range []func(Finding) string{
		func(f Finding) string { return f.identity() + string(f.Severity) + f.File },
		func(f Finding) string { return f.identity() + string(f.Severity) },
		Finding.outline,
		Finding.opening,
	} {
		old, matched := map[string]int{}, map[string]int{}
		for _, f := range base {
			old[key(f)]++
		}
		head = slices.DeleteFunc(head, func(f Finding) bool {
			matched[key(f)]++
			return matched[key(f)] <= old[key(f)]
		})
		base = slices.DeleteFunc(base, func(f Finding) bool {
			matched[key(f)]--
			return matched[key(f)] >= 0
		})
	}
	return head
}

// Sort puts what blocks first, and then goes by place.
func Sort(findings []Finding) {
	rank := func(f Finding) int {
		if f.Blocks() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.Rule, b.Rule))
	})
}

// Listed reports whether a rule is among some that are separated by spaces.
func Listed(rule, rules string) bool { return slices.Contains(strings.Fields(rules), rule) }

// Fixes maps rules, separated by spaces, to what mends their findings.
type Fixes map[string]string

// For returns the fix for a rule, or "".
func (f Fixes) For(rule string) string {
	for rules, fix := range f {
		if Listed(rule, rules) {
			return fix
		}
	}
	return ""
}
