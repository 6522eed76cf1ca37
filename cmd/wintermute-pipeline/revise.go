package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"wintermute/internal/app/cli"
	"wintermute/internal/pipeline/flow"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/phases"
)

func reviseCommand() *cobra.Command {
	return onRuns(&cobra.Command{
		Use:   "revise RUN [TEXT]",
		Short: "Add a reviewed commit to the branch of a released run",
		Long: `Take a released run through its phases again, for one more commit on its branch.
TEXT is text, a file, or - for standard input. Without it, the new comments on the run's
pull request say what to do, and the push waits for your approval.`,
		Example: `  wintermute-pipeline revise 3f9a1c07be "Call the flag --silent"`,
		Args:    cobra.RangeArgs(1, 2),
	}, func(ctx context.Context, s *session, args []string) error {
		run, err := s.Run(ctx, args[0])
		if err != nil {
			return err
		}
		if err := s.checkPull(ctx, run); err != nil {
			return err
		}
		text, comments, err := s.revisionOf(ctx, run, args[1:])
		if err != nil {
			return err
		}
		repo := git.Repo{Dir: run.Repo}
		d, err := run.Revise(person(ctx, repo), text, comments)
		if err == nil {
			err = checkCanMove(ctx, repo, run)
		}
		if err != nil {
			return cli.Usagef("%w", err)
		}
		return s.proceed(ctx, run, func() error { return s.record(ctx, run, d) })
	})
}

// checkPull fails now if a revision could not join the run's pull request later.
func (s *session) checkPull(ctx context.Context, run *flow.Run) error {
	if run.PullRequest == "" || run.Status != flow.Released {
		return nil
	}
	settings, err := s.config()
	if err != nil {
		return err
	}
	return phases.CheckPullTakesMore(ctx, settings, run)
}

// revisionOf returns what is asked for, and the comments that it was taken from.
func (s *session) revisionOf(ctx context.Context, run *flow.Run, args []string) (string, []string, error) {
	if len(args) > 0 {
		text, err := readTask(s.cmd, args[0])
		if err != nil {
			return "", nil, err
		}
		text, err = phases.CleanTask(text)
		return text, nil, err
	}
	if run.PullRequest == "" {
		return "", nil, cli.Usagef("say what to change, since run %s has no pull request", run.ID)
	}
	settings, err := s.config()
	if err != nil {
		return "", nil, err
	}
	return phases.NewComments(ctx, settings, run)
}

// checkCanMove fails now if the release could not move the branch later.
func checkCanMove(ctx context.Context, repo git.Repo, run *flow.Run) error {
	branch := run.BranchName()
	if !repo.Holds(ctx, "refs/heads/"+branch) {
		return nil
	}
	if at, _ := repo.Commit(ctx, "refs/heads/"+branch); !slices.Contains(run.Releases(), at) {
		return fmt.Errorf("%s has commits that are not this run's; start a new run with --base %[1]s", branch)
	}
	return repo.CheckNotCheckedOut(ctx, branch)
}
