package scope

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"wintermute/internal/pipeline/project"
	"wintermute/internal/refusal"
)

// IsLock reports whether a file says which dependencies to download.
func IsLock(name string) bool {
	return project.Match([]string{
		"go.mod", "go.sum", "go.work", "go.work.sum", "*requirements*.txt", "requirements/*.txt", "*.lock", "pylock*.toml",
		"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", ".npmrc",
	}, name) && !project.Under(name, "testdata")
}

// CheckLock returns a refusal if a file's new text names a dependency that its old text does not.
func CheckLock(name, before, after string) error {
	if !IsLock(name) {
		return nil
	}
	old, _ := named(name, before) // what cannot be read has named nothing
	now, err := named(name, after)
	if err != nil {
		return refusal.New(refusal.InvalidArguments, "%s would not be valid: %v", name, err)
	}
	if slices.ContainsFunc(now, func(entry string) bool { return !slices.Contains(old, entry) }) {
		return refusal.New(refusal.ApprovalRequired, "That would add a dependency to %s, or change one. Call request_dependency instead.", name).
			ForOwner("%s would gain a dependency without approval", name)
	}
	return nil
}

// named lists what a lock file would have downloaded.
func named(name, text string) (entries []string, err error) {
	switch base := path.Base(name); {
	case text == "":
	case base == "go.mod":
		file, err := modfile.Parse(name, []byte(text), nil)
		if err != nil {
			return nil, err
		}
		for _, r := range file.Require {
			entries = append(entries, r.Mod.String())
		}
		for _, r := range file.Replace {
			entries = append(entries, r.Old.String()+" => "+r.New.String())
		}
		for _, x := range file.Exclude {
			entries = append(entries, "not "+x.Mod.String())
		}
		for _, t := range file.Tool {
			entries = append(entries, t.Path)
		}
	case base == "package.json":
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			return nil, err
		}
		for key, value := range fields {
			var group map[string]string
			switch key = strings.ToLower(key); {
			case strings.HasSuffix(key, "dependencies") && json.Unmarshal(value, &group) == nil:
				for dependency, version := range group {
					entries = append(entries, dependency+"@"+version)
				}
			case strings.HasSuffix(key, "dependencies") || slices.Contains([]string{"overrides", "resolutions", "workspaces", "packagemanager"}, key):
				entries = append(entries, key+strings.Join(strings.Fields(string(value)), ""))
			}
		}
	case base == "go.sum" || path.Ext(base) == ".txt":
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				entries = append(entries, line)
			}
		}
	default:
		entries = []string{text}
	}
	return entries, nil
}
