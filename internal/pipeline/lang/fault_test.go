package lang

import (
	"testing"

	"wintermute/internal/pipeline/toolchain"
)

func TestEachWayThatCargoNamesAnAbsentCrate(t *testing.T) {
	r := Runner{Kit: &toolchain.Kit{}}
	for output, want := range map[string]string{
		"error: no matching package named `absent` found":                        "absent",
		"error: no matching package found\nsearched package name: `absent`":      "absent",
		"error: failed to select a version for the requirement `absent = \"2\"`": "absent",
		"error: failed to download `absent v1.0.0`":                              "absent",
		"error[E0432]: unresolved import `absent`":                               "",
	} {
		if got := r.lacks(output); got != want {
			t.Errorf("%s: got %q", output, got)
		}
	}
}
