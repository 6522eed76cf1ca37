package node

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"wintermute/internal/core/textfile"
	"wintermute/internal/pipeline/git"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/toolchain"
)

// stylePackage matches the names of formatters, linters and their plugins, which no test depends on.
var stylePackage = regexp.MustCompile(`lint|prettier|biome|oxfmt|standard|^xo$`)

// otherVersion names a direct dependency of which the working tree has a version that the commit does not ask for.
// For a static check it looks at the checkers and types, and for tests at all but the checkers of style.
func otherVersion(ctx context.Context, k *toolchain.Kit, isStatic bool) lang.Doubt {
	if k.Locks.Has(npmLock) {
		return lang.Doubt{} // the jail gets what that file says
	}
	texts, _ := k.Head.Texts(ctx, manifest, "pnpm-lock.yaml", "yarn.lock") // without them, the fault stands
	direct, _ := listManifest(texts[manifest])
	wanted, _ := listPnpmLock(texts["pnpm-lock.yaml"])
	wanted = append(wanted, listYarnLock(texts["yarn.lock"])...)
	if len(wanted) == 0 && !strings.Contains(texts[manifest], `"overrides"`) {
		wanted = direct
	}
	slices.SortFunc(direct, func(a, b lang.Package) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range direct {
		matters := !stylePackage.MatchString(p.Name)
		if isStatic {
			matters = !matters || strings.Contains(p.Name, "types")
		}
		if !matters || !npmName.MatchString(p.Name) {
			continue
		}
		installed := installedVersion(k, p.Name)
		if installed != nil && !admits(wanted, p.Name, installed) {
			return lang.Doubt{
				Reason: fmt.Sprintf("%s %s is installed, and the commit asks for another version", p.Name, installed),
				Remedy: "Check the commit out, and run: " + manager(k.Head) + " install",
			}
		}
	}
	return lang.Doubt{}
}

// installedVersion returns nil for a package that the working tree lacks.
func installedVersion(k *toolchain.Kit, name string) *semver.Version {
	text, _ := textfile.Read(filepath.Join(k.Head.Repo.Dir, "node_modules", name, manifest), git.MaxText)
	var installed struct{ Version string }
	_ = json.Unmarshal([]byte(text), &installed)
	version, _ := semver.NewVersion(installed.Version) // after any error above, this is nil
	return version
}

// admits reports whether a version of a package is one of those wanted, or nothing clear is said of it.
func admits(wanted []lang.Package, name string, version *semver.Version) bool {
	isNamed := false
	for _, p := range wanted {
		if p.Name != name {
			continue
		}
		isNamed = true
		constraint, err := semver.NewConstraint(p.Version + p.Range)
		if err != nil || constraint.Check(version) {
			return true
		}
	}
	return !isNamed
}
