package project

import (
	"path"
	"slices"
	"strings"
)

// The languages that the gate knows more of than their name.
const (
	Go         = "Go"
	Python     = "Python"
	JavaScript = "JavaScript"
	Shell      = "shell"
	C          = "C"
	Assembly   = "assembly"
)

var extensions = [][2]string{
	{Go, ".go"}, {Python, ".py .pyi .pyw"}, {JavaScript, ".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte"},
	{Shell, ".sh .bash .zsh .fish .ps1 .bat .cmd"}, {C, ".c .h .cc .cpp .cxx .hh .hpp .hxx .inc .inl .m .mm"}, {Assembly, ".s .asm"},
	{"Rust", ".rs"}, {"Java", ".java"}, {"Kotlin", ".kt .kts"}, {"Scala", ".scala"}, {"Groovy", ".groovy .gradle"},
	{"C#", ".cs"}, {"Swift", ".swift"}, {"Ruby", ".rb"}, {"PHP", ".php"}, {"Perl", ".pl .pm"}, {"Lua", ".lua"},
	{"Dart", ".dart"}, {"Elixir", ".ex .exs"}, {"Erlang", ".erl"}, {"Haskell", ".hs"}, {"OCaml", ".ml"},
	{"Clojure", ".clj"}, {"Zig", ".zig"}, {"R", ".r"}, {"Julia", ".jl"}, {"Cython", ".pyx"}, {"Solidity", ".sol"},
	{"SQL", ".sql"}, {"Terraform", ".tf"}, {"HTML", ".html .htm"}, {"notebook", ".ipynb"}, {"Make", ".mk"},
	{"compiled code", ".so .syso .a .o .pyc .pth .wasm .jar .exe .dll .node"},
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// Language names the language of a source file, or is "". The start of its text is needed
// only to know a script without an extension.
func Language(name, text string) string {
	ext, base := strings.ToLower(path.Ext(name)), path.Base(name)
	for _, language := range extensions {
		if among(ext, language[1]) {
			return language[0]
		}
	}
	first, _, _ := strings.Cut(text, "\n")
	switch {
	case strings.HasPrefix(first, "#!") && strings.Contains(first, "python"):
		return Python
	case strings.HasPrefix(first, "#!") || base == ".envrc" || Under(name, ".husky"):
		return Shell
	case among(strings.ToLower(base), "justfile .justfile rakefile gemfile vagrantfile jenkinsfile taskfile.yml taskfile.yaml cmakelists.txt binding.gyp .pre-commit-config.yaml"):
		return "build script"
	case among(base, "Makefile GNUmakefile makefile"):
		return "Make"
	case strings.HasPrefix(base, "Dockerfile") || base == "Containerfile":
		return "Dockerfile"
	case strings.HasPrefix(name, ".github/workflows/") || name == ".gitlab-ci.yml":
		return "CI workflow"
	}
	return ""
}

// IsCode reports whether a file is of a kind that tests are expected for.
func IsCode(name string) bool {
	language := Language(name, "")
	return language != "" && !slices.Contains([]string{Shell, "SQL", "Terraform", "HTML", "notebook", "Make", "build script", "Dockerfile", "CI workflow"}, language)
}

// Under reports whether a file lies, at any depth, in a folder with one of the names.
func Under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.Contains("/"+name, "/"+folder+"/") })
}

// IsDoc reports whether a file is only for people to read.
func IsDoc(name string) bool {
	base, ext := strings.ToUpper(path.Base(name)), strings.ToLower(path.Ext(name))
	if Under(name, "testdata", "fixtures", "tests", "test") {
		return false
	}
	if among(strings.TrimSuffix(base, strings.ToUpper(ext)), "README LICENSE COPYING NOTICE AUTHORS CHANGELOG CHANGES CONTRIBUTING") {
		return ext == "" || among(ext, ".md .rst .txt .adoc")
	}
	if Under(name, "docs", "doc", ".github") {
		return among(ext, ".md .mdx .rst .adoc .txt .png .jpg .jpeg .gif .svg .webp .pdf")
	}
	return !strings.Contains(name, "/") && among(ext, ".md .rst .adoc")
}

// IsTest reports whether a file holds tests, by the conventions of its language.
func IsTest(name string) bool {
	base := path.Base(name)
	switch Language(name, "") {
	case Go:
		return strings.HasSuffix(base, "_test.go")
	case Python:
		return strings.HasPrefix(base, "test") || strings.HasSuffix(base, "_test.py") || base == "conftest.py" || Under(name, "tests", "test")
	case JavaScript:
		return strings.Contains(base, ".test.") || strings.Contains(base, ".spec.") || strings.HasPrefix(base, "test.") ||
			strings.HasPrefix(base, "test-") || Under(name, "tests", "test", "__tests__")
	}
	return false
}

// Match reports whether a file fits one of the patterns. A pattern without a slash is held
// against the file's own name, and one that ends in a slash takes in all of a folder.
func Match(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.HasSuffix(pattern, "/") {
			return strings.HasPrefix(name, pattern)
		}
		against := name
		if !strings.Contains(pattern, "/") {
			against = path.Base(name)
		}
		ok, _ := path.Match(pattern, against) // a policy's patterns are checked as it is read
		return ok
	})
}

// Words splits a shell command roughly, to find the programs and files that it names.
func Words(command string) []string {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"", r) })
	for i, word := range words {
		words[i] = path.Clean(word)
	}
	return words
}
