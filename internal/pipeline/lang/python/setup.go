package python

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/core/textfile"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

// Setup returns an interpreter, as python, that has the project's dependencies.
func (Language) Setup(k *toolchain.Kit) (toolchain.Setup, error) {
	s, err := toolchain.Once(k, facts.Name, findPython)
	s.Install = installCommand(k.Head)
	return s, err
}

// installCommand returns the command that installs a tree's dependencies.
func installCommand(tree git.Tree) string {
	switch {
	case tree.Has("uv.lock"):
		return "uv sync"
	case tree.Has("poetry.lock"):
		return "poetry install"
	case tree.Has("pdm.lock"):
		return "pdm install"
	}
	command := "python3 -m venv .venv && .venv/bin/pip install pytest"
	for _, name := range project.Where(requirementFiles, func(name string) bool { return tree.Has(name) }) {
		command += " -r " + name
	}
	if tree.Has("pyproject.toml", "setup.py") {
		command += " -e ."
	}
	return command
}

// findPython takes the user's virtualenv as it is, and never runs it on the host.
// Without one it takes python3. To either it adds the pinned requirements that it lacks.
func findPython(ctx context.Context, k *toolchain.Kit) (toolchain.Setup, error) {
	// These come before an installed copy of the project.
	imports := toolchain.Source + "/src:" + toolchain.Source
	env := []string{"PYTHONDONTWRITEBYTECODE=1", "RUFF_NO_CACHE=true"}
	texts, err := k.Locks.Texts(ctx, requirementFiles...)
	if err != nil {
		return toolchain.Setup{}, err
	}
	for _, venv := range []string{
		k.Untracked(ctx, ".venv"), k.Untracked(ctx, "venv"), os.Getenv("VIRTUAL_ENV"), uvVirtualenv(ctx, k),
		poetryVirtualenv(k.Head.Repo.Dir),
	} {
		home := toolchain.VirtualenvHome(venv)
		if home == "" {
			continue
		}
		s := toolchain.Setup{
			Mounts: append(toolchain.Interpreter(home).Mounts, sandbox.Mount{Source: venv, Hide: venvSettings(venv)}),
			Path:   []string{venv + "/bin"},
			// A virtualenv may take packages from its interpreter's, and their programs are there.
			LatePath: []string{home},
			// An editable install points at the working tree; there it finds the commit instead.
			Alias: k.Head.Repo.Dir,
		}
		imports += addPins(ctx, k, &s, filepath.Join(home, "python3"), unmet(k, pinned(texts)))
		own, err := addOwnDistribution(ctx, k, &s, venv)
		s.Env = slices.Concat(env, []string{"PYTHONPATH=" + imports + own, "VIRTUAL_ENV=" + venv})
		// So that uv run, in a command of the project's, takes the virtualenv as it is.
		s.Env = append(s.Env, "UV_PROJECT_ENVIRONMENT="+venv, "UV_NO_SYNC=1", "UV_OFFLINE=1")
		return s, err
	}

	python, userSite, err := systemPython(ctx)
	if err != nil {
		return toolchain.Setup{}, err
	}
	s := toolchain.Installation(python)
	links, err := k.Cached(toolchain.Digest("python-links", python), func(dir string) error {
		if err := os.Mkdir(dir, 0o755); err != nil { //nolint:gosec // a jail's user reads it; the parent is private
			return err
		}
		return os.Symlink(python, dir+"/python")
	})
	if err != nil {
		return s, err
	}
	s.Mounts = append(s.Mounts, sandbox.Mount{Source: links, Target: "/wintermute/python"})
	s.Path = append(s.Path, "/wintermute/python")
	imports += addPins(ctx, k, &s, python, pinned(texts))
	if toolchain.Exists(userSite) { // where pip install --user puts pytest
		s.Mounts = append(s.Mounts, sandbox.Mount{Source: userSite, Target: "/wintermute/user-site"})
		imports += ":/wintermute/user-site"
	}
	own, err := addOwnDistribution(ctx, k, &s, "")
	s.Env = slices.Concat(env, []string{"PYTHONPATH=" + imports + own})
	return s, err
}

