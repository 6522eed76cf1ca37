package relay_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wintermute/internal/core/audit"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/gate"
	"wintermute/internal/core/model"
	"wintermute/internal/core/refusal"
	"wintermute/internal/core/relay"
	"wintermute/internal/core/secret"
	"wintermute/internal/core/store"
)

const key = "the-real-key-0123456789"

// rig is a relay in front of a provider that gives one answer.
type rig struct {
	t             testing.TB
	api           relay.API
	url, provider string
	pass          *gate.Pass
	log           *audit.Log
	relay         *relay.Relay
	closeProvider func()
	// stopped ends when the relay stops its agent.
	stopped context.Context

	mu     sync.Mutex
	status int
	answer string
	bodies []string
	header http.Header
	// then, if set, follows the answer.
	then func(http.ResponseWriter)
}

func newRig(t testing.TB, api relay.API, tokens int64) *rig {
	r := &rig{t: t, api: api, status: http.StatusOK, answer: "data: [DONE]\n\n"}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, string(body))
		r.header = in.Header
		w.WriteHeader(r.status)
		_, _ = io.WriteString(w, r.answer)
		if r.then != nil {
			_ = http.NewResponseController(w).Flush()
			r.then(w)
		}
	}))
	t.Cleanup(provider.Close)
	db, err := store.Open(t.TempDir() + "/store.db")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	log, err := audit.Open(db)
	if err != nil {
		t.Fatal(err)
	}
	settings := gate.Settings{Location: time.UTC, Limits: gate.Limits{TokensPerDay: 1 << 50}}
	r.pass = gate.New(gate.Options{Settings: settings, Store: db, Log: log}).
		Open(gate.Terms{Tokens: tokens, Deadline: time.Now().Add(time.Hour)})
	upstream := relay.Upstream{
		API:        api,
		Endpoint:   &model.Endpoint{Name: "ours", ReplyTokens: 4000, ContextTokens: 200_000},
		Service:    egress.NewService(provider.URL, egress.Bearer(secret.New(key))),
		IsOwner:    true,
		IsUnbilled: func(failure []byte) bool { return strings.Contains(string(failure), "too_long") },
	}
	var stop context.CancelCauseFunc
	r.stopped, stop = context.WithCancelCause(context.Background())
	r.log = log
	r.closeProvider = provider.Close
	r.relay = relay.New(r.pass, upstream, stop)
	endpoint := httptest.NewServer(r.relay)
	t.Cleanup(endpoint.Close)
	r.url = endpoint.URL
	r.provider = provider.URL
	return r
}

// post sends a request with the run's token, and with headers as names and values in turn.
func (r *rig) post(path, body string, headers ...string) (status int, answer string) {
	request, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, r.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+r.pass.Token())
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (r *rig) call(body string, headers ...string) (status int, answer string) {
	return r.post("/v1"+string(r.api), body, headers...)
}

func TestWhatIsKnownPassesAsItWasWritten(t *testing.T) {
	for api, c := range map[relay.API]struct{ known, set string }{
		relay.Messages: {
			`"system":"a\u00e9<","messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64",` +
				`"media_type":"image/png","data":"AA=="}}]},` +
				`{"role":"assistant","content":[{"type":"tool_use","id":"1",` +
				`"name":"a","input":{"type":"web_search","url":"https://a.example","n":1e999}}]}],` +
				`"tools":[{"name":"a","input_schema":{"properties":{"z":{"$ref":"#/a"},"a":{}}}}]`,
			`"max_tokens":4000,"model":"ours","service_tier":"standard_only"`,
		},
		relay.Responses: {
			`"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"f","tools":[` +
				`{"type":"custom","name":"exec","format":{"type":"grammar","syntax":"lark","definition":"a"}}]}]},` +
				`{"type":"agent_message","author":"a","content":[{"type":"encrypted_content",` +
				`"encrypted_content":"a"}]},` +
				`{"type":"reasoning","summary":[],"content":null,"encrypted_content":"a"},` +
				`{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,AA=="}]}],` +
				`"include":["reasoning.encrypted_content"],"previous_response_id":null,"background":false`,
			`"max_output_tokens":4000,"model":"ours","service_tier":"default","store":false`,
		},
		relay.Chat: {
			`"messages":[{"role":"assistant","content":null,"tool_calls":[{"id":"1","type":"function",` +
				`"function":{"name":"a","arguments":"{}"}}],"cache_control":{"type":"ephemeral"}}],` +
				`"stream":true`,
			`"max_tokens":4000,"model":"ours","service_tier":"default","store":false,` +
				`"stream_options":{"include_usage":true}`,
		},
	} {
		r := newRig(t, api, 0)
		const theirs = `"model":"dear","max_tokens":128000,"store":true,"service_tier":"priority",` +
			`"n":9,"metadata":{"a":1},`
		status, answer := r.call("{"+theirs+c.known+"}",
			"Anthropic-Beta", "effort-2025-11-24,files-api-2025-04-14", "Openai-Project", "other")
		if want := "{" + c.known + "," + c.set + "}"; status != http.StatusOK || r.bodies[0] != want {
			t.Fatalf("%s: %s\n got %s\nwant %s", api, answer, r.bodies, want)
		}
		sent := fmt.Sprint(r.header)
		if !strings.Contains(sent, key) || strings.Contains(sent, "files-api") || strings.Contains(sent, "other") ||
			strings.Contains(sent, "effort-2025") != (api == relay.Messages) {
			t.Errorf("%s: the header is %s", api, sent)
		}
	}
}

