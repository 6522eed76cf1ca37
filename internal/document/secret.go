package document

import (
	"bytes"
	"context"
	"slices"

	"wintermute/internal/core/secret"
)

// HoldsSecret reports whether one of the known secrets is in a file's bytes or, where a format packs
// its text, in that text.
func HoldsSecret(data []byte) bool {
	finder := secret.NewFinder()
	if finder.Finds(secret.DropZeros(bytes.Clone(data))) {
		return true
	}
	//drill:packed-secret return false
	if !slices.Contains([]Format{Archive, PDF, Mail}, Detect(data)) {
		return false
	}
	content, _ := Read(context.Background(), data, "") // what cannot be read has no text
	return finder.Finds([]byte(content.Text))
}
