package chat

import (
	"slices"
	"strings"

	"wintermute/internal/app/assistant"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/store"
)

const (
	newCommand   = "new"
	stopCommand  = "stop"
	retryCommand = "retry"
)

// Command is a slash command. Every channel has them all.
type Command struct {
	Name string
	// Help follows the name in the list of commands.
	Help string
	// alias is another name, which is not listed.
	alias string
	// bare is set if text after the name would be lost, or may mean something else, as in "/keep it short".
	bare bool
	// run is nil for a command that starts a turn.
	run func(*room, Incoming) (Result, error)
}

// Result is the answer to a command.
type Result struct {
	Note Note
	// StartsAfresh is set if the owner wants a new conversation.
	StartsAfresh bool
	// First is that conversation's first message, unless it is empty.
	First Incoming
	// Resumes names the conversation to go on with, if the owner has picked one.
	Resumes string
}

// Commands returns the commands, in the order in which they are listed.
func Commands() []Command {
	return []Command{
		{Name: newCommand, Help: "starts a fresh conversation, with any text that follows", run: (*room).startAfresh},
		{Name: "resume", Help: "lists your conversations, or goes on with one", run: (*room).resumeConversation},
		{Name: retryCommand, Help: "has your last message answered again", bare: true},
		{Name: "model", Help: "lists the models, or switches this conversation to one", run: (*room).model},
		{Name: stopCommand, Help: "ends the turn; messages that wait stay unanswered", run: (*room).stop},
		{Name: assistant.Research, Help: "QUESTION has the reader look it up on the web, without asking you"},
		{Name: "undo", Help: "takes back the latest memory, note or other change", bare: true, run: (*room).undo},
		{Name: "keep", Help: "loads the latest memory into every conversation", bare: true, run: (*room).keep},
		{Name: "usage", Help: "shows today's tokens against the budget", bare: true, run: (*room).usage},
		{Name: "help", Help: "shows this list", alias: "start", run: (*room).help},
	}
}

// startsTurn reports whether the message is for the assistant, and not for the engine.
func (in Incoming) startsTurn() bool {
	name := in.Command()
	return name == "" || name == assistant.Research || name == retryCommand && in.argument() == ""
}

func findCommand(name string) (Command, bool) {
	for _, command := range Commands() {
		if name != "" && (name == command.Name || name == command.alias) {
			return command, true
		}
	}
	return Command{}, false
}

// runCommand runs a message that starts no turn.
func (r *room) runCommand(in Incoming) (Result, error) {
	name := in.Command()
	if command, known := findCommand(name); known {
		if command.bare && in.argument() != "" {
			return Result{}, refusal.New(refusal.InvalidRequest, "/%s takes no text, so nothing was done.", name)
		}
		return command.run(r, in)
	}
	if r.transport.Leave != nil && (name == "quit" || name == "exit") {
		r.transport.Leave()
		return Result{}, nil
	}
	return Result{}, refusal.New(refusal.InvalidRequest, "There is no such command; /help lists them.")
}

func noted(text string) Result { return Result{Note: Note{Text: text}} }

func (r *room) startAfresh(in Incoming) (Result, error) {
	result := Result{StartsAfresh: true}
	if text := in.argument(); text != "" || len(in.Parts) > 1 {
		result.First = in
		result.First.Parts = slices.Concat(Typed(text).Parts, in.Parts[1:])
	}
	return result, nil
}

// model lists the configured models, or switches the conversation to one.
func (r *room) model(in Incoming) (Result, error) {
	a := r.engine.Assistant
	conversation, err := r.currentConversation()
	if err != nil {
		return Result{}, err
	}
	if wanted := in.argument(); wanted != "" {
		chosen, err := a.ChooseModel(r.place.Channel, conversation, wanted)
		if err != nil {
			return Result{}, err
		}
		return Result{Note: Note{Text: "This conversation now uses", Quote: chosen.Name}}, nil
	}
	current, _ := a.ModelOf(conversation) // then none is marked
	var list strings.Builder
	for _, choice := range a.Config.ModelChoices() {
		list.WriteString("\n" + choice.Key + ": " + choice.Name)
		if choice.Key == current.Key {
			list.WriteString(" (in use)")
		}
	}
	const hint = "/model NAME switches this conversation to one of these:"
	return Result{Note: Note{Text: hint, Quote: list.String()}}, nil
}

// stop runs only in a channel without a Sender, which may be watching a turn of another channel.
// Elsewhere room.accept has dealt with the command.
func (r *room) stop(Incoming) (Result, error) {
	var marked []int64
	err := r.update(func(tx *store.Tx) (err error) {
		marked, err = r.markStopped(tx)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	note := r.interrupt(marked)
	if r.engine.turns.stop(r.place.Conversation) {
		return Result{}, nil
	}
	return Result{Note: note}, nil
}

// undo takes back the latest change. Whether that works or not, the next /undo moves on to the one before.
func (r *room) undo(Incoming) (Result, error) {
	change, found, err := r.latestChange(func(shownChange) bool { return true })
	if err != nil || !found {
		return noted("There is nothing to undo."), err
	}
	err = r.editChanges(func(shown []shownChange) []shownChange {
		return slices.DeleteFunc(shown, func(other shownChange) bool { return other.Ref == change.Ref })
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Note: Note{Text: undone, Quote: change.Text}}, r.engine.Assistant.Undo(r.place.Channel, change.Ref)
}

func (r *room) keep(in Incoming) (Result, error) {
	change, found, err := r.latestChange(func(change shownChange) bool {
		// A /keep that was typed ahead must not confirm what the owner had not seen.
		return change.Confirmable && change.Shown.Before(in.Arrived)
	})
	if err != nil || !found {
		return noted("There is nothing to keep."), err
	}
	err = r.engine.Assistant.Confirm(r.place.Channel, change.Ref)
	return Result{Note: Note{Text: confirmed, Quote: change.Text}}, err
}

func (r *room) usage(Incoming) (Result, error) {
	text, err := r.engine.Assistant.UsageText()
	return noted(text), err
}

// help lists the commands, and then what is switched off and why.
func (r *room) help(Incoming) (Result, error) {
	var lines []string
	for _, command := range Commands() {
		lines = append(lines, "/"+command.Name+" "+command.Help)
	}
	paragraphs := []string{strings.Join(lines, "\n")}
	if !r.place.Shared { // a warning may name the owner's files and servers
		paragraphs = slices.Concat(paragraphs, r.engine.Assistant.Warnings)
	}
	if r.transport.Keys != "" {
		paragraphs = append(paragraphs, r.transport.Keys)
	}
	return noted(strings.Join(paragraphs, "\n\n")), nil
}
