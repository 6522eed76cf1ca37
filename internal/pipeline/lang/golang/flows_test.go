package golang

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/txtar"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/lang/langtest"
)

// TestFlows checks testdata/flows.txtar, in which a comment "// want RULE" marks each line that must be found.
// All other lines are safe twins.
func TestFlows(t *testing.T) {
	files := gittest.Files{}
	want := map[string]string{}
	marker := regexp.MustCompile(`// want (.*)`)
	for _, file := range langtest.Must(txtar.ParseFile("testdata/flows.txtar")).Files {
		files[file.Name] = string(file.Data)
		for i, line := range strings.Split(string(file.Data), "\n") {
			if match := marker.FindStringSubmatch(line); match != nil {
				want[fmt.Sprint(file.Name, ":", i+1)] = match[1]
			}
		}
	}
	repo := gittest.New(t, files)
	loaded := langtest.Must(packages.Load(&packages.Config{Mode: packages.LoadSyntax, Dir: repo.Dir}, "./..."))
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the cases do not compile")
	}
	got := map[string]string{}
	for _, found := range newProgram(loaded).flows() {
		position := loaded[0].Fset.Position(found.at.Pos())
		place := fmt.Sprint(strings.TrimPrefix(position.Filename, repo.Dir+"/"), ":", position.Line)
		got[place] = strings.TrimSpace(got[place] + " " + found.rule)
	}
	for _, place := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[place] != want[place] {
			t.Errorf("%s: got %q, want %q", place, got[place], want[place])
		}
	}
}
