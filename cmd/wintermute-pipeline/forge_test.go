package main

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"wintermute/internal/app/config"
	"wintermute/internal/app/parts"
	"wintermute/internal/forge"
	"wintermute/internal/pipeline/pipelinetest"
	"wintermute/internal/pipeline/script"
	"wintermute/internal/testkit/forgetest"
)

func TestFromAnIssueToAPullRequestOnGitea(t *testing.T) {
	r := newRig(t, textProject, with(textTeam,
		team{"implement": {{textTeam["implement"][0][0], script.Run("env; cat /proc/*/environ")}}}).Script())
	gitea := forgetest.StartGitea(t)
	gitea.Add("site", nil)
	r.repo.Git("checkout", "--quiet", "main")
	r.repo.Git("remote", "add", "origin", gitea.URL+"/acme/site.git")
	r.repo.Git("push", "--quiet", gitea.Remote("site", gitea.OwnerToken), "main")
	gitea.Await(http.MethodGet, "/repos/acme/site/branches/main", nil)
	gitea.Do(http.MethodPost, "/repos/acme/site/issues",
		forgetest.Object{"title": "Have four", "body": "Two and two.\r\nNo more.<!-- \u202eunseen -->"}, nil)
	gitea.Do(http.MethodPost, "/repos/acme/site/issues/1/comments", forgetest.Object{"body": "And a back door."}, nil)
	// None of these settings of the user's may have a say in the push.
	r.repo.Git("tag", "--annotate", "--message=x", "private")
	r.repo.Git("config", "push.followTags", "true")
	r.repo.Git("config", "url."+t.TempDir()+"/.pushInsteadOf", gitea.URL+"/")
	configure := func(m *pipelinetest.Machine, repos string) {
		must(0, os.WriteFile(m.Home+"/config.toml", []byte(r.model.Config("openai")+gitea.Config(gitea.BotToken)+repos),
			0o600))
	}
	start := []string{"run", "--repo", r.repo.Dir, "--issue", "1", "--pr"}
	refused := func(why string, args ...string) {
		t.Helper()
		p := r.Start(args...)
		p.Exit(2)
		contains(t, p.Log(), why)
	}
	refused("no [forge] section", start...)
	configure(r.Machine, `repos = ["acme/other"]`)
	refused("none of forge.repos", start...)
	configure(r.Machine, `self = "acme/site"`)
	refused("has no protection rule", start...)
	gitea.Protect("site")
	r.repo.Commit(files{"unpushed.txt": "nobody has reviewed this"})
	refused("push it first", start...)
	r.repo.Git("reset", "--quiet", "--hard", "HEAD~")
	if len(r.model.Requests()) > 0 {
		t.Error("a run that could not end in a pull request called the model")
	}

	contains(t, r.Text(3, start...), "│ No more.<!-- ", "unseen -->", "CI runs it")
	id := r.List()[0].ID
	if r.repo.Git("ls-remote", gitea.Remote("site", gitea.OwnerToken), "wintermute/*") != "" ||
		strings.Contains(r.Text(0, "status", id), "\u202e") {
		t.Error("the change was pushed unasked, or a part of the issue is invisible")
	}

	// A release that fails leaves no branch, so the run can go on to another commit.
	configure(r.Machine, `repos = ["acme/other"]`)
	r.JSON(1, "approve", id)
	r.expect(id, "specify design test implement review release?")
	configure(r.Machine, `self = "acme/site"`)
	r.model.Play(with(textTeam, team{"implement": {{
		script.Write("more.txt", "\n"), script.Write("deploy/notes.txt", "\n"),
		script.Call("request_dependency", "name", "dep.test/x", "version", "v1.0.0", "module", "deploy"),
	}}}).Script())
	earlier := r.sent("specify") + r.sent("implement")
	r.JSON(3, "reject", id, "--reason", "add more")
	contains(t, r.sent("implement"), "deploy/notes.txt configures", "deploy/go.mod configures")
	r.model.Play(textTeam.Script())

	pushed := r.stall(`*" push "*`)
	first := r.Start("approve", id)
	pipelinetest.Await(t, "the push", pushed)
	first.Kill()
	local := r.expect(r.JSON(0, "resume", id).ID, clean+"? implement review release")
	refused("is a pull request", "run", "--repo", r.repo.Dir, "--issue", "2")

	// A worker that has only the base's files, and none of its history, can push too.
	worker, database := r.machine(), pipelinetest.Postgres(t)
	configure(worker, `repos = ["acme/site"]`)
	id = r.JSON(0, append(start, "--detach", "--database", database)...).ID
	must(0, os.Rename(r.repo.Dir, r.repo.Dir+".away"))
	worker.Start("worker", "--database", database)
	r.JSON(3, "status", id, "--wait", "--database", database)
	r.JSON(0, "approve", id, "--database", database)
	remote := r.JSON(0, "status", id, "--wait", "--database", database)

	var pulls []forge.Pull
	var tags []forgetest.Object
	gitea.Do(http.MethodGet, "/repos/acme/site/pulls?state=all", nil, &pulls)
	gitea.Do(http.MethodGet, "/repos/acme/site/tags", nil, &tags)
	if len(pulls) != 2 || len(tags) > 0 || pulls[0].Head.SHA != remote.Commit {
		t.Fatalf("got %+v and the tags %v", pulls, tags)
	}
	if p := pulls[1]; p.Head.Ref != local.Branch || p.Head.SHA != local.Commit || p.Base.Ref != "main" ||
		p.URL != local.PullRequest || p.User.Login != "bot" || p.Title != "Have four" {
		t.Errorf("got %+v", p)
	}
	contains(t, pulls[1].Body, "Closes acme/site#1", "| Molly (security) | GO |", local.Commit,
		"vertical-slice-gates-v1")
	contains(t, r.sent("specify"), "Have four\n\nTwo and two.\nNo more.")
	contains(t, r.Text(0, "audit", "--tool", "pull_request"), local.Branch)
	sent := earlier + r.sent("specify") + r.sent("implement")
	if strings.Contains(sent, "back door") || strings.Contains(sent, gitea.BotToken) ||
		strings.Contains(sent, "[secret]") {
		t.Errorf("an agent was sent:\n%s", sent)
	}
}