// uvVirtualenv returns the place to which the user has moved uv's virtualenv, or "".
func uvVirtualenv(ctx context.Context, k *toolchain.Kit) string {
	dir := os.Getenv("UV_PROJECT_ENVIRONMENT")
	if dir == "" || filepath.IsAbs(dir) {
		return dir
	}
	return k.Untracked(ctx, filepath.Clean(dir))
}

// venvSettings lists what a virtualenv holds beside its programs and libraries, such as a pip.conf with a token.
func venvSettings(venv string) []string {
	names := toolchain.Activators(venv, "bin")
	entries, _ := os.ReadDir(venv) // what cannot be listed cannot be used
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink &&
			!slices.Contains([]string{"bin", "lib", "lib64", "include", "share", "pyvenv.cfg"}, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// systemPython sees through the shims of version managers.
func systemPython(ctx context.Context) (python, userSite string, err error) {
	out, err := sandbox.Host{}.Output(ctx, "python3", "-I", "-S", "-c",
		"import os, site, sys; print(os.path.realpath(sys.executable)); print(site.getusersitepackages())")
	if err != nil {
		return "", "", fmt.Errorf("cannot find Python; make a virtualenv in .venv, or put python3 on PATH (%w)", err)
	}
	python, userSite, _ = strings.Cut(strings.TrimSpace(string(out)), "\n")
	return python, userSite, nil
}

// addPins installs and mounts pinned requirements, and returns what to add to PYTHONPATH.
func addPins(ctx context.Context, k *toolchain.Kit, s *toolchain.Setup, python, pins string) (imports string) {
	if pins == "" {
		return ""
	}
	site, err := k.Cached(toolchain.Digest("python", python+pins), func(dir string) error {
		return installWheels(ctx, python, pins, dir)
	})
	if err != nil {
		s.Download = err
		return ""
	}
	s.Mounts = append(s.Mounts, sandbox.Mount{Source: site, Target: "/wintermute/site"})
	s.Path = append(s.Path, "/wintermute/site/bin")
	return ":/wintermute/site"
}

// unmet returns the pins that the working tree, and so presumably its virtualenv, lacks.
func unmet(k *toolchain.Kit, pins string) string {
	texts := map[string]string{}
	for _, name := range requirementFiles {
		text, _ := textfile.Read(filepath.Join(k.Head.Repo.Dir, name), git.MaxText) // most are absent
		texts[name] = strings.ReplaceAll(text, "\r\n", "\n")
	}
	met := strings.Split(pinned(texts), "\n")
	return strings.Join(slices.DeleteFunc(strings.Split(pins, "\n"), func(pin string) bool {
		return slices.Contains(met, pin)
	}), "\n")
}

func installWheels(ctx context.Context, python, pins, dir string) error {
	list := filepath.Join(filepath.Dir(dir), "requirements.txt")
	if err := os.WriteFile(list, []byte(pins), 0o600); err != nil {
		return err
	}
	// Without --no-deps, a wheel could ask for a URL.
	_, err := sandbox.Host{}.Output(ctx, python, "-I", "-m", "pip", "install", "--quiet", "--no-input", "--retries",
		"2", "--disable-pip-version-check",
		"--only-binary", ":all:", "--no-deps", "--no-compile", "--target", dir, "--requirement", list)
	return err
}

// projectProgram returns the project's Python environment, if that has the program.
func projectProgram(k *toolchain.Kit, name string) (toolchain.Setup, error) {
	s, err := Language{}.Setup(k)
	if err == nil && !slices.ContainsFunc(s.Mounts, func(m sandbox.Mount) bool {
		hasIt := toolchain.Exists(m.Source+"/bin/"+name) || toolchain.Exists(m.Source+"/"+name)
		return hasIt && m.Target != installedAt // the project's own commands are the change's code
	}) {
		err = fmt.Errorf("%s is not installed", name)
	}
	return s, err
}
