// Package mutant is for tests alone. It builds a copy of a binary whose guards can be removed,
// and proves that each row of its drill turns red without its guard.
//
// The copy is compiled from an overlay, so the source and the shipped binary have no such
// switch. A guard is off when the executable's name lists it, which also reaches confined children.
package mutant

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"wintermute/internal/drill"
)

// Guard is an edit that removes a guard. In New, OFF stands for "this guard is off".
type Guard struct {
	Name string
	// File is relative to internal/, and holds Old exactly once.
	File, Old, New string
}

// Before removes a guard by running a statement ahead of the code that starts with at.
func Before(name, file, at, statement string) Guard {
	return Guard{name, file, at, "if OFF { " + statement + " }\n" + at}
}

// Unless removes a guard by making its condition false.
func Unless(name, file, condition string) Guard {
	return Guard{name, file, condition, "(!OFF && " + condition + ")"}
}

const switchSource = `

func mutantOff(guard string) bool {
	return mutantstrings.Contains(mutantName+"+", "+"+guard+"+")
}

var mutantName, _ = mutantos.Executable()
`

// Prove builds the command with the guards made removable. With all in place its drill must
// pass. Then each attempt must get through when the guards that removed names for it are off.
func Prove(t *testing.T, command string, guards []Guard, removed map[string]string) {
	binary := build(t, command, guards)
	whole := run(t, binary)
	for _, row := range whole.Rows {
		if row.Status == drill.Absent && os.Getenv("CI") != "true" {
			continue
		}
		if row.Status != drill.Stopped {
			t.Errorf("with every guard in place: %+v", row)
			continue
		}
		t.Run(row.ID, func(t *testing.T) {
			off := strings.Fields(removed[row.ID])
			if len(off) == 0 || slices.ContainsFunc(off, func(name string) bool {
				return !slices.ContainsFunc(guards, func(g Guard) bool { return g.Name == name })
			}) {
				t.Fatalf("name the guards that stop this attempt, not %q", off)
			}
			weakened := binary + "+" + row.ID + "-without+" + strings.Join(off, "+")
			if err := os.Link(binary, weakened); err != nil {
				t.Fatal(err)
			}
			if report := run(t, weakened, row.ID); report.OK || report.Rows[0].Status != drill.Through {
				t.Errorf("without %s: %+v", off, report.Rows[0])
			}
		})
	}
}

func run(t *testing.T, binary string, ids ...string) (report drill.Report) {
	t.Helper()
	out, failure := exec.CommandContext(t.Context(), binary, append([]string{"drill", "--json"}, ids...)...).Output()
	if err := json.Unmarshal(out, &report); err != nil || report.OK != (failure == nil) {
		t.Fatalf("the drill ended with %v and printed %s", failure, out)
	}
	return report
}

func build(t *testing.T, command string, guards []Guard) string {
	root, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		t.Fatal(err)
	}
	sources, hasSwitch := map[string]string{}, map[string]bool{}
	for _, g := range guards {
		path := filepath.Join(strings.TrimSpace(string(root)), "internal", g.File)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sources[path] = string(source)
		}
		if n := strings.Count(sources[path], g.Old); n != 1 {
			t.Fatalf("guard %s: %s holds %q %d times", g.Name, g.File, g.Old, n)
		}
		sources[path] = strings.Replace(sources[path], g.Old, strings.ReplaceAll(g.New, "OFF", fmt.Sprintf("mutantOff(%q)", g.Name)), 1)
		if dir := filepath.Dir(path); !hasSwitch[dir] {
			hasSwitch[dir] = true
			sources[path] = strings.Replace(sources[path], "\nimport ", "\nimport mutantos \"os\"\nimport mutantstrings \"strings\"\nimport ", 1) + switchSource
		}
	}
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range sources {
		overlay.Replace[path] = write(fmt.Sprintf("%d.go", len(overlay.Replace)), []byte(source))
	}
	encoded, _ := json.Marshal(overlay)
	binary := filepath.Join(dir, "mutant")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-overlay", write("overlay.json", encoded), "-o", binary, command)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}