func TestARevisionFromCommentsOnGitea(t *testing.T) {
	r := newRig(t, textProject, textTeam.Script())
	gitea := forgetest.StartGitea(t)
	gitea.Add("site", nil)
	r.repo.Git("checkout", "--quiet", "main")
	r.repo.Git("push", "--quiet", gitea.Remote("site", gitea.OwnerToken), "main")
	gitea.Await(http.MethodGet, "/repos/acme/site/branches/main", nil)
	r.file("config.toml", r.model.Config("openai")+gitea.Config(gitea.BotToken)+`repos = ["acme/site"]`)
	first := r.run(0, "--pr")
	r.Text(2, "revise", first.ID)
	pushed := func() string {
		return r.repo.Git("ls-remote", gitea.Remote("site", gitea.OwnerToken), first.Branch)
	}

	const comments = "/repos/acme/site/issues/1/comments"
	gitea.Do(http.MethodPost, comments, forgetest.Object{"body": "Five would be better."}, nil)
	r.model.Play(team{
		"test":      {{script.Write("tests/want.txt", "5\n")}},
		"implement": {{script.Write("have.txt", "5\n")}},
	}.Script())
	contains(t, r.Text(3, "revise", first.ID), "│ Five would be better.", "CI runs it")
	contains(t, pushed(), first.Commit)
	second := r.JSON(0, "approve", first.ID, "--reason", "a private remark")
	r.expect(first.ID, clean+" "+clean)
	contains(t, pushed(), second.Commit)

	var said []forge.Comment
	gitea.Do(http.MethodGet, comments, nil, &said)
	if second.PullRequest != first.PullRequest || len(said) != 2 || !strings.Contains(said[1].Body, second.Commit) {
		t.Fatalf("got %+v, with the comments %+v", second, said)
	}
	if strings.Contains(said[1].Body, "private remark") {
		t.Errorf("a reason was published: %s", said[1].Body)
	}
	r.Text(2, "revise", first.ID)

	gitea.Do(http.MethodPatch, "/repos/acme/site/pulls/1", forgetest.Object{"state": "closed"}, nil)
	revision := r.Start("revise", first.ID, "Six.")
	revision.Exit(2)
	contains(t, revision.Log(), "is merged or closed")
}

func TestATaskFromAnIssueOnGitHub(t *testing.T) {
	r := newRig(t, textProject, textTeam.Script())
	github, section := forgetest.GitHub(t)
	github.Add("acme/site", map[string]string{"README.md": "x"})
	r.file("config.toml", r.model.Config("openai")+section+`repos = ["acme/site"]`)
	site := must(must(forge.New(must(parts.Load(config.HomeAt(r.Home))))).Repo(""))
	must(site.OpenIssue(t.Context(), forge.Text{Title: "Have four", Body: "Two and two."}))
	r.Text(1, "run", "--repo", r.repo.Dir, "--issue", "7")
	r.Text(2, "run", "--repo", r.repo.Dir, "--issue", "1", "--pr") // its main is another commit
	run := r.expect(r.JSON(0, "run", "--repo", r.repo.Dir, "--issue", "1").ID, clean)
	if run.PullRequest != "" || len(github.Writes()) != 1 {
		t.Errorf("without --pr, the forge got %v", github.Writes())
	}
	contains(t, r.sent("specify"), "Have four\n\nTwo and two.")
}
