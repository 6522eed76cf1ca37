// Command review measures Molly's verdicts. It replays a repository's recent commits, each against its parent, or
// reviews cases that each hold a flaw and its safe twin. Its benchmark measures a warm review of a large repository.
//
//	go run ./bench/review [-n 50] DIR
//	go run ./bench/review -cases bench/review/testdata/cases
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang/languages"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/pipeline/scan/scripts"
)

func main() {
	review.RunIfJailed()
	count := flag.Int("n", 50, "how many commits to replay, of those that change a file which Molly has rules for")
	cases := flag.Bool("cases", false, "review the flaws and safe twins in DIR")
	flag.Parse()
	var err error
	if *cases {
		err = measureCases(context.Background(), flag.Arg(0))
	} else {
		err = replay(context.Background(), flag.Arg(0), *count)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func replay(ctx context.Context, dir string, count int) error {
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return err
	}
	commits, err := repo.Line(ctx, "rev-list", "--first-parent", "--min-parents=1", "HEAD")
	if err != nil {
		return err
	}
	verdicts := map[review.Verdict]int{}
	var times []time.Duration
	for commit := range strings.FieldsSeq(commits) {
		written, err := repo.Line(ctx, "diff", "--name-only", "--diff-filter=d", commit+"^", commit)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(strings.Split(written, "\n"), hasRules) {
			continue
		}
		start := time.Now()
		opinion, err := reviewCommit(ctx, repo, commit)
		if err != nil {
			return err
		}
		times = append(times, time.Since(start))
		printObjections(commit[:8], opinion)
		verdicts[opinion.Verdict]++
		if len(times) == count {
			break
		}
	}
	if len(times) == 0 {
		return fmt.Errorf("%s has no commit to replay", dir)
	}
	slices.Sort(times)
	fmt.Printf("%d commits: %d vetoes, %d incomplete scans; %.1f s at the median\n",
		len(times), verdicts[review.NoGo], verdicts[review.Incomplete], times[len(times)/2].Seconds())
	return nil
}

func hasRules(file string) bool { return languages.Of(file, "") != nil || scripts.Covers(file, "") }

func reviewCommit(ctx context.Context, repo git.Repo, commit string) (review.Opinion, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return review.Opinion{}, err
	}
	change, err := project.Load(ctx, repo, commit+"^", commit)
	if err != nil {
		return review.Opinion{}, err
	}
	return review.AskMolly(ctx, change, review.Options{Cache: cache + "/wintermute"})
}

func printObjections(label string, o review.Opinion) {
	for _, f := range o.Findings {
		if f.Blocks() {
			fmt.Printf("%s %s %s %s:%d %.100q %.100q\n", label, f.Tool, f.Rule, f.File, f.Line, f.Message, f.Code)
		}
	}
	for _, gap := range o.Gaps {
		fmt.Printf("%s %s gap %s %q\n", label, gap.Tool, gap.File, gap.Reason)
	}
}
