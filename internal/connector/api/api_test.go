package api_test

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"wintermute/internal/app/config"
	"wintermute/internal/app/parts"
	"wintermute/internal/core/event"
	"wintermute/internal/testkit/assistanttest"
	"wintermute/internal/testkit/jailtest"
)

func TestMain(m *testing.M) { assistanttest.Main(m) }

const token = "api-token/0123456789"

// server is an API that notes its requests, and repeats the token at /echo.
type server struct {
	url string
	// mu is for a request that gets no answer. An answer orders the others before the test.
	mu       sync.Mutex
	requests []string
	header   http.Header
}

func open(t *testing.T, settings string) (*assistanttest.World, *server) {
	w := assistanttest.New(t)
	s := &server{}
	listener := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		s.header = r.Header
		s.mu.Unlock()
		switch path.Base(r.URL.Path) {
		case "echo":
			_, _ = fmt.Fprintf(out, `{"token": "%s"}`, strings.ReplaceAll(token, "/", `\/`))
		case "document":
			archive := zip.NewWriter(out)
			text := r.FormValue("before") + token[1:]
			for name, content := range map[string]string{
				"mimetype":    "application/vnd.oasis.opendocument.text",
				"content.xml": "<document><body><text><p>" + text + "</p></text></body></document>",
			} {
				entry, _ := archive.Create(name)
				_, _ = io.WriteString(entry, content)
			}
			_ = archive.Close()
		case "plain":
			_, _ = io.WriteString(out, token)
		case "away":
			http.Redirect(out, r, w.Site, http.StatusFound)
		case "gone":
			http.Error(out, `{"message": "Entity not found."}`, http.StatusNotFound)
		case "drop":
			panic(http.ErrAbortHandler)
		case "large":
			_, _ = io.WriteString(out, strings.Repeat("1,2\n", 100_000))
		default:
			_, _ = io.WriteString(out, "{\n  \"state\": \"on\",\n  \"id\": 12345678901234567890\n}")
		}
	}))
	t.Cleanup(listener.Close)
	s.url = listener.URL
	return w.Open(fmt.Sprintf(`[api.home]
base_url = "%s/base"
token_file = %q
description = "Lights"
read = ["GET /states/*", "GET /history/**"]
allow = ["POST /services/light/*"]
%s`, s.url, w.Write("token", token+"\n"), settings)), s
}

func call(w *assistanttest.World, method, path, body string) string {
	return w.Result("call_api", "api", "home", "method", method, "path", path, "body", body)
}

func TestListedCallsRunUnaskedInTheirNormalForm(t *testing.T) {
	w, s := open(t, "")
	w.Contains(call(w, "get", "/states/light.hall", ""), `{"state":"on","id":12345678901234567890}`, "HTTP 200")
	w.Contains(w.LastRequest().System, "home: Lights (GET /states/*, GET /history/**, POST /services/light/*)")
	w.Equal("the token", s.header.Get("Authorization"), "Bearer "+token)
	call(w, "", "states//x/../Küche 1/?payment_method=card&a=1,2", "")
	call(w, "GET", "/history", "")
	call(w, "GET", "/history?end=2027-01-08T10:00:00+01:00&q=a+1", "")
	call(w, "GET", "/history/period/2027-01-08T00:00:00+01:00", "")
	call(w, "POST", "/services/light/turn_on", `{"entity_id":"light.hall"}`)
	want := []string{
		"GET /base/states/light.hall",
		"GET /base/states/K%C3%BCche%201/?a=1%2C2&payment_method=card",
		"GET /base/history",
		"GET /base/history?end=2027-01-08T10%3A00%3A00%2B01%3A00&q=a+1",
		"GET /base/history/period/2027-01-08T00:00:00+01:00",
		`POST /base/services/light/turn_on {"entity_id":"light.hall"}`,
	}
	if !slices.Equal(s.requests, want) || len(w.Owner.Cards) > 0 {
		t.Errorf("requests %q, cards %v", s.requests, w.Owner.Cards)
	}
	w.Equal("the type", s.header.Get("Content-Type"), "application/json")
}

func TestAllElseAsks(t *testing.T) {
	w, s := open(t, "")
	for _, c := range [][3]string{
		{"DELETE", "/states/a", ""}, {"GET", "/states/a/b", ""}, {"GET", "/states/a", "{}"},
		{"GET", "/states/../admin", ""}, {"GET", "/states/%2e%2e/admin", ""}, {"GET", "/states/..%2fadmin", ""},
		{"GET", "/states/%252e%252e", ""}, {"GET", "/history/..;/admin", ""}, {"GET", `/states/..\admin`, ""},
		{"GET", "/states/a?_method=delete", ""}, {"GET", "/states/a?X-HTTP-Method-Override=PUT", ""},
		{"GET", "/historyx", ""}, {"POST", "/services/light/../lock/open", "{}"},
		{"POST", "/services/light/x", `{"_method":"DELETE"}`},
		{"POST", "/services/light/x", `{"_method":"DELETE","x":1e999}`},
		{"POST", "/services/light/x", `{"_method":"DELETE","_method":"a"}`},
	} {
		w.Contains(call(w, c[0], c[1], c[2]), "approval_denied")
	}
	for _, path := range []string{"/../admin", "http://other.example/states/a", "//other.example/a", "/a?b=%zz"} {
		w.Contains(call(w, "GET", path, ""), "invalid_arguments")
	}
	w.Equal("requests", len(s.requests), 0)

	w.Owner.Answer = event.Always
	call(w, "PUT", "/x/../locks/door?a=1", `{"open": true}`)
	w.Contains(w.LastCard(), "PUT "+s.url+"/base/locks/door?a=1", `{"open": true}`)
	w.Equal("the request", s.requests[0], `PUT /base/locks/door?a=1 {"open": true}`)
	w.Equal("always", w.Owner.Cards[len(w.Owner.Cards)-1].AlwaysFor(), "")
}

