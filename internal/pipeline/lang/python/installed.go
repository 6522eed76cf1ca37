package python

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"wintermute/internal/core/sandbox"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/project"
	"wintermute/internal/pipeline/toolchain"
)

// installedAt is where a jail has what installing the project would add to its source.
const installedAt = "/wintermute/installed"

// unknownVersion stands for a version that only a build could tell, as from git's tags.
const unknownVersion = "0.1.dev0"

// ownDistribution is what a project's files say of the project itself. Its build is never run to find out.
type ownDistribution struct {
	name, version string
	// entryPoints holds references such as "demo.cli:main", by group and name.
	entryPoints map[string]map[string]string
	// versionFiles are the modules that its build writes its version to.
	versionFiles []string
}

var (
	// plainName matches the names and paths that are safe in a script and as a file's name.
	plainName = regexp.MustCompile(`^\w[\w.-]*$`)
	plainPath = regexp.MustCompile(`^(?:\w[\w.-]*/)*\w+\.py$`)
	reference = regexp.MustCompile(`^([\w.]+)(?: *: *([\w.]+))?`)

	// These read setup.cfg and setup.py, as far as they are written out plainly.
	setupName    = regexp.MustCompile(`(?m)(?:^\s*|setup\()name *= *["']?([\w.-]+)["']?,?\s*(?:$|,|\))`)
	setupScripts = regexp.MustCompile(`(?s)console_scripts["']?\s*[=:](.*?)(?:\]|\n\S|\n\n|\z)`)
	setupScript  = regexp.MustCompile(`(\w[\w.-]*) *= *([\w.]+ *: *[\w.]+)`)
)

func readOwnDistribution(ctx context.Context, tree git.Tree) (ownDistribution, error) {
	texts, err := tree.Texts(ctx, pyprojectFile, "setup.cfg", "setup.py")
	parsed, _ := parsePyproject(texts[pyprojectFile]) // one that is not valid says nothing
	first := func(paths ...string) string { return append(textsAt(parsed.root, paths...), "")[0] }
	d := ownDistribution{
		name:        first("project.name", "tool.poetry.name"),
		version:     first("project.version", "tool.poetry.version"),
		entryPoints: map[string]map[string]string{},
		versionFiles: project.Where(textsAt(parsed.root, "tool.hatch.build.hooks.vcs.version-file",
			"tool.setuptools_scm.write_to", "tool.setuptools_scm.version_file"), isVersionFile),
	}
	setup := texts["setup.cfg"] + "\n\n" + texts["setup.py"]
	if match := setupName.FindStringSubmatch(setup); match != nil && d.name == "" {
		d.name = match[1]
	}
	for _, list := range setupScripts.FindAllStringSubmatch(setup, -1) {
		for _, script := range setupScript.FindAllStringSubmatch(list[1], -1) {
			d.addEntryPoints("console_scripts", table{script[1]: script[2]})
		}
	}
	for _, scripts := range append(at(parsed.root, "project.scripts"), at(parsed.root, "tool.poetry.scripts")...) {
		d.addEntryPoints("console_scripts", scripts)
	}
	for _, found := range append(at(parsed.root, "project.entry-points"), at(parsed.root, "tool.poetry.plugins")...) {
		groups, _ := found.(table)
		for group, points := range groups {
			d.addEntryPoints(group, points)
		}
	}
	return d, err
}

// isVersionFile takes no path at which the generated module would stand in for a test runner.
func isVersionFile(file string) bool {
	return plainPath.MatchString(file) && !slices.Contains(runnerModules, topModule(file))
}

func (d ownDistribution) addEntryPoints(group string, points any) {
	all, _ := points.(table)
	for name, value := range all {
		text, _ := value.(string)
		if plainName.MatchString(group) && plainName.MatchString(name) && reference.MatchString(text) {
			if d.entryPoints[group] == nil {
				d.entryPoints[group] = map[string]string{}
			}
			d.entryPoints[group][name] = reference.FindString(text)
		}
	}
}

