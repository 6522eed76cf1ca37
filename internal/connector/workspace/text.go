package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"wintermute/internal/core/textfile"
	"wintermute/internal/document"
)

const (
	chunkBytes = 256 << 10
	// A longer line is handed on in pieces, cut at a space or comma where there is one.
	maxChunkBytes = 4 << 20
)

var (
	errCredential = errors.New("the file holds a private key, or a secret that cannot be redacted")
	errNotText    = errors.New("the file is not text")
)

// descriptor reads an open file of known size, which saves the call that would find its end.
type descriptor struct {
	fd           int
	offset, size int64
}

func (d *descriptor) Read(p []byte) (int, error) {
	n, err := unix.Pread(d.fd, p, d.offset)
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	d.offset += int64(n)
	if n == 0 || d.offset >= d.size {
		return n, io.EOF
	}
	return n, nil
}

// smallFileBytes is the size up to which a file is not worth the buffer of a whole chunk.
const smallFileBytes = 8 << 10

// chunkUser gets whole lines of UTF-8. It reports whether it took any of them, and whether it wants more.
type chunkUser func(chunk []byte) (took, more bool)

// scanner hands out the text of one file after another, in chunks.
type scanner struct {
	view *view
	// encoding, if set, is the one that the model named.
	encoding string
	// note is the document.Content.Note of the chunks so far.
	note string

	buffer    []byte
	inspector *inspector
}

// scan calls use with each chunk of a file. After an error, what use has seen must be discarded.
// The last chunk is searched for a private key only if use took something of it.
func (s *scanner) scan(ctx context.Context, file *descriptor, use chunkUser) error {
	size := chunkBytes
	if file.size <= smallFileBytes {
		size = 4 * smallFileBytes // it holds all of the file, in any encoding
	}
	if len(s.buffer) < size {
		s.buffer = make([]byte, size)
	}
	var source io.Reader = file
	filled, ended, err := fill(source, s.buffer, 0)
	isRecoded := s.encoding != "" || textfile.HasUTF16Mark(s.buffer[:filled])
	if isRecoded {
		source, err = s.recode(ctx, file)
		if err != nil {
			return err
		}
		filled, ended, err = fill(source, s.buffer, 0)
	}
	if head := s.buffer[:filled]; document.HasZeros(head) || bytes.HasPrefix(head, []byte("%PDF-")) {
		return errNotText
	}
	// start is where the unused text begins. What lies before it is kept to see a key across chunks.
	start := 0
	if bytes.HasPrefix(s.buffer[:filled], []byte(textfile.UTF8Mark)) {
		start = len(textfile.UTF8Mark)
	}
	endsWithCR := document.EndsLinesWithCR(s.buffer[:filled])
	for ; err == nil; filled, ended, err = fill(source, s.buffer, filled) {
		if endsWithCR {
			copy(s.buffer, bytes.ReplaceAll(s.buffer[:filled], []byte("\r"), []byte("\n")))
		}
		end := filled
		if !ended {
			end = s.chunkEnd(start)
		}
		if end == start && !ended {
			s.buffer = append(s.buffer, make([]byte, len(s.buffer))...)
			continue
		}
		took, more := use(s.decode(s.buffer[start:end], isRecoded))
		if (took || !ended) && s.holdsCredential(ctx, s.buffer[:filled]) {
			return errCredential
		}
		if ended || !more || ctx.Err() != nil {
			return ctx.Err()
		}
		start = min(end, keyOverlap)
		filled = copy(s.buffer, s.buffer[end-start:filled])
	}
	return err
}

// recode returns a file as UTF-8. A secret that is decoded wrongly would pass redaction and could be
// turned back, so the file must hold none.
func (s *scanner) recode(ctx context.Context, file *descriptor) (io.Reader, error) {
	file.offset = 0
	//drill:recoding never
	if !s.clears(ctx, file) {
		return nil, errCredential
	}
	file.offset = 0
	if s.encoding == "" {
		return textfile.Reader(file), nil
	}
	decoder, err := document.NewDecoder(s.encoding)
	if err != nil {
		return nil, err
	}
	return decoder.Reader(file), nil
}

func (s *scanner) decode(chunk []byte, isRecoded bool) []byte {
	text, assumed := textfile.DecodeLines(chunk)
	if assumed {
		s.note = document.AssumedNote
	} else if isRecoded && s.note == "" {
		s.note = document.MisfitNote(text)
	}
	return text
}

// holdsCredential finds a private key, and a secret that redaction would miss, as where a
// program has added UTF-16 to a log.
func (s *scanner) holdsCredential(ctx context.Context, text []byte) bool {
	return holdsPrivateKey(text) || bytes.IndexByte(text, 0) >= 0 && !s.clears(ctx, bytes.NewReader(text))
}

func (s *scanner) clears(ctx context.Context, content io.Reader) bool {
	if s.inspector == nil {
		s.inspector = newInspector(s.view.finder())
	}
	return s.inspector.clears(ctx, content)
}

// chunkEnd returns where the chunk in a full buffer ends, or start if the buffer should grow first.
// It stays clear of the buffer's end, so that a key that starts in the chunk is recognised with it.
func (s *scanner) chunkEnd(start int) int {
	text := s.buffer[start : len(s.buffer)-keyOverlap]
	if end := bytes.LastIndexByte(text, '\n'); end >= 0 || len(s.buffer) < maxChunkBytes {
		return start + end + 1
	}
	if end := bytes.LastIndexAny(text, " ,"); end > len(text)/2 {
		return start + end + 1
	}
	end := start + len(text)
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(s.buffer[end]); back++ {
		end--
	}
	return end
}
