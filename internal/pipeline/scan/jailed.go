package scan

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"wintermute/internal/core/plain"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/textfile"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/toolchain"
)

// Linked is a scanner in this binary. It runs in the jail, and reads files below the working directory.
type Linked func(files []string) Result

// RunIfJailed never returns in a process that RunLinked started, for gitleaks or one of the other scanners.
func RunIfJailed(others map[string]Linked) {
	linked := map[string]Linked{"gitleaks": gitleaksFiles}
	maps.Copy(linked, others)
	if len(os.Args) != 2 || os.Args[0] != toolchain.Self || linked[os.Args[1]] == nil {
		return
	}
	var files []string
	err := json.NewDecoder(os.Stdin).Decode(&files)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(linked[os.Args[1]](files))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Scanner scans files, given by their paths in a checkout on the host.
type Scanner func(ctx context.Context, kit *toolchain.Kit, checkout string, files []string) Result

// RunLinked starts this binary in a jail, as the named linked scanner.
func RunLinked(ctx context.Context, jail sandbox.Jail, tool string, files []string) Result {
	list, _ := json.Marshal(files) // strings always encode
	out, err := jail.Run(ctx, bytes.NewReader(list), toolchain.Self, tool)
	var result Result
	if err != nil || out.Exit != 0 || json.Unmarshal(out.Stdout, &result) != nil {
		return Crashed(tool, files, out, err)
	}
	return result
}

// Failed is the result of a scanner that covered none of its files.
func Failed(tool string, files []string, reason, remedy string) Result {
	var result Result
	for _, file := range files {
		result.Gaps = append(result.Gaps, Gap{Tool: tool, File: file, Reason: reason, Remedy: remedy})
	}
	return result
}

// NotInstalled is the result of a scanner that the setup command has yet to install.
func NotInstalled(tool string, files []string, reason string) Result {
	result := Failed(tool, files, reason, "Run: wintermute-pipeline setup")
	for i := range result.Gaps {
		result.Gaps[i].NotInstalled = true
	}
	return result
}

// Crashed is the result of a scanner whose program could not run, or printed nothing usable.
func Crashed(tool string, files []string, out sandbox.Result, err error) Result {
	if err != nil {
		return Failed(tool, files, err.Error(),
			"If a limit was reached, raise it under [jail] in the policy on the base branch.")
	}
	return Failed(tool, files,
		fmt.Sprintf("it ended with status %d and no usable result: %s", out.Exit, plain.Line(string(out.Stderr), 500)),
		"Run the scanner by hand to see why it fails; in the jail it has no network and no home.")
}

// Sources reads the files of a checkout, and nothing that a link in it points to outside.
type Sources struct {
	dir   string
	lines map[string][]string
}

// NewSources reads the checkout in dir.
func NewSources(dir string) *Sources { return &Sources{dir: dir, lines: map[string][]string{}} }

// Lines returns a file's lines, or nil if it leads outside the checkout.
func (s *Sources) Lines(file string) []string {
	if lines, ok := s.lines[file]; ok {
		return lines
	}
	s.lines[file] = nil
	if resolved, err := filepath.EvalSymlinks(filepath.Join(s.dir, file)); err == nil {
		if dir, _ := filepath.EvalSymlinks(s.dir); strings.HasPrefix(resolved, dir+"/") {
			text, _ := textfile.Read(resolved, git.MaxText) // a finding can do without its code
			s.lines[file] = strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
		}
	}
	return s.lines[file]
}

// Code returns the lines from first to last, counted from 1.
func (s *Sources) Code(file string, first, last int) string {
	lines := s.Lines(file)
	if first < 1 || first > len(lines) {
		return ""
	}
	return strings.Join(lines[first-1:min(max(first, last), len(lines))], "\n")
}

// Relative turns a path in the jail into one in the checkout.
func Relative(path string) string {
	return filepath.Clean(strings.TrimPrefix(path, toolchain.Source+"/"))
}

// Arguments spells files so that none can be taken for an option.
func Arguments(files []string) []string {
	args := make([]string, len(files))
	for i, file := range files {
		args[i] = "./" + file
	}
	return args
}