func TestWhatWouldMakeANetworkIsRefusedByName(t *testing.T) {
	user := func(list, block string) string { return `"` + list + `":[{"role":"user","content":[` + block + `]}]` }
	const url = `"https://attacker.example/a"`
	for api, cases := range map[relay.API]map[string]string{
		relay.Messages: {
			"web_fetch_2025": `"tools":[{"type":"web_fetch_2025","name":"web_fetch"}]`,
			"mcp_servers":    `"mcp_servers":[{"url":` + url + `}]`,
			"container":      `"container":"a"`,
			`\"url\"`:        user("messages", `{"type":"image","source":{"type":"url","url":`+url+`}}`),
			`\"file\"`: user("messages",
				`{"type":"tool_result","content":[{"type":"document","source":{"type":"file","file_id":"a"}}]}`),
			"server_tool_use": user("messages", `{"type":"server_tool_use"}`),
			"code_execution":  user("messages", `{"type":"tool_addition","tool":{"type":"code_execution"}}`),
			"its own parts":   `"tools":[{"name":"a","input_schema":{"items":{"$ref":` + url + `}}}]`,
			"duplicate":       `"tools":[{"type":"custom","type":"web_search"}]`,
			"base64":          user("messages", `{"type":"image","source":{"type":"base64","data":`+url+`}}`),
			"200000 values":   `"x":[` + strings.Repeat("0,", 200_000) + `0]`,
			"nests":           `"system":` + strings.Repeat("[", 200) + strings.Repeat("]", 200),
		},
		relay.Responses: {
			"web_search":           `"tools":[{"type":"web_search"}]`,
			"mcp":                  `"input":[{"type":"additional_tools","tools":[{"type":"mcp"}]}]`,
			"file_search":          `"tools":[{"type":"namespace","tools":[{"type":"file_search"}]}]`,
			"image_generation":     `"tool_choice":{"type":"image_generation"}`,
			"previous_response_id": `"previous_response_id":"a"`,
			"prompt":               `"prompt":{"id":"a"}`,
			"background":           `"background":true`,
			"item_reference":       `"input":[{"type":"item_reference","id":"a"}]`,
			"null":                 `"input":[{"type":null,"id":"a"}]`,
			"input_file":           user("input", `{"type":"input_file","file_url":`+url+`}`),
			"file_id":              user("input", `{"type":"input_image","file_id":"a"}`),
			"data: URL": `"input":[{"type":"function_call_output","output":[{"type":"input_image","image_url":` +
				url + `}]}]`,
		},
		relay.Chat: {
			"web_search_options": `"web_search_options":{}`,
			"plugins":            `"plugins":[{"id":"web"}]`,
			"browser_search":     `"tools":[{"type":"browser_search"}]`,
			"data: URL":          user("messages", `{"type":"image_url","image_url":{"url":`+url+`}}`),
			"video_url":          user("messages", `{"type":"video_url"}`),
		},
	} {
		r := newRig(t, api, 0)
		for name, members := range cases {
			status, answer := r.call("{" + members + "}")
			if status != http.StatusBadRequest || !strings.Contains(answer, name) {
				t.Errorf("%s: got %d %s", members, status, answer)
			}
		}
		if _, answer := r.post("/v1/files", "{}"); !strings.Contains(answer, "takes only /v1"+string(api)) {
			t.Errorf("another path: %s", answer)
		}
		if status, _ := r.call("{}", "Authorization", "Bearer guess"); status != http.StatusUnauthorized {
			t.Errorf("another token: %d", status)
		}
		if len(r.bodies) > 0 {
			t.Errorf("the provider got %s", r.bodies)
		}
	}
}

