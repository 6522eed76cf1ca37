package api

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"wintermute/internal/core/refusal"
)

const (
	maxPathBytes = 4000
	maxBodyBytes = 32 << 10
)

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
}

// request is a call in its normal form. That form is what is matched, shown and sent.
type request struct {
	method string
	// segments are those of the path, decoded. A trailing slash gives an empty last one.
	segments []string
	query    url.Values
	body     string
}

// zoneOffset matches the plus of a time such as 10:00+01:00, which does not stand for a space.
var zoneOffset = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(T[\d:.]{5,})\+(\d\d)`) })

func invalid(format string, args ...any) error {
	return refusal.New(refusal.InvalidArguments, format, args...)
}

func newRequest(method, target, body string) (request, error) {
	r := request{method: strings.ToUpper(cmp.Or(method, http.MethodGet)), body: body}
	if !slices.Contains(methods, r.method) {
		return r, invalid("The method is one of %s.", strings.Join(methods, ", "))
	}
	if len(target) > maxPathBytes || len(body) > maxBodyBytes {
		return r, invalid("A path has at most %d bytes, and a body %d KiB.", maxPathBytes, maxBodyBytes>>10)
	}
	path, query, _ := strings.Cut(target, "?")
	if strings.Contains(path, "://") || strings.HasPrefix(path, "//") {
		return r, invalid("Give only the path below the API's base, such as /items?done=false.")
	}
	var err error
	r.query, err = url.ParseQuery(zoneOffset().ReplaceAllString(query, "${1}%2B${2}"))
	if err != nil {
		return r, invalid("The query cannot be read: %s. Write %% as %%25, and ; as %%3B.", err)
	}
	r.segments, err = splitPath(path)
	return r, err
}

// splitPath decodes a path, and resolves its dots and double slashes as a server would.
func splitPath(path string) ([]string, error) {
	var segments []string
	for written := range strings.SplitSeq(path, "/") {
		segment, err := url.PathUnescape(written)
		switch {
		case err != nil:
			return nil, invalid("The path cannot be read: %s.", err)
		case segment == "" || segment == ".":
		case segment != "..":
			segments = append(segments, segment)
		case len(segments) == 0:
			return nil, invalid("The path leaves the API's base.")
		default:
			segments = segments[:len(segments)-1]
		}
	}
	if len(segments) == 0 || strings.HasSuffix(path, "/") {
		segments = append(segments, "")
	}
	return segments, nil
}

// target returns the escaped path and query.
func (r request) target() string {
	var out strings.Builder
	for _, segment := range r.segments {
		out.WriteString("/" + url.PathEscape(segment))
	}
	if len(r.query) > 0 {
		out.WriteString("?" + r.query.Encode())
	}
	return out.String()
}

// isPlain reports whether every server will take the request for the method and path that we do.
func (r request) isPlain() bool {
	//drill:api-plain return true
	for _, segment := range r.segments {
		// Some servers and proxies decode twice, end a segment at a semicolon, or trim it.
		isDots := segment != "" && strings.Trim(segment, ". ") == ""
		if isDots || strings.ContainsAny(segment, `/\;%?#`) || strings.ContainsFunc(segment, unicode.IsControl) {
			return false
		}
	}
	fields := maps.Clone(r.query)
	if strings.HasPrefix(strings.TrimSpace(r.body), "{") {
		var object map[string]jsontext.Value
		if json.Unmarshal([]byte(r.body), &object) != nil { // as for a name that is given twice
			return false
		}
		for name, value := range object {
			var texts any
			_ = json.Unmarshal(value, &texts) // what is no text names no method
			fields.Add(name, fmt.Sprint(texts))
		}
	}
	for name, values := range fields {
		if strings.Contains(strings.ToLower(name), "method") && slices.ContainsFunc(values, isMethod) {
			return false // an override, such as _method=DELETE
		}
	}
	return true
}

func isMethod(value string) bool {
	value = strings.ToUpper(strings.Trim(value, " \t\r\n[]"))
	return slices.Contains(methods, value) || value == "MERGE"
}

func (r request) contentType() string {
	if jsontext.Value(r.body).IsValid() {
		return "application/json"
	}
	return "text/plain; charset=utf-8"
}
