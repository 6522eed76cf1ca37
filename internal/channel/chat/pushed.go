package chat

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wintermute/internal/core/protocol"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/store"
)

// This file is for services that push messages over a connection. They repeat some, and drop those
// that come while it is down, so the transport reads its history when it connects.

const (
	maxReceipts = 1000
	// overlap is how far out of order messages may arrive.
	overlap = 10 * time.Minute
)

// Pushed is a message under the service's own id for it.
type Pushed struct {
	ID    string
	Place Place
	Sent  time.Time
	Parts []protocol.Part
	Files []File
	// Unsupported is that of Incoming.
	Unsupported string
}

// Add appends a part, unless its text is blank.
func (p *Pushed) Add(origin protocol.Origin, name, text string) {
	if strings.TrimSpace(text) != "" {
		p.Parts = append(p.Parts, protocol.Part{Origin: origin, Name: name, Text: strings.TrimSpace(text)})
	}
}

// AddTyped appends what the owner wrote. Lines that Markdown quotes are not theirs; a code block holds no quotation.
func (p *Pushed) AddTyped(text string) {
	const fence = "```"
	var typed, quoted strings.Builder
	inCode := false
	for text != "" {
		if rest, quotesRest := strings.CutPrefix(text, ">>> "); quotesRest && !inCode {
			quoted.WriteString(rest)
			break
		}
		line, rest, _ := strings.Cut(text, "\n")
		text = rest
		if words, isQuoted := strings.CutPrefix(line, "> "); isQuoted && !inCode {
			quoted.WriteString(words + "\n")
			continue
		}
		typed.WriteString(line + "\n")
		if strings.Count(line, fence)%2 == 1 {
			inCode = !inCode && strings.Contains(rest, fence)
		}
	}
	p.Add(protocol.Owner, "", typed.String())
	p.Add(protocol.Outside, "quotation", quoted.String())
}

// arrivals returns the message as an album if it has several files.
func (p Pushed) arrivals() []Arrival {
	all := []Arrival{{p.Place, Incoming{Parts: p.Parts, Sent: p.Sent, Unsupported: p.Unsupported}}}
	for i, file := range p.Files {
		if i > 0 {
			all = append(all, Arrival{p.Place, Incoming{Sent: p.Sent}})
		}
		all[i].Message.File = &file
		if len(p.Files) > 1 {
			all[i].Message.Album = p.ID
		}
	}
	return slices.DeleteFunc(all, func(a Arrival) bool { return a.Message.IsEmpty() })
}

// receipts tell which messages have been stored.
type receipts struct {
	// Since is the time before which no message is missing.
	Since time.Time `json:"since"`
	IDs   []string  `json:"ids"`
}

func (c *Channel) receipts() store.Slot[receipts] {
	return store.ChatReceipts[receipts](c.transport.Name)
}

// missedSince returns the time from which the service's history may hold messages that were not
// stored. The first call makes that now, so that nothing from before the pairing is answered.
func (c *Channel) missedSince() (since time.Time, err error) {
	err = c.update(func(tx *store.Tx) error {
		r, err := c.receipts().Get(tx)
		if err == nil && r.Since.IsZero() {
			r.Since = time.Now()
			err = c.receipts().Set(tx, r)
		}
		since = r.Since
		return err
	})
	return since, err
}

// ReceiveOnce stores those of the messages that are new, oldest first. They are on the disk when it returns.
// Only one goroutine may call it.
func (c *Channel) ReceiveOnce(messages ...Pushed) error {
	r, err := read(c, c.receipts().Get)
	if err != nil {
		return err
	}
	slices.SortStableFunc(messages, func(a, b Pushed) int { return a.Sent.Compare(b.Sent) })
	var arrivals []Arrival
	for _, m := range messages {
		if slices.Contains(r.IDs, m.ID) {
			continue
		}
		arrivals = append(arrivals, m.arrivals()...)
		r.IDs = append(r.IDs, m.ID)
		if settled := m.Sent.Add(-overlap); settled.After(r.Since) {
			r.Since = settled
		}
	}
	if len(arrivals) == 0 {
		return nil
	}
	r.IDs = r.IDs[max(0, len(r.IDs)-maxReceipts):]
	if err := c.ReceiveAll(arrivals, func(tx *store.Tx) error { return c.receipts().Set(tx, r) }); err != nil {
		return err
	}
	return c.engine.Assistant.Store.Sync()
}

// CatchUp stores the direct messages that came while there was no connection. missed returns those of one owner.
func (c *Channel) CatchUp(missed func(owner Address, since time.Time) ([]Pushed, error)) error {
	since, err := c.missedSince()
	if err != nil {
		return err
	}
	var all []Pushed
	for _, place := range c.transport.Owners {
		messages, err := missed(AddressOf(place), since)
		if isUndeliverable(err) {
			slog.Warn("cannot read the direct messages of an owner", "channel", place.Channel, "error", err)
		} else if err != nil {
			return err
		}
		all = append(all, messages...)
	}
	return c.ReceiveOnce(all...)
}

// Rejected is the error of a connection that will fail again until the owner acts.
type Rejected struct{ Why string }

func (r Rejected) Error() string { return r.Why }

// StayConnected runs one connection after another until ctx ends. One that returns nil was asked to reconnect.
func (c *Channel) StayConnected(ctx context.Context, connection func(context.Context) error) {
	pauses := retry.Pauses(time.Second)
	for ctx.Err() == nil {
		started := time.Now()
		err := connection(ctx)
		if time.Since(started) > time.Minute {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		if limit, ok := errors.AsType[RateLimited](err); ok {
			pause = max(pause, limit.Wait)
		}
		if errors.As(err, new(Rejected)) {
			pause = time.Hour // services ban a bot that keeps trying
		}
		if err != nil && ctx.Err() == nil {
			slog.Error("the connection has ended", "channel", c.transport.Name, "retry_in", pause.Round(time.Second),
				"error", err)
		}
		_ = retry.Sleep(ctx, pause) // the loop ends with ctx
	}
}

// FileToSend returns the name and content of a Message's File.
func (e *Engine) FileToSend(ref string) (name string, data []byte, err error) {
	path, err := e.Assistant.File(ref)
	if err != nil {
		return "", nil, err
	}
	data, err = os.ReadFile(path)
	return filepath.Base(path), data, err
}

// FileIsGone is sent in place of a file that cannot be read any more.
const FileIsGone = "A file was to go here, but it is gone."
