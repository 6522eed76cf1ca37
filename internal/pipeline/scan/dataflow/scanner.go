package dataflow

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/scan"
	"wintermute/internal/pipeline/scan/pinned"
	"wintermute/internal/pipeline/toolchain"
)

const (
	maxFileBytes = 512 << 10
	// maxRelatedBytes bounds the unchanged source that is read beside the changed.
	maxRelatedBytes = 200 << 10
	// maxLineCost bounds ast-grep's output, which repeats a line for each node in it.
	maxLineCost = 50 << 20
)

// Scanner returns the scanner for a file of rules, which it loads on first use.
// isSource tells the language's files, among which it looks for callers and callees.
func Scanner(rulesText []byte, isSource func(file string) bool) scan.Scanner {
	load := sync.OnceValue(func() *Rules { return Load(rulesText) })
	return func(ctx context.Context, kit *toolchain.Kit, checkout string, names []string) (result scan.Result) {
		const tool = "ast-grep"
		astGrep, err := pinned.AstGrep.Find(kit.Cache)
		if err != nil {
			return scan.NotInstalled(tool, names, "ast-grep is not installed")
		}
		defer func() {
			if failure := recover(); failure != nil { // one review must not end a worker
				result = scan.Failed(tool, names, fmt.Sprint(failure), "Report this as a bug.")
			}
		}()
		sources := scan.NewSources(checkout)
		var files []*file
		for _, name := range names {
			if sources.Lines(name) == nil {
				gap := scan.Failed(tool, []string{name}, "it links to something outside the repository",
					"Make it a regular file.")
				result.Gaps = append(result.Gaps, gap.Gaps...)
			} else if f := read(sources, name); !isTooDense(f.text) {
				files = append(files, f)
			}
		}
		var others []*file
		for _, name := range kit.Head.Paths() {
			if isSource(name) && !slices.Contains(names, name) && !project.IsForeign(name) && !scan.IsTestFile(name) {
				others = append(others, read(sources, name))
			}
		}
		near, unread := related(files, others)
		files = append(files, near...)
		err = load().parse(ctx, kit, astGrep, files)
		if err != nil && !pinned.AstGrep.IsInstalled(kit.Cache) { // the one on PATH may be of another version
			return scan.NotInstalled(tool, names, err.Error())
		} else if err != nil {
			return scan.Crashed(tool, names, sandbox.Result{}, err)
		}
		result.Findings = newProgram(load(), files, unread).findings()
		return result
	}
}

var scriptElement = regexp.MustCompile(`(?is)<script\b(?:"[^"]*"|[^>"])*>(.*?)</script\s*>`)

func isComponent(name string) bool {
	return scan.Listed(strings.ToLower(path.Ext(name)), ".vue .svelte")
}

func read(sources *scan.Sources, name string) *file {
	text := strings.Join(sources.Lines(name), "\n")
	if isComponent(name) {
		text = scriptsOf(text)
	}
	return &file{path: name, text: text, module: moduleName(name), importedWords: importedWords(text)}
}

// scriptsOf returns a component's scripts, each on its own lines.
func scriptsOf(text string) string {
	var code strings.Builder
	at := 0
	for _, span := range scriptElement.FindAllStringSubmatchIndex(text, -1) {
		code.WriteString(strings.Repeat("\n", strings.Count(text[at:span[2]], "\n")))
		code.WriteString(text[span[2]:span[3]])
		at = span[3]
	}
	return code.String()
}

func isTooDense(text string) bool {
	cost := 0
	for line := range strings.Lines(text) {
		cost += len(line) * (strings.Count(line, "(") + strings.Count(line, ",") + strings.Count(line, "=")) * 4
	}
	return len(text) > maxFileBytes || cost > maxLineCost
}

// Unread says why the scanner does not read all of a changed source file. Otherwise it returns "".
func Unread(ctx context.Context, change *project.Change, name string) string {
	texts, err := change.After.Texts(ctx, name)
	switch {
	case err != nil || isTooDense(texts[name]):
		return "minified or very large source"
	case isComponent(name):
		return "a component, of which only the script is scanned"
	}
	return ""
}

// related returns the files that import a changed one or that it imports, and then their neighbours in turn.
// It also returns those that are left.
func related(changed, others []*file) (found, left []*file) {
	room := maxRelatedBytes
	ring := changed
	for range 2 {
		wanted, modules := map[string]bool{}, map[string]bool{}
		for _, f := range ring {
			modules[f.module] = true
			for _, word := range f.importedWords {
				wanted[word] = true
			}
		}
		ring, left = nil, nil
		for _, f := range others {
			isImporter := slices.ContainsFunc(f.importedWords, func(word string) bool { return modules[word] })
			if (isImporter || wanted[f.module]) && len(f.text) <= room && !isTooDense(f.text) {
				room -= len(f.text)
				ring = append(ring, f)
			} else {
				left = append(left, f)
			}
		}
		found, others = append(found, ring...), left
	}
	return found, left
}