// folderName returns the start of the name of the folder with its metadata.
func (d ownDistribution) folderName() string {
	return strings.ReplaceAll(distribution(d.name), "-", "_")
}

// versionIn returns the version of it that a virtualenv has, or "".
func (d ownDistribution) versionIn(venv string) string {
	if venv == "" {
		return ""
	}
	found, _ := filepath.Glob(venv + "/lib/python*/site-packages/*.dist-info") // a path that is a bad pattern has none
	for _, dir := range found {
		name, version, _ := strings.Cut(strings.TrimSuffix(filepath.Base(dir), ".dist-info"), "-")
		if distribution(name) == distribution(d.name) {
			return version
		}
	}
	return ""
}

// scripts returns its commands, by their paths below installedAt.
func (d ownDistribution) scripts() map[string]string {
	files := map[string]string{}
	for name, target := range d.entryPoints["console_scripts"] {
		match := reference.FindStringSubmatch(target)
		if match[2] != "" {
			files["bin/"+name] = fmt.Sprintf("#!/usr/bin/env python\nimport sys\nfrom %s import %s\nsys.exit(%s())\n",
				match[1], strings.Split(match[2], ".")[0], match[2])
		}
	}
	return files
}

// metadata returns the files that importlib.metadata reads.
func (d ownDistribution) metadata(version string) map[string]string {
	var points strings.Builder
	for _, group := range slices.Sorted(maps.Keys(d.entryPoints)) {
		fmt.Fprintf(&points, "[%s]\n", group)
		for _, name := range slices.Sorted(maps.Keys(d.entryPoints[group])) {
			fmt.Fprintf(&points, "%s = %s\n", name, d.entryPoints[group][name])
		}
	}
	dir := d.folderName() + "-" + version + ".dist-info/"
	return map[string]string{
		dir + "METADATA":         fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", d.name, version),
		dir + "entry_points.txt": points.String(),
	}
}

// versionModule has the names that setuptools-scm and hatch-vcs write.
const versionModule = `__version__ = version = "%s"
__version_tuple__ = version_tuple = tuple(int(n) if n.isdigit() else n for n in version.split("."))
__commit_id__ = commit_id = None
`

// addOwnDistribution adds what installing the commit would: its commands, its metadata and its version's module.
// It returns what to add to PYTHONPATH.
func addOwnDistribution(ctx context.Context, k *toolchain.Kit, s *toolchain.Setup, venv string) (string, error) {
	d, err := readOwnDistribution(ctx, k.Head)
	if err != nil || !plainName.MatchString(d.name) {
		return "", err
	}
	installed := d.versionIn(venv)
	version := unknownVersion
	if known := cmp.Or(d.version, installed); pythonVersion.MatchString(known) {
		version = known
	}
	files := d.scripts()
	if installed == "" || d.version != "" && d.version != installed { // otherwise the virtualenv's is fuller
		maps.Copy(files, d.metadata(version))
	}
	files["version.txt"] = fmt.Sprintf(versionModule, version)
	for _, name := range d.versionFiles {
		s.Prepare += fmt.Sprintf("[ -e %[1]s ] || cat %[2]s/version.txt >%[1]s\n", name, installedAt)
	}
	dir, err := k.Cached(toolchain.Digest("python-installed", fmt.Sprintf("%q", files)), func(dir string) error {
		return writeFiles(dir, files)
	})
	s.Mounts = append(s.Mounts, sandbox.Mount{Source: dir, Target: installedAt})
	// Last of all, so that a project's command cannot take the place of one that runs the checks.
	s.LatePath = append(s.LatePath, installedAt+"/bin")
	return ":" + installedAt, err
}

//nolint:gosec // a jail's user reads and runs them; the parent is private
func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		if err := os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			return err
		}
	}
	return nil
}
