package shell

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wintermute/internal/app/config"
	"wintermute/internal/connector/virtualenv"
	"wintermute/internal/connector/workspace"
	"wintermute/internal/core/sandbox"
)

// toolbox is the folders of programs that the owner shows to commands, each at its own path and read-only.
type toolbox struct {
	folders []string
	config  *config.Config
}

// binOf returns where a folder has its programs.
func binOf(folder string) string {
	bin := filepath.Join(folder, "bin")
	if _, err := os.Stat(bin); err != nil {
		return folder
	}
	return bin
}

// path returns the value of PATH, in which the owner's programs come first.
func (t toolbox) path() string {
	var dirs []string
	for _, folder := range t.folders {
		dirs = append(dirs, binOf(folder))
	}
	return strings.Join(append(dirs, sandbox.SystemPath), ":")
}

func (t toolbox) has(program string) bool {
	return sandbox.IsInJail(program) || slices.ContainsFunc(t.folders, func(folder string) bool {
		_, err := os.Stat(filepath.Join(binOf(folder), program))
		return err == nil
	})
}

// packages returns which of some packages the Python that commands get has, by where those are usually installed.
func (t toolbox) packages(names []string) []string {
	places := []string{"/usr/lib/python3*/*-packages", "/usr/local/lib/python3*/*-packages"}
	if i := slices.IndexFunc(t.folders, virtualenv.Is); i >= 0 {
		places = []string{t.folders[i] + "/lib/python3*/site-packages"}
	}
	var folders []string
	for _, place := range places {
		found, _ := filepath.Glob(place) // a bad pattern finds none
		folders = append(folders, found...)
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool {
			_, err := os.Stat(filepath.Join(folder, name))
			return err == nil
		})
	})
}

// mounts shows a folder as a workspace is shown, without its secrets, and an environment's Python with it.
func (t toolbox) mounts(ctx context.Context, folder string) ([]sandbox.Mount, error) {
	files := workspace.Options{Hidden: t.config.Private(), CacheDir: workspace.CacheDir(t.config)}
	mount, err := files.Mount(ctx, folder, folder)
	//drill:tools-secrets mount.Hide = nil
	if err != nil || !virtualenv.Is(folder) {
		return []sandbox.Mount{mount}, err
	}
	// People export keys in these scripts.
	activators, _ := fs.Glob(os.DirFS(folder), "bin/*[aA]ctivate*") // the pattern is valid
	mount.Hide = append(mount.Hide, activators...)
	interpreter := virtualenv.Interpreter(folder)
	for _, part := range interpreter {
		if held := t.config.PrivateIn(part.Source); held != "" {
			return nil, fmt.Errorf("its Python lies in %s, which also holds %s", part.Source, held)
		}
	}
	return append(interpreter, mount), nil
}
