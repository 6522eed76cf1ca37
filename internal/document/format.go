package document

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wintermute/internal/core/refusal"
	"wintermute/internal/core/textfile"
)

// Format is a kind of file.
type Format string

// The formats. An Archive is a ZIP file, as each office document is. Detect takes HTML for Text.
const (
	Text    Format = "text"
	HTML    Format = "html"
	PDF     Format = "pdf"
	Archive Format = "archive"
	Mail    Format = "mail"
	Picture Format = "picture"
	Binary  Format = "binary"
)

// HeadBytes is how much of a file Detect looks at.
const HeadBytes = 64 << 10

// Detect returns the format of a file that starts with head.
func Detect(head []byte) Format {
	head = head[:min(len(head), HeadBytes)]
	switch mediaType(head) {
	case "application/pdf":
		return PDF
	case "application/zip":
		return Archive
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return Picture
	case "image/bmp", "image/tiff":
		if HasZeros(head) { // text can start with the same letters
			return Picture
		}
	}
	switch {
	case textfile.HasUTF16Mark(head):
		return Text
	case HasZeros(head):
		return Binary
	case isMail(head):
		return Mail
	}
	return Text
}

func mediaType(head []byte) string {
	if bytes.HasPrefix(head, []byte("II*\x00")) || bytes.HasPrefix(head, []byte("MM\x00*")) {
		return "image/tiff"
	}
	kind, _, _ := strings.Cut(http.DetectContentType(head), ";")
	return kind
}

var headerLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][\w.-]*:`) })

// isMail reports whether text starts with the header of a MIME message. An older mail is plain text already.
func isMail(head []byte) bool {
	hasSender, isMIME := false, false
	for line := range bytes.Lines(bytes.TrimPrefix(head, []byte(textfile.UTF8Mark))) {
		if len(bytes.TrimRight(line, "\r\n")) == 0 {
			break
		}
		if line[0] == ' ' || line[0] == '\t' {
			continue
		}
		name := strings.ToLower(string(headerLine().Find(line)))
		if name == "" {
			break
		}
		hasSender = hasSender || name == "from:"
		isMIME = isMIME || name == "mime-version:" || name == "content-type:" || name == "content-transfer-encoding:"
	}
	return hasSender && isMIME
}

// Unsupported returns the refusal of a binary file that starts with head. It names what the file is.
func Unsupported(head []byte) error {
	brand := ""
	if len(head) >= 12 && string(head[4:8]) == "ftyp" {
		brand = string(head[8:12])
	}
	kind := mediaType(head)
	switch {
	case slices.Contains([]string{"heic", "heix", "heim", "heis", "hevc", "mif1", "msf1"}, brand):
		return refusal.New(refusal.UnsupportedType, "This is a HEIC picture, which cannot be read. Export it as JPEG.")
	case brand == "avif":
		return refusal.New(refusal.UnsupportedType, "This is an AVIF picture, which cannot be read. Export it as JPEG.")
	case bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")):
		return refusal.New(refusal.UnsupportedType, "This is an Office file in an old format (.doc, .xls, .ppt, .msg) "+
			"or with a password, which cannot be read. Save it as .docx, .xlsx, .pptx or .eml, without a password.")
	case strings.HasPrefix(kind, "text/") || kind == "application/octet-stream":
		return refusal.New(refusal.UnsupportedType, "This holds NUL bytes, as binary data (application/octet-stream) "+
			"and UTF-16 without a byte-order mark do, so it is not read as text.")
	}
	return refusal.New(refusal.UnsupportedType,
		"This is %s. Only text, PDFs, office documents, mail and pictures can be read.", kind)
}
