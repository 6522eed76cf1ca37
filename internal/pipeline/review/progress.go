package review

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"wintermute/internal/plain"
)

// ShowProgress returns a function that prints a line for each finished step.
// On a terminal, a last line names the steps that are under way.
func ShowProgress(w *os.File) func(Step) {
	var mu sync.Mutex
	var running []string
	width, _, notTerminal := term.GetSize(int(w.Fd()))
	live := notTerminal == nil && width > 20 && os.Getenv("TERM") != "dumb"
	return func(step Step) {
		mu.Lock()
		defer mu.Unlock()
		if live {
			_, _ = io.WriteString(w, "\r\x1b[K")
		}
		if name := step.Reviewer + ": " + step.Name; step.Outcome == "" {
			running = append(running, name)
		} else {
			running = slices.DeleteFunc(running, func(other string) bool { return other == name })
			mark := good.Render("✓")
			if !step.OK {
				mark = bad.Render("✗")
			}
			_, _ = lipgloss.Fprintf(w, "  %s %s  %-14s %s %s\n", mark, step.Reviewer, line(step.Name), step.Outcome, faint.Render(fmt.Sprintf("(%.1fs)", step.Took.Seconds())))
		}
		if live && len(running) > 0 {
			_, _ = lipgloss.Fprint(w, faint.Render("  "+plain.Line("… "+strings.Join(running, ", "), width-3)))
		}
	}
}
