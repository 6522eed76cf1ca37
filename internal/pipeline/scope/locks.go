package scope

import (
	"wintermute/internal/core/refusal"
	"wintermute/internal/pipeline/lang"
	"wintermute/internal/pipeline/lang/languages"
)

// CheckLock returns a refusal if a lock file's new text does more to its old text than drop plain requirements.
func CheckLock(name, before, after string) error {
	if !languages.IsLock(name) {
		return nil
	}
	old, _ := languages.ReadLock(name, before) // what cannot be read has named nothing
	now, err := languages.ReadLock(name, after)
	deletesManifest := after == "" && before != "" && languages.IsManifest(name)
	switch {
	case err != nil:
		return refusal.New(refusal.InvalidArguments, "%s would not be valid: %v", name, err)
	case len(lang.Added(old.Requirements, now.Requirements)) > 0 || len(lang.Added(old.Settings, now.Settings)) > 0:
		return refusal.New(refusal.ApprovalRequired,
			"That would add a dependency or a setting to %s, or change one. "+
				"An agent asks for a dependency with request_dependency.", name).
			ForOwner("%s would gain a dependency or a setting without approval", name)
	case len(lang.Added(now.Settings, old.Settings)) > 0 || deletesManifest:
		return refusal.New(refusal.ProtectedPath,
			"That would change where the dependencies of %s come from, or unpin them. "+
				"Only a plain requirement may be removed; say in your reply what a person should change.", name).
			ForOwner("%s may lose only plain requirements", name)
	}
	return nil
}
