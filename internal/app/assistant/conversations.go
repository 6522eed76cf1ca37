package assistant

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"wintermute/internal/connector/memory"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

// WhatDeletingLeaves is told to the owner who deletes a conversation.
const WhatDeletingLeaves = "What stays: the memories, notes and other changes that it made, " +
	"what other conversations recalled of it, your backups, " +
	"and its tool calls with their arguments in the audit log."

// expiryPause is how often a running assistant looks for conversations that have expired.
const expiryPause = time.Hour

// Conversations returns the owner's conversations, the latest used first. With words, it returns those
// whose title or name holds them, or that have a message in which each of them starts a word.
func (a *Assistant) Conversations(ctx context.Context, words string, limit int) ([]store.Conversation, error) {
	words = strings.TrimSpace(words)
	if words == "" {
		return store.Read(a.Store, func(tx *store.Tx) ([]store.Conversation, error) {
			return tx.Conversations(Name, limit)
		})
	}
	if err := a.Memory.IndexConversations(ctx); err != nil {
		return nil, err
	}
	return store.Read(a.Store, func(tx *store.Tx) ([]store.Conversation, error) {
		return tx.FindConversations(Name, words, memory.PrefixQuery(words), limit)
	})
}

// Conversation returns the owner's conversation of a name, and fails if there is none.
func (a *Assistant) Conversation(name string) (store.Conversation, error) {
	c, err := store.Read(a.Store, func(tx *store.Tx) (store.Conversation, error) { return tx.Conversation(name) })
	if err == nil && c.Agent != Name {
		err = refusal.New(refusal.NotFound, "there is no conversation %q", plain.Line(name, 100))
	}
	return c, err
}

// Rename gives a conversation a new title. Its name stays. by names the channel.
func (a *Assistant) Rename(by, name, title string) error {
	c, err := a.Conversation(name)
	if err != nil {
		return err
	}
	if strings.TrimSpace(plain.Text(title)) == "" {
		return refusal.New(refusal.InvalidRequest, "the title is empty")
	}
	// The log outlasts the conversation, so it does not get the title.
	return a.Act(by, "renamed the conversation "+name, func(tx *store.Tx) error { return tx.SetTitle(c.ID, title) })
}

// Delete removes conversations from the store's files, with their scratch folders and the files that
// they handed over. It deletes none if a name is unknown. by names the channel.
func (a *Assistant) Delete(ctx context.Context, by string, names ...string) error {
	for _, name := range names {
		if _, err := a.Conversation(name); err != nil {
			return err
		}
	}
	return a.deleteAll(ctx, by, names)
}

func (a *Assistant) deleteAll(ctx context.Context, by string, names []string) error {
	var failures []error
	for _, name := range names {
		err := a.Broker.Delete(ctx, name, a.removeFiles)
		if err == nil {
			summary := "deleted the conversation " + name
			err = a.Log.Write(audit.Record{Kind: audit.OwnerAction, Summary: summary, By: by})
		}
		failures = append(failures, err)
	}
	return errors.Join(append(failures, a.Store.Purge())...)
}

func (a *Assistant) removeFiles(conversation int64) error {
	refs, err := store.Read(a.Store, func(tx *store.Tx) ([]string, error) { return tx.FilesOf(conversation) })
	if err != nil {
		return err
	}
	for _, ref := range refs {
		path, gone := a.File(ref)
		if gone != nil {
			continue
		}
		if err := os.RemoveAll(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot remove a file of the conversation: %w", err)
		}
	}
	return a.shell.Discard(conversation)
}

// Expire deletes the conversations that conversations.keep_days no longer keeps, and finishes a
// deletion that a crash interrupted.
func (a *Assistant) Expire(ctx context.Context) error {
	days := a.Config.Conversations.KeepDays
	if days == 0 {
		return a.Store.Purge()
	}
	names, err := store.Read(a.Store, func(tx *store.Tx) ([]string, error) {
		return tx.ConversationsUnusedSince(time.Now().AddDate(0, 0, -days))
	})
	if err != nil {
		return err
	}
	return a.deleteAll(ctx, "conversations.keep_days", names)
}

// KeepExpiring calls Expire now and then, until ctx ends.
func (a *Assistant) KeepExpiring(ctx context.Context) {
	retry.Every(ctx, expiryPause, "cannot delete old conversations", a.Expire)
}
