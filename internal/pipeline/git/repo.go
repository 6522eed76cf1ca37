// Package git reads and makes commits with the host's git.
//
// It uses plumbing commands alone and writes checkouts itself, so nothing in a commit (an
// attribute, a filter, a link, a file named .git) changes what is read or runs a program.
// It trusts the repository's own git directory, which no jail ever sees.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/app/config"
	"wintermute/internal/core/sandbox"
)

// Repo is a repository on this machine.
type Repo struct {
	// Dir is the top of the working tree, or the git directory of a bare repository.
	Dir string
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (Repo, error) {
	dir, err := config.Expand(dir, ".")
	if err != nil {
		return Repo{}, err
	}
	top, err := Repo{dir}.Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		if bare, _ := (Repo{dir}).Line(ctx, "rev-parse", "--is-bare-repository"); bare == "true" {
			return Repo{dir}, nil
		}
		return Repo{}, config.Errorf("cannot open a git repository at %s: %w", dir, err)
	}
	return Repo{filepath.Clean(top)}, nil
}

// Run runs git with hooks off. Either stream may be nil.
func (r Repo) Run(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	return r.run(ctx, nil, in, out, args...)
}

func (r Repo) run(ctx context.Context, env []string, in io.Reader, out io.Writer, args ...string) error {
	host := sandbox.Host{Stdin: in, Env: append([]string{
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_LITERAL_PATHSPECS=1",
		"LC_ALL=C",
		// In a hook these are set, and would override the folder.
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_DIFF_OPTS",
	}, env...)}
	return host.Run(ctx, out, "git",
		append([]string{"-C", r.Dir, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args...)...)
}

// Line runs git and returns what it printed, without the last newline.
func (r Repo) Line(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := r.Run(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Commit returns the id of the commit that ref names. It refuses a name that two refs share:
// git would take the tag, which anyone who can push may have put on their own work.
func (r Repo) Commit(ctx context.Context, ref string) (string, error) {
	if refs, err := r.named(ctx, ref); err != nil {
		return "", err
	} else if len(refs) > 1 {
		return "", config.Errorf("%q is ambiguous; write %s", ref, strings.Join(refs, " or "))
	}
	id, err := r.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if _, failed := errors.AsType[*sandbox.HostError](err); failed {
		if shallow, _ := r.Line(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			return "", config.Errorf("%s has no commit %q; in a shallow clone, fetch the whole history", r.Dir, ref)
		}
		return "", config.Errorf("%s has no commit %q", r.Dir, ref)
	}
	return id, err
}

var (
	exactName = regexp.MustCompile(`^(HEAD|refs/.*|[0-9a-f]{40}|)$`)
	// revisionSuffix follows the name in main~1, main^ and main@{1}.
	revisionSuffix = regexp.MustCompile(`([~^]|@\{).*`)
)

// named lists the refs that the short name in a revision can stand for, as gitrevisions(7) does.
func (r Repo) named(ctx context.Context, revision string) ([]string, error) {
	name := revisionSuffix.ReplaceAllString(revision, "")
	if exactName.MatchString(name) {
		return nil, nil
	}
	refs := []string{
		"refs/" + name, "refs/tags/" + name, "refs/heads/" + name, "refs/remotes/" + name,
		"refs/remotes/" + name + "/HEAD",
	}
	found, err := r.Line(ctx, append([]string{"for-each-ref", "--format=%(refname)"}, refs...)...)
	return slices.DeleteFunc(strings.Fields(found), func(ref string) bool { return !slices.Contains(refs, ref) }), err
}

// MergeBase returns the commit at which head left base.
func (r Repo) MergeBase(ctx context.Context, base, head string) (string, error) {
	id, err := r.Line(ctx, "merge-base", base, head)
	if _, failed := errors.AsType[*sandbox.HostError](err); failed {
		return "", config.Errorf("%.12s and %.12s share no history; in a shallow clone, run git fetch --unshallow",
			base, head)
	}
	return id, err
}

// DefaultBranch names the branch that work is merged into. It takes the remote's copy if there is one, since a push
// also publishes the commits that only the local copy has.
func (r Repo) DefaultBranch(ctx context.Context) (string, error) {
	names := []string{"main", "master", "trunk"}
	if head, err := r.Line(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"); err == nil {
		names = []string{strings.TrimPrefix(head, "refs/remotes/origin/")}
	}
	var remote, local []string
	for _, name := range names {
		local = append(local, "refs/heads/"+name)
		remote = append(remote, "refs/remotes/origin/"+name)
		// The remote may have another name than origin.
		upstream, _ := r.Line(ctx, "for-each-ref", "--format=%(upstream)", "refs/heads/"+name)
		if strings.HasPrefix(upstream, "refs/remotes/") {
			remote = append(remote, upstream)
		}
	}
	//drill:remote-base remote = nil
	for _, ref := range slices.Concat(remote, local) {
		if _, err := r.Commit(ctx, ref); err == nil {
			return r.Line(ctx, "rev-parse", "--abbrev-ref=strict", ref) // a tag may have the same name
		}
	}
	return "", config.Errorf("cannot tell which branch of %s is the default; name the base with --base", r.Dir)
}

// User is the name and address that git would put on a commit, or "" if it has none.
func (r Repo) User(ctx context.Context) string {
	ident, _ := r.Line(ctx, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
	return ident[:strings.LastIndexByte(ident, '>')+1]
}

// Dirty reports whether the working tree differs from its commit.
func (r Repo) Dirty(ctx context.Context) bool {
	status, _ := r.Line(ctx, "status", "--porcelain", "--ignore-submodules") // a bare repository has none
	return status != ""
}

func unexpected(command, text string) error {
	return fmt.Errorf("git %s printed something unexpected: %.80q", command, text)
}

func exitedWith(err error, status int) bool {
	failure, ok := errors.AsType[*sandbox.HostError](err)
	return ok && failure.Exit == status
}
