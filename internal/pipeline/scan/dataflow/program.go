package dataflow

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/pipeline/scan"
)

// program is the parsed files, indexed so that a value can be followed from one function into another.
type program struct {
	rules *Rules
	files []*file
	// functions and calls are by the last word of the name.
	functions, calls map[string][]*node
	returns          map[*node][]*node
	// unread holds the project's other files, which are not parsed.
	unread []*file
	// types caches typeOf.
	types map[string]string
}

func newProgram(rules *Rules, files, unread []*file) *program {
	p := &program{
		rules: rules, files: files, functions: map[string][]*node{}, calls: map[string][]*node{},
		returns: map[*node][]*node{}, unread: unread, types: map[string]string{},
	}
	for _, f := range files {
		for _, n := range f.nodes {
			switch n.role {
			case roleFunction:
				p.functions[n.functionName()] = append(p.functions[n.functionName()], n)
			case roleCall:
				name := lastWord(spellings(n.child(0))[0])
				p.calls[name] = append(p.calls[name], n)
			case roleReturn:
				p.returns[n.scope()] = append(p.returns[n.scope()], n)
			}
		}
	}
	delete(p.functions, "")
	delete(p.calls, "")
	return p
}

var (
	// importSpecifier matches from a keyword of importKeywords onwards.
	importSpecifier = regexp.MustCompile(`(?m)\A(?:(?:from\s*|require\(\s*|import\(\s*)['"]([^'"\n]+)['"]|` +
		`(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w., ]+$|\([^)]*\)))`)
	importKeywords = []string{"from", "import", "require"}
	moduleWord     = regexp.MustCompile(`[\w-]+`)
)

// maxImportBytes bounds how much of one import is read.
const maxImportBytes = 2000

// importedWords returns the names of the modules that a text may import.
// It is run on all of a project's source, so it tries the pattern only where a keyword stands.
func importedWords(text string) (names []string) {
	for _, keyword := range importKeywords {
		end := 0
		for piece := range strings.SplitAfterSeq(text, keyword) {
			end += len(piece)
			start := max(0, end-len(keyword))
			match := importSpecifier.FindStringSubmatch(text[start:min(start+maxImportBytes, len(text))])
			if match == nil {
				continue
			}
			names = append(names, moduleWord.FindAllString(lastWord(match[2])+" "+match[3], -1)...)
			if match[1] != "" {
				names = append(names, moduleName(match[1]))
			}
		}
	}
	return names
}

var scriptExtension = regexp.MustCompile(`\.([cm]?[jt]sx?|py)$`)

// moduleName returns the last word by which a file is imported.
func moduleName(file string) string {
	name := scriptExtension.ReplaceAllString(path.Base(file), "")
	if name == "index" || name == "__init__" {
		return path.Base(path.Dir(file))
	}
	return name
}

func (p *program) imports(from, to *file) bool {
	return from != to && slices.Contains(from.importedWords, to.module)
}

// mayHaveUnreadCaller reports whether a file that is not parsed seems to call a function. Without this, what is found
// would depend on how many files fit beside the changed ones.
func (p *program) mayHaveUnreadCaller(function *node) bool {
	name := function.functionName()
	return name != "" && slices.ContainsFunc(p.unread, func(f *file) bool {
		call := name + "("
		if scan.Listed(name, commonMethods) && !slices.Contains(f.importedWords, name) {
			call = function.file.module + "." + call
		}
		return p.imports(f, function.file) && strings.Contains(f.text, call)
	})
}

// commonMethods are so common in libraries that the name alone does not lead to a function of the project's.
const commonMethods = "get set post put delete find query execute exec run send write read open join map push format"

// mayCall reports whether a call with a function's name can mean that function.
func (p *program) mayCall(call, function *node) bool {
	callee := call.child(0)
	if call.file != function.file && (!p.imports(call.file, function.file) || scan.IsTestFile(call.file.path)) {
		return false
	}
	if callee.role == roleName {
		name := spellings(callee)
		isImported := name[1] != name[0]
		return isImported == (call.file != function.file)
	}
	if !scan.Listed(callee.key(), commonMethods) || scan.Listed(callee.child(0).text(), "this self") {
		return !function.contains(call)
	}
	if class := function.className(); class != "" && lastWord(spellings(callee.child(0))[1]) == class+"()" {
		return true
	}
	holder := strings.ToLower(strings.Join(spellings(callee.child(0)), " "))
	return call.file != function.file && strings.Contains(holder, strings.ToLower(function.file.module))
}

func (p *program) calleesOf(call *node) []*node {
	named := slices.Clone(p.functions[lastWord(spellings(call.child(0))[0])])
	return slices.DeleteFunc(named, func(function *node) bool { return !p.mayCall(call, function) })
}

func (p *program) callersOf(function *node) []*node {
	named := slices.Clone(p.calls[function.functionName()])
	return slices.DeleteFunc(named, func(call *node) bool { return !p.mayCall(call, function) })
}

// importedBinding returns the assignments at the top of another file that an imported name stands for, or nil.
func (p *program) importedBinding(n *node) (found []binding) {
	name := spellings(n)
	if name[0] == name[1] {
		return nil
	}
	for _, other := range p.files {
		if !p.imports(n.file, other) || !strings.Contains(name[1], other.module) {
			continue
		}
		for _, b := range other.bindings[lastWord(name[1])] {
			if b.at.scope() == other.root {
				found = append(found, b)
			}
		}
	}
	return found
}
