package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"wintermute/internal/connector/shell"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/tool"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/toolchain"
)

const maxNotes = 10

func (c *Checkout) planRun(turn *tool.Turn, a struct {
	Command string `json:"command"`
}) (tool.Step, error) {
	if err := shell.CheckCommand(a.Command); err != nil {
		return tool.Step{}, err
	}
	return tool.Step{
		Action: policy.Action{Kind: policy.Run}, Summary: a.Command, Reads: resource,
		Timeout: 24 * time.Hour, // the jail's limit comes first, and keeps the output
		Run:     func(ctx context.Context) (tool.Result, error) { return c.run(ctx, a.Command, turn.ResultBytes) },
	}, nil
}

func (c *Checkout) run(ctx context.Context, command string, room int) (tool.Result, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	copied, setups, err := c.copyFor(ctx, command)
	defer toolchain.Remove(copied)
	if err != nil {
		return tool.Result{}, err
	}
	ran, err := c.Kit.Jail(copied, sandbox.Writable, setups...).Run(ctx, nil, "bash", "-c", "exec 2>&1\n"+command)
	var result tool.Result
	notes := []string{fmt.Sprint("exit status ", ran.Exit)}
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		notes = []string{limit.Error(), "nothing that it wrote was kept"}
	} else if err != nil {
		return result, err
	} else {
		kept, refused, err := c.takeBack(ctx, copied)
		if err != nil {
			return result, err
		}
		if len(kept) > 0 {
			result.Changed = resource
			notes = append(notes, "changed: "+plain.Line(strings.Join(kept, ", "), 500))
		}
		notes = append(notes, Describe(refused, maxNotes)...)
	}
	for _, setup := range setups {
		if setup.Download != nil && ran.Exit != 0 {
			notes = append(notes, "dependencies could not be downloaded: "+plain.Line(setup.Download.Error(), 300))
		}
	}
	note := plain.Cut("["+strings.Join(notes, "]\n[")+"]", room/2)
	output := strings.ReplaceAll(secret.Redact(strings.ToValidUTF8(ran.Text(), "\ufffd")), toolchain.Source+"/", "")
	result.Parts = tool.Text(protocol.Model, strings.TrimSpace(plain.Middle(output, room-len(note))+"\n"+note)).Parts
	return result, nil
}

// copyFor makes the disposable copy on which a command runs. The caller removes it.
func (c *Checkout) copyFor(ctx context.Context, command string) (dir string, setups []toolchain.Setup, err error) {
	dir = c.Scratch + "/command"
	if err := os.CopyFS(dir, c.root.FS()); err != nil {
		return dir, nil, err
	}
	setups, err = c.tools(ctx, command)
	return dir, setups, err
}

// Lend gives a coder a jail with a copy of the checkout. Whatever came of that, it then takes back
// what may be written, and returns the files that may not.
func (c *Checkout) Lend(ctx context.Context, more []toolchain.Setup, work func(sandbox.Jail)) ([]RefusedFile, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	copied, setups, err := c.copyFor(ctx, "")
	defer toolchain.Remove(copied)
	if err != nil {
		return nil, err
	}
	work(c.Kit.Jail(copied, sandbox.Writable, append(setups, more...)...))
	_, refused, err := c.takeBack(ctx, copied)
	return refused, err
}

// Describe returns a note on each of the first files that were not kept, and one that counts the rest.
func Describe(refused []RefusedFile, most int) (notes []string) {
	for _, f := range refused[:min(len(refused), most)] {
		notes = append(notes, "not kept: "+plain.Line(f.Name, 200)+": "+refusal.From(f.Why).Text)
	}
	if len(refused) > most {
		notes = append(notes, fmt.Sprintf("%d more files were not kept", len(refused)-most))
	}
	return notes
}

// tools furnishes the jail by the project and its policy. A command's own words mount nothing.
func (c *Checkout) tools(ctx context.Context, command string) ([]toolchain.Setup, error) {
	stack, err := languages.Detect(ctx, c.Tree)
	edited := slices.Collect(maps.Keys(c.changes))
	programs := slices.Clone(c.Policy.Jail.Tools)
	var used []lang.Language
	for _, language := range languages.All {
		isNew := slices.ContainsFunc(edited, func(name string) bool { return languages.NeedsToolchain(language, name) })
		if isNew || stack.Project(language) != nil {
			used = append(used, language)
			programs = append(programs, language.Facts().Programs...)
		}
	}
	languages.Precompile(ctx, used, lang.Build{
		Kit: c.Kit, Checkout: func() (string, error) { return c.Dir, nil },
		Files: c.Tree.Paths(), Edited: edited, Command: command,
	})
	argus := c.Policy.Argus
	commands := []string{argus.Test, *cmp.Or(argus.Lint, new("")), *cmp.Or(argus.Format, new(""))}
	return append(languages.Setups(c.Kit, used), toolchain.Programs(programs, commands...)...), err
}
