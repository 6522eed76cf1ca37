package phases

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"wintermute/internal/core/audit"
	"wintermute/internal/core/broker"
	"wintermute/internal/core/event"
	"wintermute/internal/core/gate"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/protocol"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/textfile"
	"wintermute/internal/core/tool"
	"wintermute/internal/pipeline/checkout"
	"wintermute/internal/pipeline/coder"
	"wintermute/internal/pipeline/flow"
)

const (
	// sessionTime is how long a person's session with a coder may last.
	sessionTime = 24 * time.Hour
	// A coder has none of our tools, so it leaves its requests in files of its home folder.
	dependencyFile = "dependencies.txt"
	handBackFile   = "return_tests.txt"
	// findingsFile tells a person's coder what the review found.
	findingsFile = "findings.md"
	maxNotKept   = 20
)

const coderNote = "\n# Where you are\n\nYou have no network. Files that you may not write are put back afterwards. " +
	"Commit nothing: the files as you leave them count.\n" +
	"To ask for a package, write its name and one exact version, apart by a space, on a line of ~/" + dependencyFile +
	", and end. To call return_tests, write the reason into ~/" + handBackFile + ", and end.\n"

// coder has the run's coding agent do what our own would have been asked to.
func (j *job) coder(
	ctx context.Context, request broker.Request, files *checkout.Checkout, asked *requests,
) (string, error) {
	agent, err := coder.Find(j.Config, j.run.Coder)
	if err != nil {
		return "", err
	}
	session, timeout, err := j.coderSession(request)
	if err != nil {
		return "", err
	}
	left := j.run.TokensLeft()
	if left <= 0 {
		return "", j.errNoTokens()
	}
	grant := flow.Grant{
		Agent: request.Agent.Name, Model: agent.Model.Name, Conversation: j.newConversation(request.Agent.Name),
		Connectors: request.Agent.Connectors, Write: j.run.Phase.Powers().Write, Issued: flow.Now(),
	}
	grant.Expires = grant.Issued.Add(timeout)
	terms := gate.Terms{
		Agent: j.run.Coder, Conversation: grant.Conversation, Deadline: grant.Expires,
		Tokens: min(cmp.Or(request.Agent.Tokens, left), left),
	}
	if session.Terminal == nil {
		terms.Listen = j.Listen
	}
	session.Pass = j.Broker.Gate().Open(terms)
	err = j.Log.Write(audit.Record{
		Kind: audit.ToolCall, Agent: j.run.Coder, Conversation: grant.Conversation, Tool: "coder", Action: policy.Run,
		Verdict: policy.Allow, Summary: fmt.Sprintf("%s for the %s phase", j.run.Coder, j.run.Phase),
	})
	if err != nil {
		return "", err
	}

	var answer string
	var failure error
	notKept, err := files.Lend(ctx, agent.Setups(), func(jail sandbox.Jail) {
		session.Jail = jail
		session.Jail.Limits.Time = timeout
		answer, failure = agent.Run(ctx, session)
	})
	grant.Ended = flow.Now()
	used := session.Pass.Usage()
	grant.Usage = flow.Usage{Usage: used, Cost: agent.Model.Prices().Cost(used)}
	j.attempt.Grants = append(j.attempt.Grants, grant)
	if limit, ok := errors.AsType[*sandbox.LimitError](failure); ok {
		failure = refusal.New(refusal.LimitReached, "%s was %s", j.run.Coder, limit)
	}
	notes := checkout.Describe(notKept, maxNotKept)
	if session.Terminal == nil {
		notes = append(notes, asked.readFrom(ctx, session.Home, request.Agent.Connectors)...)
	} else {
		notes = append(notes, j.saveRefused(notKept)...)
	}
	j.attempt.NotKept = notes
	for _, note := range notes {
		if j.Listen != nil {
			j.Listen(event.Notice{Text: note})
		}
	}
	return answer, cmp.Or(err, failure)
}

// saveRefused puts the files that a person's session wrote in vain into an archive, and returns a line that names it.
// No program looks into an archive by itself, as some do into a folder.
func (j *job) saveRefused(refused []checkout.RefusedFile) []string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	count := 0
	for _, f := range refused {
		// Unpacked in the repository, such a name could reach git's own settings.
		isForGit := slices.Contains(strings.Split(strings.ToLower(f.Name), "/"), ".git")
		if f.Content == nil || isForGit || strings.Contains(f.Name, `\`) {
			continue
		}
		if entry, err := archive.Create(f.Name); err == nil {
			_, _ = entry.Write(f.Content) // a buffer takes all
			count++
		}
	}
	if count == 0 {
		return nil
	}
	dir := filepath.Join(j.Config.Home.StateDir, "refused")
	path := filepath.Join(dir, fmt.Sprintf("%s-%d.zip", j.run.ID, len(j.run.Attempts)+1))
	err := errors.Join(archive.Close(), os.MkdirAll(dir, 0o700), os.WriteFile(path, data.Bytes(), 0o600))
	if err != nil {
		return []string{"the files that were not kept could not be saved: " + err.Error()}
	}
	return []string{"the files that were not kept are in " + path}
}

// coderSession prepares a coder's home and what it is told, and says how long it may run.
func (j *job) coderSession(request broker.Request) (session coder.Session, timeout time.Duration, err error) {
	session.Home = filepath.Join(j.scratch, "home")
	if err := os.Mkdir(session.Home, 0o700); err != nil {
		return session, 0, err
	}
	if j.run.Phase != flow.Code {
		session.Prompt = request.Agent.Prompt + "\n\n" + protocol.Message{Parts: request.Parts}.Text() + coderNote
		return session, request.Agent.Timeout, nil
	}
	if j.Terminal == nil {
		return session, 0, errors.New("the coder waits for a person; resume the run in a terminal")
	}
	session.Terminal = j.Terminal
	findings := j.describeShutGates()
	if d := j.run.Revision(); d != nil {
		findings = d.Reason + "\n\n" + findings
	}
	if findings != "" {
		fmt.Fprintf(j.Terminal.Out, "The coder can read what is to be put right in ~/%s.\n", findingsFile)
		err = os.WriteFile(filepath.Join(session.Home, findingsFile), []byte(findings), 0o600)
	}
	return session, sessionTime, err
}

// readFrom takes the requests that a coder has left in its home, as far as its phase may make them.
// It returns a line on each that cannot be made.
func (r *requests) readFrom(ctx context.Context, home string, held []string) (problems []string) {
	note := func(step tool.Step, err error) {
		if err == nil {
			_, err = step.Run(ctx)
		}
		if err != nil && len(problems) < maxRequests {
			problems = append(problems, refusal.From(err).Text)
		}
	}
	for line := range strings.Lines(readLeft(home, dependencyFile)) {
		if name, version, _ := strings.Cut(strings.TrimSpace(line), " "); name != "" {
			note(r.planDependency(nil, dependencyArguments{Name: name, Version: strings.TrimSpace(version)}))
		}
	}
	if reason := readLeft(home, handBackFile); reason != "" && slices.Contains(held, "handback") {
		note(r.planHandBack(nil, handBackArguments{Reason: reason}))
	}
	return problems
}

// readLeft returns the start of a regular file that a jail has left, or "".
func readLeft(dir, name string) string {
	path := filepath.Join(dir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := textfile.Read(path, 8<<10) // a longer one is no request
	return plain.Text(text)
}