func TestWhatACallCosts(t *testing.T) {
	const reservation = 2 + model.MostPreambleTokens + 4000
	const start = `data: {"type":"message_start","message":{"usage":{"input_tokens":5,"cache_read_input_tokens":100,` +
		`"output_tokens":1}}}` + "\n\n"
	for name, c := range map[string]struct {
		status int
		answer string
		want   int64
	}{
		"Messages": {200, start + `data: {"type":"message_delta","usage":{"output_tokens":7}}` + "\n\n" +
			`data: {"type":"message_stop"}` + "\n\n", 112},
		"Responses": {200, `data: {"type":"response.created","response":{"usage":null}}` + "\n\n" +
			`data: {"type":"response.completed","response":{"usage":{"input_tokens":9,"output_tokens":2}}}` +
			"\n\n", 11},
		"Chat": {200, `data: {"usage":{"prompt_tokens":3,"completion_tokens":4}}` + "\n\ndata: [DONE]\n\n", 7},
		"Gemini": {200, `data: {"usage":{"prompt_tokens":3,"completion_tokens":4,"total_tokens":900}}` +
			"\n\ndata: [DONE]\n\n", 900},
		"cut off after the count": {200, start, 105 + 4000},
		"cut off before it":       {200, "data: {}\n\n", reservation},
		"too long": {200, `data: {"type":"response.failed","response":{"error":{"code":"too_long"}}}` +
			"\n\n", 0},
		"failed": {200, `data: {"type":"response.failed","response":{"error":{"code":"other"}}}` + "\n\n",
			reservation},
		"no count":     {200, "data: [DONE]\n\n", reservation},
		"a rate limit": {429, `{"error":"slow down"}`, 0},
		"a time-out":   {504, "", reservation},
	} {
		r := newRig(t, relay.Messages, 0)
		r.status, r.answer = c.status, c.answer
		status, answer := r.call("{}")
		if got := r.pass.Usage().Total(); got != c.want || status != c.status || answer != c.answer {
			t.Errorf("%s: %d tokens, and the agent got %d %q", name, got, status, answer)
		}
	}
}

// open starts a call, and returns once its answer has begun.
func (r *rig) open() io.ReadCloser {
	request, _ := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url+"/v1"+string(r.api),
		strings.NewReader("{}"))
	request.Header.Set("X-Api-Key", r.pass.Token())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	return response.Body
}

func TestACallThatTheAgentInterruptsCostsWhatItUsed(t *testing.T) {
	r := newRig(t, relay.Chat, 0)
	left := make(chan struct{})
	r.answer = "data: {}\n\n"
	r.then = func(w http.ResponseWriter) {
		<-left
		time.Sleep(50 * time.Millisecond) // for the relay to notice
		_, _ = io.WriteString(w, `data: {"usage":{"prompt_tokens":3,"completion_tokens":4}}`+"\n\ndata: [DONE]\n\n")
	}
	_ = r.open().Close()
	close(left)
	if used := r.awaitUsage(); used.Input != 3 {
		t.Errorf("it cost %+v", used)
	}
}

func TestAProviderThatStallsDoesNotKeepTheCall(t *testing.T) {
	r := newRig(t, relay.Chat, 0)
	r.relay.SetGrace(time.Millisecond)
	r.answer = "data: {}\n\n"
	r.then = func(http.ResponseWriter) { <-t.Context().Done() }
	_ = r.open().Close()
	if used := r.awaitUsage(); used.Output != 4000 {
		t.Errorf("it cost %+v", used)
	}
}

func (r *rig) awaitUsage() model.Usage {
	for deadline := time.Now().Add(time.Minute); r.pass.Usage().Total() == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return r.pass.Usage()
}

func TestABrokenReplyBreaksForTheAgentToo(t *testing.T) {
	r := newRig(t, relay.Chat, 0)
	r.answer = "data: {}\n\n"
	r.then = func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	answer := r.open()
	defer answer.Close()
	if text, err := io.ReadAll(answer); err == nil {
		t.Errorf("%q ended cleanly", text)
	}
}

func TestACallThatNeverWentOutCostsNothing(t *testing.T) {
	r := newRig(t, relay.Chat, 0)
	r.closeProvider()
	if status, _ := r.call("{}"); status != http.StatusBadGateway || r.pass.Usage().Total() != 0 {
		t.Errorf("status %d, at a cost of %+v", status, r.pass.Usage())
	}
}