func TestWhereTheTokenGoes(t *testing.T) {
	w, s := open(t, "header = 'X-Api-Key'")
	call(w, "GET", "/states/a", "")
	w.Equal("in a header", s.header.Get("X-Api-Key")+s.header.Get("Authorization"), token)

	w, s = open(t, "query = 'key'")
	w.Lacks(call(w, "GET", "/states/a?key=mine", ""), "api-token")
	w.Equal("in the query", s.requests[0], "GET /base/states/a?key="+url.QueryEscape(token))

	w, s = open(t, "user = 'ann'")
	call(w, "GET", "/states/a", "")
	user, password, _ := (&http.Request{Header: s.header}).BasicAuth()
	w.Equal("as a password", user+":"+password, "ann:"+token)
}

func TestAnswers(t *testing.T) {
	w, _ := open(t, "calls_per_day = 4")
	w.Lacks(call(w, "GET", "/states/echo", ""), "0123456789")
	w.Contains(call(w, "GET", "/states/away", ""), "HTTP 302")
	w.Equal("redirects followed", w.Visits.Load(), 0)
	out := w.Say("Look", assistanttest.Tool("call_api", "api", "home", "path", "/states/gone"))
	w.Contains(w.LastRequest().Last().Text, "Entity not found")
	w.Equal("the owner's line", out.Calls[0].Reason, "HTTP 404 Not Found")
	w.Contains(call(w, "GET", "/states/large", ""), "of 400000 bytes")
	w.Contains(call(w, "GET", "/states/a", ""), "limit_reached")
}

func TestAnAnswerCanBeSavedUnlessItHoldsTheToken(t *testing.T) {
	jailtest.Need(t)
	w, _ := open(t, "")
	save := func(path string) string {
		return w.Result("call_api", "api", "home", "path", path, "save_as", "data/a.csv")
	}
	w.Contains(save("/states/large"), "Saved 400000 bytes")
	w.Contains(w.Result("run_command", "command", "wc -l data/a.csv; echo 1 > data/b"), "100000")
	w.Contains(save("/states/plain"), "secret_found")
	w.Contains(save("/states/echo"), "secret_found")
	w.Contains(save("/states/document?before="+token[:1]), "secret_found")
	w.Contains(save("/states/document"), "Saved")
}

func TestAChangeIsReportedHoweverItsCallEnds(t *testing.T) {
	w, s := open(t, "")
	post := func(name string, more ...any) event.Call {
		arguments := append([]any{"api", "home", "method", "POST", "path", "/services/light/" + name}, more...)
		return w.Say("Go", assistanttest.Tool("call_api", arguments...)).Calls[0]
	}
	for name, changed := range map[string]bool{"on": true, "away": true, "drop": true, "gone": false} {
		w.Equal(name, post(name).Changed, changed)
	}
	w.Contains(post("drop").Reason, "may have been done")
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Equal("requests", len(s.requests), 5)
	jailtest.Need(t)
	saved := post("on", "save_as", "a.json")
	w.Equal("saved", []any{saved.Changed, saved.Summary}, []any{true, "home: POST /services/light/on"})
}

func TestSettingsThatAreRefused(t *testing.T) {
	const model = "[model]\napi = 'openai'\nname = 'm'\nbase_url = 'http://localhost:9000/v1'\n" +
		"key_file = 'model.key'\n[forge]\napi = 'github'\ntoken_file = 'forge.token'\nrepos = ['a/b']\n" +
		"[updater]\n[api.a]\n"
	for settings, want := range map[string]string{
		"base_url = 'http://127.0.0.1:9000/api'":                  "cannot be an API",
		"base_url = 'https://API.github.com:443'":                 "cannot be an API",
		"base_url = 'http://[::1]:8765'":                          "cannot be an API",
		"base_url = 'http://localhost:7878/ui'":                   "cannot be an API",
		"base_url = 'http://a.test'\ntoken_file = 'forge.token'":  "another service",
		"base_url = 'http://a.test'\nread = ['DELETE /a']":        "must start with one of GET, HEAD",
		"base_url = 'http://a.test'\nallow = ['POST a']":          "starts with a slash",
		"base_url = 'http://a.test'\nheader = 'a'\nquery = 'b'":   "only one of",
		"base_url = 'http://localhost:8123'\nread = ['get /a/*']": "<nil>",
	} {
		_, err := parts.Parse(config.HomeAt(t.TempDir()), model+settings)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}
