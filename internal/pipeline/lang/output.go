package lang

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"wintermute/internal/core/plain"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/toolchain"
)

// Failure describes a command that failed, at the last place in the project that its output names.
func (r *Runner) Failure(c Command, rule, output string, err error) Fault {
	f := Fault{
		Tool: c.Name, Rule: rule, Severity: scan.Medium, Message: c.Name + " failed", Code: Excerpt(output),
		Fix:   "Fix what the output shows. Commands run in a jail, with no network, home or git directory.",
		Lacks: r.lacks(output), IsOffline: offline.MatchString(output), IsUnasked: c.IsUnasked,
		SetUp: "Install it. If a command of the project's needs it, list it in jail.tools in " + project.PolicyFile,
	}
	if err != nil {
		f.Message = c.Name + ": " + err.Error()
	} else {
		f.Signs = Signs(output)
	}
	if err == nil && c.Doubt != nil {
		f.Doubt = c.Doubt(output)
	}
	if places := r.Places(output, "."); len(places) > 0 {
		last := places[len(places)-1]
		f.File, f.Line = last.File, last.Line
	}
	for _, setup := range c.Setups {
		if setup.Install != "" {
			f.SetUp = "Run: " + setup.Install
		}
		if setup.Download != nil {
			f.Fix = "Dependencies could not be downloaded: " + setup.Download.Error()
			if f.Lacks != "" || strings.Contains(output, "GOPROXY=off") {
				f.NotSetUp = "dependencies could not be downloaded (" + plain.Line(setup.Download.Error(), 400) + ")"
			}
			break
		}
	}
	if c.Err != nil {
		f.NotSetUp, f.SetUp = c.Err.Error(), "Then try again"
	}
	return f
}

var (
	// fileAndLine matches `a.go:12:3: message` and `"a.py", line 12`.
	fileAndLine = regexp.MustCompile(`(?m)([^\s:"'()]+\.\w+)(?::|", line )(\d+)(?::\d+)?:? *(.*)$`)
	hunkHeader  = regexp.MustCompile(`(?m)^(?:@@ -|Diff in \S+:)(\d+)`)
)

// Places returns the lines of output that point into the project. Relative paths in it start at dir.
func (r *Runner) Places(output, dir string) (found []scan.Finding) {
	for _, match := range fileAndLine.FindAllStringSubmatch(output, 10_000) {
		file, absolute := strings.CutPrefix(strings.TrimLeft(match[1], "/"), toolchain.Source[1:]+"/")
		if !absolute {
			file = path.Join(dir, match[1])
		}
		if line, err := strconv.Atoi(match[2]); err == nil && r.Change.After.Has(file) {
			found = append(found, scan.Finding{Severity: scan.Medium, File: file, Line: line, Message: match[3]})
		}
	}
	return found
}

// failuresByFile splits what a formatter or linter printed among the files that it names.
func (r *Runner) failuresByFile(c Command, rule, output string) (found []Fault) {
	sections := sectionsByFile(output, r.Change.After.Paths())
	hasSigns := len(Signs(output)) > 0
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		section := sections[name]
		places := r.Places(section, ".")
		if name == "" && len(sections) > 1 && len(places) == 0 {
			continue // a heading
		}
		if len(Signs(section)) == 0 && hasSigns {
			continue // only warnings
		}
		f := r.Failure(c, rule, section, nil)
		if name != "" {
			f.File, f.Line = name, 0
			if i := slices.IndexFunc(places, func(at scan.Finding) bool { return at.File == name }); i >= 0 {
				f.Line = places[i].Line
			} else if match := hunkHeader.FindStringSubmatch(section); match != nil {
				f.Line, _ = strconv.Atoi(match[1]) // the pattern admits only digits
			}
			if c.Reformats != "" {
				f.Message = "The file is not formatted"
				f.Fix = "Run: " + c.Reformats + " " + name
			}
		}
		found = append(found, f)
	}
	if found == nil {
		found = append(found, r.Failure(c, rule, output, nil))
	}
	return found
}

// sectionsByFile gives each line of output to the file that was last named. Lines before the first go to "".
func sectionsByFile(output string, files []string) map[string]string {
	known := map[string]bool{}
	for _, name := range files {
		known[name] = true
	}
	sections := map[string]string{}
	current := ""
	endsName := func(r rune) bool { return r == ':' || r == '(' || unicode.IsSpace(r) }
	for line := range strings.Lines(output) {
		for _, word := range strings.FieldsFunc(line, endsName) {
			if name := path.Clean(strings.TrimPrefix(word, toolchain.Source+"/")); known[name] {
				current = name
				break
			}
		}
		sections[current] += line
	}
	return sections
}

// Excerpt keeps the start and the end of long output.
func Excerpt(output string) string {
	const first, last = 15, 30
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(output, toolchain.Source+"/", "")), "\n")
	if left := len(lines) - first - last; left > 1 {
		gap := []string{fmt.Sprintf("… %d more lines …", left)}
		lines = slices.Concat(lines[:first], gap, lines[len(lines)-last:])
	}
	for i, line := range lines {
		lines[i] = plain.Cut(line, 300)
	}
	return strings.Join(lines, "\n")
}
