package phases

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"wintermute/internal/app/config"
	forgetools "wintermute/internal/connector/forge"
	"wintermute/internal/core/audit"
	"wintermute/internal/core/policy"
	"wintermute/internal/core/secret"
	"wintermute/internal/forge"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/report"
)

// ForgeRepo returns the listed repository of that name, or else the one that is origin, or else the only one.
func ForgeRepo(ctx context.Context, settings *config.Config, local git.Repo, name string) (repo forge.Repo, err error) {
	f, err := forge.New(settings)
	if err != nil {
		return repo, err
	}
	if origin, _ := local.Line(ctx, "config", "--get", "remote.origin.url"); name == "" && origin != "" {
		repo, err = f.RepoAt(ctx, origin)
	} else {
		repo, err = f.Repo(name)
	}
	if err != nil {
		return repo, config.Errorf(
			"cannot tell which repository on the forge is meant: %w; name one of forge.repos with --forge-repo", err)
	}
	return repo, nil
}

// IssueTask returns the title and the body of an issue. Comments are left out: anyone can add one.
func IssueTask(ctx context.Context, repo forge.Repo, number int) (string, error) {
	issue, err := repo.Issue(ctx, number)
	if err != nil {
		return "", fmt.Errorf("cannot read issue %d of %s: %w", number, repo.Name(), err)
	}
	if issue.AsPull != nil {
		return "", config.Errorf("%s#%d is a pull request, not an issue", repo.Name(), number)
	}
	return issue.Title + "\n\n" + issue.Body, nil
}

// AimAt checks that a run could end in a pull request into the branch that it starts from.
// The base must be on that branch, or the push would carry commits that nobody reviewed.
func AimAt(ctx context.Context, repo forge.Repo, run *flow.Run) (*flow.Target, error) {
	info, err := repo.Info(ctx)
	if err != nil {
		return nil, err
	}
	if info.Permissions != nil && !info.Permissions.Push {
		return nil, config.Errorf("the forge's token cannot push to %s", repo.Name())
	}
	if _, err := repo.Push(ctx, forge.Branch{}, nil); err != nil {
		return nil, config.Errorf("%w", err)
	}
	target := &flow.Target{Repo: repo.Name(), Branch: info.DefaultBranch}
	// None for a commit's id.
	full, _ := git.Repo{Dir: run.Repo}.Line(ctx, "rev-parse", "--symbolic-full-name", "--verify", "--quiet",
		"--end-of-options", run.Base.Ref)
	for _, prefix := range []string{"refs/heads/", "refs/remotes/origin/"} {
		if branch, ok := strings.CutPrefix(full, prefix); ok {
			target.Branch = branch
		}
	}
	var failure error
	for commit, err := range repo.Commits(ctx, target.Branch, "") {
		failure = err
		if err == nil && commit.SHA == run.Base.Commit {
			return target, nil
		}
	}
	why := ""
	if failure != nil {
		why = fmt.Sprintf(" (%v)", failure)
	}
	return nil, config.Errorf("the base %.12s is not on the branch %s of %s%s; push it first, or start from the "+
		"forge's commit with --base origin/%s",
		run.Base.Commit, target.Branch, repo.Name(), why, info.DefaultBranch)
}

// pushGuard returns the check that the push will make of each path. Without a push, any path passes.
func (j *job) pushGuard(ctx context.Context) (func(path string) error, error) {
	if j.run.Forge == nil {
		return func(string) error { return nil }, nil
	}
	repo, err := ForgeRepo(ctx, j.Config, j.repo, j.run.Forge.Repo)
	return repo.CheckPath, err
}

