package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"wintermute/internal/app/assistant"
	"wintermute/internal/app/cli"
	"wintermute/internal/connector/memory"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/store"
	"wintermute/internal/core/textfile"
)

const (
	byTerminal     = "terminal"
	maxImportBytes = 64 << 20
)

// action is a command that works on the open assistant.
func action(
	use, short string, args cobra.PositionalArgs, run func(context.Context, *assistant.Assistant, []string) error,
) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		return withAssistant(assistant.Options{}, func(a *assistant.Assistant) error {
			return run(cmd.Context(), a, args)
		})
	}}
}

// change is a command whose first argument is the id of what it changes.
func change(
	use, short string, args cobra.PositionalArgs, what string, run func(tx *store.Tx, id int64, rest string) error,
) *cobra.Command {
	return action(use, short, args, func(_ context.Context, a *assistant.Assistant, args []string) error {
		id, err := parseID(args[0])
		if err != nil {
			return err
		}
		return a.Act(byTerminal, fmt.Sprint(what, " ", id), func(tx *store.Tx) error {
			return run(tx, id, strings.Join(args[1:], " "))
		})
	})
}

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, cli.Usagef("%q is not an id; the list shows them", text)
	}
	return id, nil
}

func memoryCommand() *cobra.Command {
	var asJSON bool
	list := func(_ context.Context, a *assistant.Assistant, _ []string) error {
		all, err := a.Memory.All()
		if err != nil {
			return err
		}
		return printMemories(a, all, asJSON)
	}
	search := func(ctx context.Context, a *assistant.Assistant, args []string) error {
		found, degraded, err := a.Memory.Search(ctx, strings.Join(args, " "), 20)
		if err != nil {
			return err
		}
		if degraded != "" {
			fmt.Fprintln(os.Stderr, degraded)
		}
		return printMemories(a, found, asJSON)
	}
	forget := func(tx *store.Tx, id int64, _ string) error {
		_, err := memory.Forget(tx, id)
		return err
	}
	export := func(_ context.Context, a *assistant.Assistant, _ []string) error { return a.Memory.Export(os.Stdout) }
	cmd := action("memory", "List, search, edit, export and import what the assistant remembers", cobra.NoArgs, list)
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON, one memory a line")
	cmd.AddCommand(
		action("list", "List all memories, newest first", cobra.NoArgs, list),
		action("search WORDS", "Search as recall does", cobra.MinimumNArgs(1), search),
		change("edit ID TEXT", "Replace a memory with your words, which load into every conversation",
			cobra.MinimumNArgs(2), "edited memory", memory.Edit),
		action("keep ID", "Load a memory into every conversation as it is", cobra.ExactArgs(1), keepMemory),
		change("forget ID", "Remove a memory", cobra.ExactArgs(1), "forgot memory", forget),
		action("export", "Print all memories as Markdown", cobra.NoArgs, export),
		importCommand(),
		action("reindex", "Give every memory its vector, and fill Qdrant afresh", cobra.NoArgs, reindexMemories),
	)
	return cmd
}

func printMemories(a *assistant.Assistant, memories []store.Memory, asJSON bool) error {
	listed, err := a.Memory.List(memories)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout) // Flush reports errors
	for _, m := range listed {
		if asJSON {
			_ = cli.JSON(out, m)
			continue
		}
		text := plain.Visible(strings.ReplaceAll(m.Text, "\n", " "))
		_, _ = fmt.Fprintf(out, "%d\t%s\t%s  [%s]\n", m.ID, m.Created.Format(time.DateOnly), text, m.Status)
	}
	return out.Flush()
}

func keepMemory(_ context.Context, a *assistant.Assistant, args []string) error {
	id, err := parseID(args[0])
	if err != nil {
		return err
	}
	return a.Confirm(byTerminal, fmt.Sprint(memory.Remembered, ":", id))
}

func reindexMemories(ctx context.Context, a *assistant.Assistant, _ []string) error {
	if a.Memory.Vectors == nil {
		return cli.Usagef("there are no vectors without an [embeddings] section")
	}
	return a.Memory.Vectors.CatchUp(ctx, a.Store, true)
}

func importCommand() *cobra.Command {
	var own bool
	cmd := action("import FILE", "Add the items and paragraphs of a Markdown file, such as an export or a MEMORY.md",
		cobra.ExactArgs(1),
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			text, err := textfile.Read(args[0], maxImportBytes)
			if err != nil {
				return err
			}
			if strings.ContainsAny(text, "\x00\ufffd") {
				return cli.Usagef("%s is not text in UTF-8; save it as that, and import it again", args[0])
			}
			memories := memory.Parse(text)
			if len(memories) == 0 {
				return cli.Usagef("%s holds no list item or paragraph", args[0])
			}
			// Anyone can write a file that looks like an export, so what it says of loading needs the flag too.
			marked := slices.ContainsFunc(memories, func(m store.Memory) bool { return m.Standing != store.Waiting })
			if marked && !own {
				return cli.Usagef(`%s marks text to load into every conversation, in "loads as" comments; `+
					`check those and add --keep, or remove them`, args[0])
			}
			for i := 0; own && !marked && i < len(memories); i++ {
				memories[i].Standing = store.Confirmed
			}
			added, err := a.Memory.Import(memories)
			if err != nil {
				return err
			}
			fmt.Printf("Imported %d memories; %d were there already.\n", added, len(memories)-added)
			if a.Memory.Vectors != nil {
				if err := a.Memory.Vectors.CatchUp(ctx, a.Store, false); err != nil {
					return fmt.Errorf("%w; \"wintermute memory reindex\" makes the missing vectors", err)
				}
			}
			return nil
		})
	cmd.Flags().BoolVar(&own, "keep", false,
		"you wrote or have checked the file, so load it into every conversation; of an export, what it marks")
	return cmd
}

func undoCommand() *cobra.Command {
	return action("undo REF", "Take back a change, such as a memory or a note, by its reference under the reply",
		cobra.ExactArgs(1),
		func(_ context.Context, a *assistant.Assistant, args []string) error {
			return a.Undo(byTerminal, args[0])
		})
}
