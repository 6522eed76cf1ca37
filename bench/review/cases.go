package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/review"
	"wintermute/internal/pipeline/toolchain"
)

// tally counts the cases of one language, and those of their flaws and safe twins that Molly stopped.
type tally struct{ cases, flaws, twins int }

// measureCases commits the flaw/ and the safe/ files of each archive in a folder, and reviews each commit.
// An archive's name starts with its language and a hyphen.
func measureCases(ctx context.Context, dir string) error {
	names, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	if err != nil {
		return err
	}
	tallies := map[string]tally{}
	for _, name := range names {
		archive, err := txtar.ParseFile(name)
		if err != nil {
			return err
		}
		flaw, err := reviewSide(ctx, archive, "flaw/")
		if err != nil {
			return err
		}
		twin, err := reviewSide(ctx, archive, "safe/")
		if err != nil {
			return err
		}
		name = filepath.Base(name)
		caught, stopped := 0, 0
		if flaw.Verdict == review.NoGo {
			caught = 1
		} else {
			fmt.Println(name, "flaw is missed:", flaw.Verdict)
			printObjections(name, flaw)
		}
		if twin.Verdict != review.Go {
			stopped = 1
			printObjections(name+" twin", twin)
		}
		language, _, _ := strings.Cut(name, "-")
		for _, key := range []string{language, "all"} {
			t := tallies[key]
			tallies[key] = tally{t.cases + 1, t.flaws + caught, t.twins + stopped}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[key]
		fmt.Printf("%s: %d cases, %d flaws vetoed, %d safe twins stopped\n", key, t.cases, t.flaws, t.twins)
	}
	return nil
}

// reviewSide reviews a commit of the files in one folder of an archive, on a base that has only a go.mod.
func reviewSide(ctx context.Context, archive *txtar.Archive, folder string) (review.Opinion, error) {
	dir, err := os.MkdirTemp("", "case-")
	if err != nil {
		return review.Opinion{}, err
	}
	defer toolchain.Remove(dir)
	side := &txtar.Archive{}
	for _, file := range archive.Files {
		if name, ok := strings.CutPrefix(file.Name, folder); ok {
			side.Files = append(side.Files, txtar.File{Name: name, Data: file.Data})
		}
	}
	files, err := txtar.FS(side)
	if err != nil {
		return review.Opinion{}, err
	}
	repo := git.Repo{Dir: dir}
	settings := []string{"-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgSign=false"}
	run := func(args ...string) error {
		_, err := repo.Line(ctx, slices.Concat(settings, args)...)
		return err
	}
	commit := func() error { return cmp.Or(run("add", "--force", "."), run("commit", "--message=Change")) }
	module := []byte("module example.com/service\n\ngo 1.27\n")
	err = cmp.Or(run("init"), os.WriteFile(dir+"/go.mod", module, 0o600), commit(), os.CopyFS(dir, files), commit())
	if err != nil {
		return review.Opinion{}, err
	}
	return reviewCommit(ctx, repo, "HEAD")
}
