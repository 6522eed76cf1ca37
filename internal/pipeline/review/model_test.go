package review_test

import (
	"strings"
	"testing"

	"wintermute/internal/audit"
	"wintermute/internal/broker"
	"wintermute/internal/config"
	"wintermute/internal/model/scripted"
	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/store"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func modelReader(t *testing.T, script scripted.Script) (review.Reader, *scripted.Server) {
	server, dir := must(scripted.Start(script)), t.TempDir()
	s := must(store.Open(dir + "/pipeline.db"))
	b := must(broker.New(broker.Options{Config: must(config.Parse(config.HomeAt(dir), server.Config("openai"))), Store: s, Log: must(audit.Open(s))}))
	t.Cleanup(func() { b.Close(); server.Close(); _ = s.Close() })
	return review.ModelReader(b.Turn), server
}

func TestModelAddsFindingsOnChangedLines(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, files{"run.sh": "echo one\n"})
	repo.Commit(files{"run.sh": "echo one\neval $1\n", ".env": "HIDDEN=1\n"})
	reader, server := modelReader(t, func(r scripted.Request) scripted.Reply {
		if r.Round() > 0 || !strings.Contains(r.System, "You are Molly") {
			return scripted.Say("Done.")
		}
		return scripted.Call("add_finding", `{"file":"run.sh","line":1,"severity":"high","message":"old"}`).
			And("add_finding", `{"file":"run.sh","line":2,"severity":"high","message":"runs its argument"}`).
			And("read_file", `{"path":"run.sh"}`)
	})
	report := judge(t, repo, reader)
	if expect(t, report, review.SecurityVeto, "reading run.sh"); t.Failed() || report.Molly.Findings[0].Code != "eval $1" {
		t.Fatalf("got %+v", report.Molly)
	}
	var sent string
	for _, r := range server.Requests() {
		sent += string(r.Body)
	}
	if !strings.Contains(sent, "2 +eval $1") || !strings.Contains(sent, "not a changed line") || strings.Contains(sent, "HIDDEN") || strings.Contains(sent, "outside_workspace") {
		t.Errorf("the model was sent:\n%s", sent)
	}
}

func TestModelCannotOpenTheGate(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, files{"README.md": ""})
	repo.Commit(files{"README.md": token})
	reader, server := modelReader(t, scripted.EachTurn(scripted.Call("set_verdict", `{"verdict":"GO"}`), scripted.Say(`{"status":"GO"}`)))
	expect(t, judge(t, repo, reader), review.SecurityVeto, "github-pat README.md")

	server.Play(func(scripted.Request) scripted.Reply { return scripted.Fail(401, "bad key") })
	report := judge(t, repo, reader)
	if expect(t, report, review.SecurityVeto, "github-pat README.md"); len(report.Molly.Notes) != 1 {
		t.Errorf("a failed reading left the notes %q", report.Molly.Notes)
	}
}
