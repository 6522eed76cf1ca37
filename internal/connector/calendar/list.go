package calendar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"wintermute/internal/connector"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/tool"
)

const (
	maxRangeDays = 732
	// Up to fewEvents are listed with all their notes and people.
	fewEvents = 3
)

type listArguments struct {
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	Query string `json:"query,omitempty"`
	Free  bool   `json:"free,omitempty"`
}

func (cs calendars) planList(turn *tool.Turn, args listArguments) (tool.Step, error) {
	within, err := cs.rangeOf(args)
	if err != nil {
		return tool.Step{}, err
	}
	isWholeDays := within.start.Equal(midnight(within.start, 0)) && within.end.Equal(midnight(within.end, 0))
	summary := strings.TrimSuffix(within.describe(isWholeDays), " all day")
	run := func(ctx context.Context) (tool.Result, error) {
		events, problems, err := cs.gather(ctx, within)
		if err != nil {
			return tool.Result{}, err
		}
		var entries []protocol.Part
		if args.Free {
			entries = freeTime(events, within)
		} else {
			entries = eventEntries(events, args.Query)
		}
		heading := "Times are the owner's."
		if args.To == "" && (args.From == "" || args.Query != "") { // the model has not chosen the range
			heading += " Looked at: " + summary + "."
		}
		heading = strings.Join(append([]string{heading}, problems...), "\n")
		result := tool.Text(protocol.Model, heading)
		result.Parts = append(result.Parts, fit(entries, turn.ResultBytes-len(heading))...)
		result.Failure = strings.Join(problems, " ")
		return result, nil
	}
	return tool.Step{Action: policy.Action{Kind: policy.Query}, Summary: summary, Reads: resource, Run: run}, nil
}

// rangeOf starts today by default. Without an end it is that day, or a week if it has no start either.
// A search for words with neither takes a year.
func (cs calendars) rangeOf(args listArguments) (span, error) {
	start, _, err := connector.ParseTime("from", args.From, cs.zone)
	if err != nil {
		return span{}, err
	}
	end, endIsDate, err := connector.ParseTime("to", args.To, cs.zone)
	if err != nil {
		return span{}, err
	}
	days := 1
	if start.IsZero() {
		start = midnight(time.Now().In(cs.zone), 0)
		days = 7
		if args.Query != "" {
			days = 366
		}
	}
	if end.IsZero() {
		end = midnight(start, days)
	} else if endIsDate {
		end = midnight(end, 1)
	}
	if !end.After(start) || end.After(midnight(start, maxRangeDays)) {
		return span{}, refusal.New(refusal.InvalidArguments, "to must lie after from, by at most two years.")
	}
	return span{start, end}, nil
}

// gather returns the events of all calendars in order, and what it had to leave out.
// It fails only if no calendar can be read.
func (cs calendars) gather(ctx context.Context, within span) (events []event, problems []string, err error) {
	type answer struct {
		events     []event
		unreadable int
		err        error
	}
	answers := make([]answer, len(cs.all))
	var tasks sync.WaitGroup
	for i, c := range cs.all {
		tasks.Go(func() { answers[i].events, answers[i].unreadable, answers[i].err = c.events(ctx, within) })
	}
	tasks.Wait()
	failures := 0
	for i, a := range answers {
		if name := cs.all[i].name; a.err != nil {
			failures++
			problems = append(problems, fmt.Sprintf("The calendar %s could not be read: %v", name, a.err))
		} else if a.unreadable > 0 {
			problems = append(problems, fmt.Sprintf("In %s, %d events of any date cannot be read.", name, a.unreadable))
		}
		events = append(events, a.events...)
	}
	if failures == len(cs.all) {
		return nil, nil, errors.New(strings.Join(problems, "; "))
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.start.Compare(b.start) })
	return events, problems, nil
}

func eventEntries(events []event, query string) []protocol.Part {
	events = slices.DeleteFunc(events, func(e event) bool { return !e.mentions(query) })
	detail := 160
	if len(events) <= fewEvents {
		detail = 2000
	}
	var entries []protocol.Part
	for _, e := range events {
		entries = append(entries, protocol.Part{Origin: e.origin(), Text: e.entry(detail)})
	}
	return entries
}

// freeTime lists the gaps between events, which are in order, day by day.
func freeTime(events []event, within span) []protocol.Part {
	var entries []protocol.Part
	free := within.start
	addUpTo := func(end time.Time) {
		for free.Before(end) {
			gap := span{free, slices.MinFunc([]time.Time{end, midnight(free, 1)}, time.Time.Compare)}
			entries = append(entries, protocol.Part{Origin: protocol.Outside, Text: gap.describe(false) + " free"})
			free = gap.end
		}
	}
	for _, e := range events {
		if e.isBusy() && e.end.After(e.start) && e.end.After(free) {
			addUpTo(e.start)
			free = e.end
		}
	}
	addUpTo(within.end)
	return entries
}

// fit returns as many entries as there is room for, joined where they have the same origin.
func fit(entries []protocol.Part, room int) []protocol.Part {
	if len(entries) == 0 {
		return []protocol.Part{{Origin: protocol.Model, Text: "None."}}
	}
	var parts []protocol.Part
	for i, entry := range entries {
		room -= len(entry.Text) + 1
		if room < 0 && i > 0 {
			date := entry.Text[:len(dayLayout)]
			note := fmt.Sprintf("[%d more, starting %s. Ask again from there.]", len(entries)-i, date)
			return append(parts, protocol.Part{Origin: protocol.Model, Text: note})
		}
		if last := len(parts) - 1; last >= 0 && parts[last].Origin == entry.Origin {
			parts[last].Text += "\n" + entry.Text
		} else {
			parts = append(parts, entry)
		}
	}
	return parts
}
