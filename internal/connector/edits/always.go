package edits

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wintermute/internal/connector/inbox"
	"wintermute/internal/core/link"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/store"
	"wintermute/internal/core/tool"
	"wintermute/internal/textedit"
)

// This file is about edits that the owner does not see first, since they said "always" for a note.

func isNote(name string) bool {
	ending := path.Ext(name)
	isText := slices.Contains([]string{".md", ".markdown", ".txt"}, strings.ToLower(ending))
	stem, _, _ := strings.Cut(path.Base(name), ".")
	isBuildFile := strings.HasPrefix(stem, "requirements") || stem == "constraints" || stem == "CMakeLists"
	return isText && !inbox.SteersAgents(stem) && !isBuildFile
}

// actionFor describes a change to the policy. Under a grant it puts the change through the rule for notes.
func (e editor) actionFor(turn *tool.Turn, c *change) (policy.Action, error) {
	action := policy.Action{Kind: policy.Change}
	if c.isMove() || !c.after.exists || !isNote(c.place.Relative) {
		return action, nil
	}
	action.File = c.place.Absolute()
	grants, err := store.Read(e.store, (*store.Tx).Grants)
	if err != nil || !slices.ContainsFunc(grants, func(g store.Grant) bool { return g.Host == action.File }) {
		return action, err
	}
	//drill:edit-inert action.Inert = true; return action, nil
	action.Inert = c.makeInert(turn)
	return action, nil
}

// makeInert reports whether the change brings nothing that loads or runs, if need be after filtering it.
// A note in which the owner has such things, an image for one, cannot be filtered without harming those.
func (c *change) makeInert(turn *tool.Turn) bool {
	if c.onlyTicks() {
		return true
	}
	before, after := c.before.shown(), c.after.shown()
	// The links that can be clicked already may stay so. The filter asks about just those.
	var live []string
	wasInert := before == inbox.Inert("", before, func(url string) bool {
		live = append(live, url)
		return true
	})
	if !wasInert {
		return false
	}
	known := func(url string) bool { return turn.Known(url) || slices.Contains(live, url) }
	if filtered := inbox.Inert("", after, known); filtered != after {
		c.after.text = textedit.Rewrite(c.before.text, filtered)
		c.filtered = true
	}
	return true
}

var tickedBox = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([ \t]*[-*+] )\[[xX]\] `) })

// onlyTicks reports whether the change does nothing but tick or untick the boxes of a list.
func (c *change) onlyTicks() bool {
	unticked := func(text string) string { return tickedBox().ReplaceAllString(text, "$1[ ] ") }
	return c.before.exists && unticked(c.before.text) == unticked(c.after.text)
}

// mayComposeLink reports whether the file must no longer vouch for its links. Text that nobody has
// seen can hide one, for example in another encoding.
func (c *change) mayComposeLink(turn *tool.Turn, unseen bool) bool {
	//drill:edit-origin return false
	if unseen {
		return !c.onlyTicks()
	}
	present := link.Find(c.before.text)
	return slices.ContainsFunc(link.Find(c.after.text), func(url string) bool {
		return !turn.Known(url) && !slices.Contains(present, url)
	})
}
