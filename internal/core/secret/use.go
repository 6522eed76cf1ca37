package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
)

// Equal reports, in constant time, whether text is the secret. Nothing equals the zero Value.
func (v Value) Equal(text string) bool {
	got, want := sha256.Sum256([]byte(text)), sha256.Sum256([]byte(v.Reveal()))
	return !v.IsZero() && hmac.Equal(got[:], want[:])
}

// MAC returns the HMAC-SHA256 of a message under the secret.
func (v Value) MAC(message []byte) []byte {
	mac := hmac.New(sha256.New, []byte(v.Reveal()))
	mac.Write(message)
	return mac.Sum(nil)
}

// Len is the secret's length in bytes.
func (v Value) Len() int { return len(v.Reveal()) }

// Basic returns the value of an Authorization header that has the secret as a user's password.
func (v Value) Basic(user string) Value {
	encoded := base64.StdEncoding.EncodeToString([]byte(user + ":" + v.Reveal()))
	New(encoded)
	return New("Basic " + encoded)
}

// NoteURL makes known the keys that a configured URL may hold: the values of its query, and each
// segment of its path that looks random. A value that is only a few lower-case words under an
// innocent name, as in toolsets=issues, is known only together with that name, since removing such
// words everywhere would garble ordinary text.
func NoteURL(address string) {
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	for _, key := range KeysInPath(u.Path) {
		New(key)
	}
	words := regexp.MustCompile(`^[a-z]{1,16}([,._ -][a-z]{1,16})*$`)
	credential := regexp.MustCompile(`(?i)key|token|secret|auth|pass|pwd|sig|code|cred`)
	for name, values := range u.Query() {
		for _, value := range values {
			if credential.MatchString(name) || len(value) >= minRedacted {
				New(name + "=" + value)
			}
			if credential.MatchString(name) || !words.MatchString(value) {
				New(value)
			}
		}
	}
}

// KeysInPath returns the segments of a URL's path that may be keys: the long ones that have a digit, such as a UUID,
// and those of 16 characters or more that are not made of words.
func KeysInPath(path string) (keys []string) {
	const word = `([a-z]|[A-Z]*([A-Z]?[a-z]{2,})*[A-Z]*)\d{0,4}`
	words := regexp.MustCompile(`^` + word + `([^A-Za-z\d]+` + word + `)*$`)
	for segment := range strings.SplitSeq(path, "/") {
		isMailAddress := strings.Contains(segment, "@") // as in the link to a Google calendar
		isLongWithDigit := len(segment) >= 20 && strings.ContainsAny(segment, "0123456789")
		if !isMailAddress && (isLongWithDigit || len(segment) >= 16 && !words.MatchString(segment)) {
			keys = append(keys, segment)
		}
	}
	return keys
}

// Prefix returns the public part of a secret that has one, such as a bot's id before a colon.
// It is empty if the separator is missing.
func (v Value) Prefix(separator string) string {
	before, _, found := strings.Cut(v.Reveal(), separator)
	if !found {
		return ""
	}
	return before
}
