package lang

import (
	"context"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
)

// taskFiles are where projects write down how they run their tools.
var taskFiles = []string{"Makefile", "justfile", "tox.ini", ".github/workflows/*", ".pre-commit-config.yaml"}

// Tasks returns the texts in which a tree says how it runs its tools, by file.
func Tasks(ctx context.Context, tree git.Tree) (map[string]string, error) {
	isTaskFile := func(name string) bool { return project.Match(taskFiles, name) }
	return tree.Texts(ctx, project.Where(tree.Paths(), isTaskFile)...)
}
