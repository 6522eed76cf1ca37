// Package golang is the pipeline's support for Go: modules anywhere in a tree, gofmt, go vet, go test and gosec.
package golang

import (
	"context"
	"path"
	"strings"
	"sync"

	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/project"
)

// Language is Go.
type Language struct{}

var facts = lang.Facts{
	Name:           "Go",
	Extensions:     []string{".go"},
	Manifest:       "go.mod",
	StartProject:   "go mod init NAME && go mod tidy",
	Registry:       "go",
	PublicRegistry: "https://proxy.golang.org",
	Ecosystem:      "Go",
	HasModules:     true,
	LockFiles:      []string{"go.mod", "go.sum", "go.work", "go.work.sum"},
	GeneratedLocks: []string{"go.sum", "go.work.sum"},
	LintSettings:   []string{".golangci.*"},
}

// Facts describes Go.
func (Language) Facts() lang.Facts { return facts }

// MayHoldTests goes by the name, as go does.
func (Language) MayHoldTests(file string) bool { return isTest(file) }

// IsOnlyForTests is the same, since a file with any other name is compiled into the program.
func (Language) IsOnlyForTests(file string) bool { return isTest(file) }

func isTest(file string) bool { return strings.HasSuffix(file, "_test.go") }

// modules is the Go of one tree.
type modules struct {
	// folders are those that hold a go.mod.
	folders      []string
	usesGolangci bool

	// The checks of one change share one listing of the packages.
	listOnce sync.Once
	listed   []goPackage
	listErr  error
}

// Detect looks for modules anywhere in a tree.
func (Language) Detect(_ context.Context, tree git.Tree) (lang.Project, error) {
	folders := moduleFolders(tree.Paths())
	if len(folders) == 0 {
		return nil, nil
	}
	return &modules{folders: folders, usesGolangci: tree.Has(".golangci.yml", ".golangci.yaml", ".golangci.toml")}, nil
}

func moduleFolders(files []string) (folders []string) {
	for _, name := range files {
		if path.Base(name) == "go.mod" && !project.IsForeign(name) {
			folders = append(folders, path.Dir(name))
		}
	}
	return folders
}

func (m *modules) Describe() lang.Description {
	d := lang.Description{
		Checks:    "Go: gofmt, go vet, and go test on the packages that a change can affect",
		Format:    "! gofmt -l . | grep .",
		Lint:      "go vet ./...",
		Test:      "go test -race ./...",
		ForAgents: "Go: gofmt, go vet and go test",
	}
	if m.usesGolangci {
		d.Lint = "golangci-lint run"
	}
	return d
}

// WithSettingsOf changes nothing, since gofmt and go vet have no settings.
func (m *modules) WithSettingsOf(lang.Project) lang.Project { return m }
