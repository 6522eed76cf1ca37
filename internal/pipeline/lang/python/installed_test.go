package python

import (
	"testing"

	"wintermute/internal/pipeline/git/gittest"
	"wintermute/internal/pipeline/lang/langtest"
)

func TestAVersionModuleCannotTakeARunnersPlace(t *testing.T) {
	for file, want := range map[string]int{"src/demo/_version.py": 1, "pytest.py": 0, "pytest/__main__.py": 0} {
		tree := langtest.Tree(t, gittest.Files{pyprojectFile: "[tool.setuptools_scm]\nversion_file = '" + file + "'\n"})
		if got := langtest.Must(readOwnDistribution(t.Context(), tree)).versionFiles; len(got) != want {
			t.Errorf("%s: got %q", file, got)
		}
	}
}
