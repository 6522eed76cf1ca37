package dataflow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wintermute/internal/pipeline/scan"
)

// findings applies the rules to every node. A node gets at most one rule for each use, the first that finds it.
func (p *program) findings() (found []scan.Finding) {
	for _, f := range p.files {
		for _, n := range f.nodes {
			var uses []string
			for _, r := range p.rules.Rules {
				if use := cmp.Or(r.Use, r.ID); !slices.Contains(uses, use) {
					more := p.apply(r, n)
					found = append(found, more...)
					if len(more) > 0 {
						uses = append(uses, use)
					}
				}
			}
		}
	}
	return found
}

// apply returns one finding for each function from which outside text gets to a sink.
func (p *program) apply(r rule, n *node) (found []scan.Finding) {
	var scopes []*node
	for _, s := range r.Sinks {
		if !s.isAt(n) {
			continue
		}
		t := &trace{program: p, use: r.Use, active: map[*node]bool{}}
		if r.From == "" && (!s.Constant || slices.ContainsFunc(t.sinkValues(s, n), value.isConstant)) {
			return []scan.Finding{r.finding(n, r.Message)}
		}
		for _, v := range t.sinkValues(s, n) {
			for _, outside := range v.taints {
				if !scan.Listed(string(outside.origin), r.From) || !s.Text.Admits(v.text) ||
					!s.After.Admits(outside.before) || slices.Contains(scopes, outside.source.scope()) {
					continue
				}
				scopes = append(scopes, outside.source.scope())
				message := fmt.Sprintf("%s (from %s:%d)", r.Message, outside.source.file.path, outside.source.line())
				finding := r.finding(n, message)
				finding.Via = outside.via
				found = append(found, finding)
			}
		}
	}
	return found
}

func (r rule) finding(n *node, message string) scan.Finding {
	f := scan.Finding{
		Tool: "flow", Rule: r.ID, Severity: scan.High, File: n.file.path, Line: n.line(), Message: message, Fix: r.Fix,
		Expression: n.text(),
	}
	f.Code = strings.Join(strings.Split(n.file.text, "\n")[f.Line-1:f.Line+strings.Count(n.text(), "\n")], "\n")
	if r.Advice || scan.IsTestFile(f.File) {
		f.Severity = scan.Low
	}
	return f
}

func (s sink) isAt(n *node) bool {
	matches := false
	switch n.role {
	case roleCall:
		matches = s.Call.Finds(spellings(n.child(0))...) && s.With.Admits(n.argumentText()) && s.To.Admits(n.text())
	case roleAssign, roleExtend, rolePair:
		matches = s.Sets.Finds(strings.Trim(n.child(0).text(), `"'`)) && s.To.Admits(n.child(-1).text())
	case roleReturn:
		matches = s.Returns.IsSet() && s.Returns.Finds(n.scope().header()) && s.To.Admits(n.text())
	}
	return matches && !s.Unless.Finds(n.scope().text())
}

var (
	shellName  = regexp.MustCompile(`(?i)^(.*[/\\])?(sh|bash|zsh|dash|ash|ksh|cmd|powershell|pwsh)(\.exe)?$`)
	scriptFlag = regexp.MustCompile(`(?i)^(-[a-z]{0,3}c|/c|-command)$`)
)

// sinkValues returns the values that matter at a sink.
func (t *trace) sinkValues(s sink, n *node) (values []value) {
	f := frame{checked: t.checkedBefore(n)}
	switch n.role {
	case roleReturn:
		result := n.child(0)
		if result.role == roleGroup && !strings.ContainsAny(result.text()[:1], "[{") { // a body and a status
			result = result.child(0)
		}
		return []value{t.valueOf(result, f)}
	case roleAssign, roleExtend, rolePair:
		return []value{t.valueOf(n.child(-1), f)}
	}
	arguments := n.arguments()
	switch s.Takes {
	case "receiver":
		return []value{t.valueOf(n.child(0).child(0), f)}
	case "all":
		return words(t.valuesOf(arguments, f))
	case "program":
		all := words(t.valuesOf(arguments, f))
		return all[:min(1, len(all))]
	case "script":
		all := words(t.valuesOf(arguments, f))
		for i := 2; i < len(all); i++ {
			if shellName.MatchString(all[i-2].text) && scriptFlag.MatchString(all[i-1].text) {
				return all[i : i+1]
			}
		}
		return nil
	}
	takes := cmp.Or(s.Takes, "0")
	for i, argument := range arguments {
		place := strconv.Itoa(i)
		if argument.role == rolePair {
			place = argument.key()
		}
		if !scan.Listed(place, takes) {
			continue
		}
		v := t.valueOf(argument, f)
		values = append(values, v)
		for _, option := range v.parts {
			if scan.Listed(option.key, takes) {
				values = append(values, option.value)
			}
		}
	}
	return values
}