// propose pushes the run's commit and opens its pull request. Both can be done twice.
func (j *job) propose(ctx context.Context) (url string, err error) {
	run := j.run
	repo, err := ForgeRepo(ctx, j.Config, j.repo, run.Forge.Repo)
	if err != nil {
		return "", err
	}
	head, err := j.tree(ctx, run.Commit)
	if err != nil {
		return "", err
	}
	branch, err := forge.BranchOfRun(run.ID)
	if err != nil {
		return "", err
	}
	text := forge.Text{Title: run.Title(), Body: secret.Redact(report.PullRequest(run))}
	push, err := repo.Push(ctx, branch, j.base.Differences(head))
	err = cmp.Or(err, text.Check())
	if err != nil {
		return "", err
	}
	if err := j.Broker.Gate().Meter(audit.Record{
		Kind: audit.ToolCall, Conversation: run.ID, Tool: "pull_request", Action: policy.Change,
		Summary: fmt.Sprintf("%s: %s at %s into %s", repo.Name(), branch, run.Commit, run.Forge.Branch),
	}, forgetools.Writes(j.Config.Forge)); err != nil {
		return "", err
	}
	if err := j.repo.Push(ctx, push.URL, push.Authorization, run.Commit, push.Ref); err != nil {
		return "", err
	}
	j.attempt.Pushed = true
	pull, err := repo.OpenPull(ctx, branch, run.Forge.Branch, text)
	if err != nil || pull.URL != run.PullRequest {
		return pull.URL, err
	}
	// The pull request's own text is about an earlier commit.
	comments, err := commentsOn(ctx, repo, pull.Number)
	if err == nil && !slices.ContainsFunc(comments, func(c forge.Comment) bool {
		return strings.HasPrefix(c.Body, report.Signature) && strings.Contains(c.Body, run.Commit)
	}) {
		_, err = repo.AddComment(ctx, pull.Number, text.Body)
	}
	return pull.URL, err
}

func commentsOn(ctx context.Context, repo forge.Repo, pull int) ([]forge.Comment, error) {
	return repo.Comments(ctx, forge.Issue{Number: pull, AsPull: &struct{}{}})
}

// CheckPullTakesMore fails if a run's pull request is closed, or has commits that are not the run's.
func CheckPullTakesMore(ctx context.Context, settings *config.Config, run *flow.Run) error {
	repo, err := ForgeRepo(ctx, settings, git.Repo{Dir: run.Repo}, run.Forge.Repo)
	if err != nil {
		return err
	}
	pull, err := repo.Pull(ctx, pullNumber(run))
	switch {
	case err != nil:
		return fmt.Errorf("cannot read %s: %w", run.PullRequest, err)
	case pull.State != string(forge.Open):
		return config.Errorf("%s is merged or closed; start a new run", run.PullRequest)
	case !slices.Contains(run.Releases(), pull.Head.SHA):
		return config.Errorf("%s has commits that are not this run's; start a new run from its branch", run.PullRequest)
	}
	return nil
}

func pullNumber(run *flow.Run) int {
	number, _ := strconv.Atoi(path.Base(run.PullRequest)) // the forge then knows no such number
	return number
}

// NewComments returns, as a task, the comments on a run's pull request that no revision was made from, and names them.
func NewComments(ctx context.Context, settings *config.Config, run *flow.Run) (task string, names []string, err error) {
	repo, err := ForgeRepo(ctx, settings, git.Repo{Dir: run.Repo}, run.Forge.Repo)
	if err != nil {
		return "", nil, err
	}
	comments, err := commentsOn(ctx, repo, pullNumber(run))
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the comments on %s: %w", run.PullRequest, err)
	}
	for _, c := range comments {
		name := fmt.Sprint(c.ID, "@", c.Created.Unix()) // reviews and comments are numbered apart
		if strings.TrimSpace(c.Body) != "" && !strings.HasPrefix(c.Body, report.Signature) && !run.HasAnswered(name) {
			names = append(names, name)
			task += fmt.Sprintf("%s on %s:\n%s\n\n", c.User.Login, cmp.Or(c.Path, "the pull request"), c.Body)
		}
	}
	if len(names) == 0 {
		return "", nil, config.Errorf("%s has no new comment; say what to change", run.PullRequest)
	}
	task, err = CleanTask(task)
	return task, names, err
}
