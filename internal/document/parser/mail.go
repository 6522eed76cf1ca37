package parser

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"

	"wintermute/internal/core/textfile"
	"wintermute/internal/document"
)

const maxMailDepth = 20

// mailReader makes text of one mail.
type mailReader struct {
	// assumed says that a part named no encoding that we know, and was not UTF-8.
	assumed bool
	// With listsAttachments, attached files go into attachments and stay out of the text.
	listsAttachments bool
	attachments      []document.Attachment
	searched         strings.Builder
	// encloses has the IDs of the mails that were read within this one.
	encloses []string
}

// transcoded is a body as UTF-8. An attachment must keep its bytes, so it is read from raw instead.
type transcoded struct {
	io.Reader
	raw io.Reader
}

// decodeCharsets gives package message the encodings that files can have.
func decodeCharsets() {
	message.CharsetReader = func(name string, input io.Reader) (io.Reader, error) {
		decoder, err := document.NewDecoder(name)
		if err != nil {
			return nil, err
		}
		return transcoded{decoder.Reader(input), input}, nil
	}
}

func mailText(data []byte) (text string, assumed bool, err error) {
	decodeCharsets()
	var r mailReader
	text, err = r.message(bytes.NewReader(bytes.TrimPrefix(data, []byte(textfile.UTF8Mark))), 0)
	return text, r.assumed, err
}

// isFatal reports whether an error of package message leaves nothing to read.
func isFatal(err error) bool {
	return err != nil && !message.IsUnknownCharset(err) && !message.IsUnknownEncoding(err)
}

func (r *mailReader) decode(data []byte) string {
	text, assumed := textfile.Decode(data)
	r.assumed = r.assumed || assumed
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func (r *mailReader) message(source io.Reader, depth int) (string, error) {
	entity, err := message.Read(source)
	if isFatal(err) {
		return "", errors.New("the mail's header is damaged")
	}
	r.encloses = append(r.encloses, entity.Header.Get("Message-ID"))
	var header strings.Builder
	for _, name := range []string{"From", "Reply-To", "To", "Cc", "Date", "Subject"} {
		if value, _ := entity.Header.Text(name); value != "" { // with an error, it comes undecoded
			header.WriteString(name + ": " + r.decode([]byte(value)) + "\n")
		}
	}
	body, err := r.part(entity, depth)
	return header.String() + "\n" + body, err
}

// part returns the text of a part, or names it if it is an attached file.
func (r *mailReader) part(entity *message.Entity, depth int) (string, error) {
	if depth > maxMailDepth {
		return "", limitError(fmt.Sprintf("a mail's parts may nest %d deep", maxMailDepth))
	}
	mediaType, parameters, _ := entity.Header.ContentType() // a damaged one is not text
	if parts := entity.MultipartReader(); parts != nil {
		return r.parts(parts, mediaType == "multipart/alternative", depth+1)
	}
	if mediaType == "message/rfc822" {
		text, err := r.message(entity.Body, depth+1)
		return "[Attached mail]\n" + text, err
	}
	attachment := mail.AttachmentHeader{Header: entity.Header}
	name, _ := attachment.Filename() // it can do without
	isText := strings.HasPrefix(mediaType, "text/")
	if r.listsAttachments && (name != "" || !isText || mediaType == "text/calendar") {
		r.attach(entity.Body, name, mediaType, parameters["charset"])
		return "", nil
	}
	body, err := io.ReadAll(entity.Body)
	ending := ""
	if err != nil {
		ending = "\n[The rest of this part is damaged.]"
	}
	label := fmt.Sprintf("[Attachment: %s, %d bytes]", r.decode([]byte(cmp.Or(name, mediaType))), len(body))
	if !isText {
		return label, nil
	}
	text := r.decode(body)
	r.searched.WriteString(text)
	if mediaType == "text/html" {
		if parameters["charset"] == "" {
			text, err = mailHTMLText(body, "text/html")
		} else {
			text, err = mailHTMLText([]byte(text), "text/html; charset=utf-8")
		}
		if err != nil {
			return "", err
		}
	}
	if name != "" {
		text = label + "\n" + text
	}
	return strings.TrimSpace(text) + ending, nil
}

func (r *mailReader) attach(body io.Reader, name, mediaType, charset string) {
	if name == "" && mediaType == "text/calendar" {
		name = "invitation.ics"
	}
	file := document.Attachment{Name: r.decode([]byte(cmp.Or(name, mediaType)))}
	if text, isTranscoded := body.(transcoded); isTranscoded {
		body = text.raw
		file.Charset = charset
	}
	data, err := io.ReadAll(body)
	file.Data, file.Size, file.Damaged = data, len(data), err != nil
	r.attachments = append(r.attachments, file)
	if strings.HasPrefix(mediaType, "text/") {
		text, _ := textfile.Decode(data)
		r.searched.Write(text)
	}
}

// parts returns the text of all parts or, of alternatives, the plainest that is more than a stub.
// Some programs attach files only to a later alternative, so a list of attachments takes in all of them.
func (r *mailReader) parts(parts message.MultipartReader, areAlternatives bool, depth int) (string, error) {
	var texts []string
	for {
		entity, err := parts.NextPart()
		if isFatal(err) {
			if err != io.EOF { //nolint:errorlint // a wrapped EOF means that the mail is cut off
				texts = append(texts, "[The rest of the mail is damaged.]")
			}
			return strings.Join(texts, "\n\n"), nil
		}
		text, err := r.part(entity, depth)
		if areAlternatives && len(texts) > 0 {
			if err == nil && isStubOf(texts[0], text) {
				texts[0] = text
			}
			continue
		}
		if err != nil || areAlternatives && len(text) > maxStubBytes && !r.listsAttachments {
			return text, err
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
}

// maxStubBytes bounds a plain part that only points to the HTML one.
const maxStubBytes = 500

// isStubOf reports whether one alternative is short, and says much less than another.
func isStubOf(short, other string) bool {
	return len(short) <= maxStubBytes && 2*len(strings.Fields(short)) < len(strings.Fields(other))
}