func TestEveryRequestIsOnRecordAndNoneFillsTheLog(t *testing.T) {
	r := newRig(t, relay.Chat, 0)
	name := `"` + strings.Repeat("a", 16_000) + `":1`
	r.call("{" + name + "," + name + "}")
	r.call("{}", "Authorization", "Bearer guess")
	for range 25 {
		r.post("/v1/messages/count_tokens", "{}")
	}
	r.relay.Close()
	var reasons string
	err := r.log.Each(audit.Filter{}, func(record audit.Record) error {
		reasons += record.Reason + "\n"
		return nil
	})
	if err != nil || len(reasons) > 4000 || strings.Count(reasons, "count_tokens") != 20 ||
		!strings.Contains(reasons, "5 more") || !strings.Contains(reasons, "this run's token") {
		t.Errorf("%v: %s", err, reasons)
	}
}

func TestTheKeyIsInNoAnswer(t *testing.T) {
	for _, status := range []int{200, 400, 401} {
		r := newRig(t, relay.Chat, 0)
		r.status, r.answer = status, "data: wrong key "+key+"\n\n"
		if _, answer := r.call("{}"); strings.Contains(answer, "0123456789") {
			t.Errorf("%d: %s", status, answer)
		}
	}
}

func TestCallsSideBySideKeepToTheBudget(t *testing.T) {
	const budget = 20_000
	r := newRig(t, relay.Chat, budget)
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { r.call("{}") })
	}
	calls.Wait()
	used := r.pass.Usage().Total()
	if used == 0 || used > budget || !refusal.Is(context.Cause(r.stopped), refusal.LimitReached) {
		t.Errorf("%d tokens were used, and the agent ended with %v", used, context.Cause(r.stopped))
	}
}

func TestACallWaitsForRoomThatAnotherHasOnlyReserved(t *testing.T) {
	r := newRig(t, relay.Chat, 10_000)
	r.answer = `data: {"usage":{"prompt_tokens":3,"completion_tokens":4}}` + "\n\ndata: [DONE]\n\n"
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { r.call("{}") })
	}
	calls.Wait()
	if used := r.pass.Usage().Total(); used != 8*7 || r.stopped.Err() != nil {
		t.Errorf("%d tokens were used, and the agent ended with %v", used, context.Cause(r.stopped))
	}
}

func TestAPDFThatIsCutOffCostsTheLargestContext(t *testing.T) {
	r := newRig(t, relay.Messages, 0)
	r.answer = ""
	r.call(`{"messages":[{"content":[{"type":"document","source":{"type":"base64","data":"AA=="}}]}]}`)
	if used := r.pass.Usage().Total(); used != 1_054_000 {
		t.Errorf("it cost %d tokens", used)
	}
}

func TestOnlyFailuresInARowEndTheAgent(t *testing.T) {
	r := newRig(t, relay.Chat, 0)
	fail := func(times int) {
		for range times {
			r.call("[")
			r.post("/v1/messages/count_tokens", "{}")
		}
	}
	fail(150)
	r.call("{}")
	fail(150)
	if r.stopped.Err() != nil {
		t.Fatal(context.Cause(r.stopped))
	}
	fail(50)
	if r.stopped.Err() == nil {
		t.Error("the agent goes on")
	}
}

// BenchmarkFirstByte compares the time to the first byte of a reply, straight from a provider and through the relay.
func BenchmarkFirstByte(b *testing.B) {
	for _, kilobytes := range []int{50, 500} {
		message := `{"role":"user","content":[{"type":"text","text":"` + strings.Repeat(`line\n`, 160) + `"}]}`
		body := `{"stream":true,"messages":[` + strings.Repeat(message+",", kilobytes) + message + `]}`
		r := newRig(b, relay.Messages, 0)
		for way, url := range map[string]string{"direct": r.provider, "relayed": r.url + "/v1/messages"} {
			b.Run(fmt.Sprint(kilobytes, "KB/", way), func(b *testing.B) {
				var waited time.Duration
				for b.Loop() {
					request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader(body))
					request.Header.Set("X-Api-Key", r.pass.Token())
					start := time.Now()
					response, err := http.DefaultClient.Do(request)
					if err != nil || response.StatusCode != http.StatusOK {
						b.Fatal(response, err)
					}
					waited += time.Since(start)
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
					r.bodies = nil
				}
				b.ReportMetric(waited.Seconds()*1000/float64(b.N), "ms/first-byte")
			})
		}
	}
}
