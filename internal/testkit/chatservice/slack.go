package chatservice

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/websocket"
)

const (
	slackBot      = "UBOT"
	slackToken    = "stand-in-bot-token-0123456789" //nolint:gosec // it opens nothing
	slackAppToken = "stand-in-app-token-0123456789" //nolint:gosec // likewise
)

type slack struct {
	*Server
	// history has the messages from people. unacknowledged are sent again on the next connection.
	history        []Object
	unacknowledged []Object
	uploads        map[string]string
}

// StartSlack starts a stand-in for Slack's Web API and Socket Mode.
func StartSlack() *Server {
	s := &Server{Name: "slack", Owner: "UOWNER", Stranger: "UOTHER", Group: "CGROUP"}
	s.Tokens = map[string]string{"token_file": slackToken, "app_token_file": slackAppToken}
	k := &slack{Server: s, uploads: map[string]string{}}
	s.dialect = k
	routes := http.NewServeMux()
	routes.HandleFunc("POST /{method}", k.method)
	routes.HandleFunc("POST /upload/{id}", func(_ http.ResponseWriter, r *http.Request) {
		if file, _, err := r.FormFile("file"); err == nil {
			content, _ := io.ReadAll(file) // it is in memory
			k.uploads[r.PathValue("id")] += string(content)
		}
	})
	routes.HandleFunc("GET /files/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+slackToken {
			http.Redirect(w, r, "/signin", http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, s.files[r.PathValue("id")])
	})
	return s.start(routes, k.socketMode)
}

func (k *slack) newID() string {
	now := k.now()
	return fmt.Sprintf("%d.%06d", now.Unix(), now.Nanosecond()/1000)
}

// method answers 200 whatever went wrong, but for a rate limit.
func (k *slack) method(w http.ResponseWriter, r *http.Request) {
	method, token := r.PathValue("method"), slackToken
	if method == "apps.connections.open" {
		token = slackAppToken
	}
	if method == "chat.postMessage" && k.isLimited() {
		w.Header().Set("Retry-After", "1")
		answer(w, http.StatusTooManyRequests, Object{"ok": false, "error": "ratelimited"})
		return
	}
	result := Object{"error": "invalid_auth"}
	if r.ParseForm() == nil && r.Header.Get("Authorization") == "Bearer "+token && !r.Form.Has("token") {
		result = k.call(method, r.Form)
	}
	result["ok"] = result["error"] == nil
	answer(w, http.StatusOK, result)
}

func (k *slack) call(method string, form url.Values) Object {
	switch method {
	case "auth.test":
		return Object{"user": "bot", "team": "Team", "user_id": slackBot}
	case "apps.connections.open":
		return Object{"url": "ws" + k.URL[len("http"):] + "/link/?ticket=1"}
	case "conversations.open":
		return Object{"channel": Object{"id": "D" + form.Get("users")}}
	case "conversations.history", "conversations.replies":
		return k.page(form)
	case "chat.postMessage", "chat.postEphemeral", "chat.update":
		return k.post(method, form)
	case "chat.delete":
		return found(k.change(form.Get("ts"), nil))
	case "files.getUploadURLExternal":
		id := k.newID()
		k.uploads[id] = form.Get("filename") + ": "
		return Object{"file_id": id, "upload_url": k.URL + "/upload/" + id}
	case "files.completeUploadExternal":
		var files []struct{ ID string }
		if json.Unmarshal([]byte(form.Get("files")), &files) != nil || len(files) != 1 {
			return Object{"error": "invalid_arguments"}
		}
		place := Place{form.Get("channel_id"), form.Get("thread_ts")}
		k.state.Messages = append(k.state.Messages, Message{ID: k.newID(), Place: place, File: k.uploads[files[0].ID]})
		return Object{"files": []Object{{"id": files[0].ID}}}
	}
	k.violate("%s needs a scope that the manifest lacks", method)
	return Object{"error": "missing_scope"}
}

func found(is bool) Object {
	if !is {
		return Object{"error": "message_not_found"}
	}
	return Object{}
}

// page lists a channel without replies, newest first, or one thread. Slack may give fewer than were asked for.
func (k *slack) page(form url.Values) Object {
	const size = 15
	all := slices.DeleteFunc(slices.Clone(k.history), func(m Object) bool {
		isTop := m["thread_ts"] == "" || m["thread_ts"] == m["ts"]
		return m["channel"] != form.Get("channel") || form.Has("ts") && m["thread_ts"] != form.Get("ts") ||
			!form.Has("ts") && !isTop
	})
	if !form.Has("ts") {
		slices.Reverse(all)
	}
	start, _ := strconv.Atoi(form.Get("cursor")) // none is the first page
	end := min(start+size, len(all))
	result := Object{"messages": all[start:end], "has_more": end < len(all)}
	if end < len(all) {
		result["response_metadata"] = Object{"next_cursor": fmt.Sprint(end)}
	}
	return result
}

// element is a block, or any part of one.
type element struct {
	Type, URL, Value string
	Text             any
	Elements         []element
}

// readBlocks adds what elements show to a message, and reports whether they are valid.
func readBlocks(m *Message, elements []element) bool {
	for _, e := range elements {
		text, _ := e.Text.(string)
		switch e.Type {
		case "text":
			m.Text += text
		case "link":
			m.Text += text
			m.Links = append(m.Links, e.URL)
		case "button":
			m.Buttons = append(m.Buttons, e.Value)
		case "actions", "rich_text", "rich_text_section", "rich_text_quote", "rich_text_preformatted":
			if !readBlocks(m, e.Elements) {
				return false
			}
			m.Text += "\n"
		default:
			return false
		}
		if e.Type == "text" && text == "" {
			return false
		}
	}
	return len(elements) > 0
}

func (k *slack) post(method string, form url.Values) Object {
	var blocks []element
	m := Message{ID: k.newID(), Place: Place{form.Get("channel"), form.Get("thread_ts")}}
	source := form.Get("blocks")
	if json.Unmarshal([]byte(source), &blocks) != nil || !readBlocks(&m, blocks) || len(source) > 13_000 {
		k.violate("invalid blocks: %.200s", source)
		return Object{"error": "invalid_blocks"}
	}
	if len(m.Links) > 0 && (form.Get("unfurl_links") != "false" || form.Get("unfurl_media") != "false") {
		k.state.Previews++
	}
	if strings.Contains(form.Get("text"), "<!") || strings.Contains(form.Get("text"), "<@") {
		k.state.Pings++
	}
	if method == "chat.update" {
		return found(k.change(form.Get("ts"), &m))
	}
	k.state.Messages = append(k.state.Messages, m)
	if method == "chat.postMessage" {
		k.remember(Object{
			"type": "message", "user": slackBot, "bot_id": "B1", "ts": m.ID, "channel": m.Channel,
			"thread_ts": m.Thread, "blocks": json.RawMessage(source),
		})
	}
	return Object{"channel": m.Channel, "ts": m.ID}
}

// deliver sends an envelope. One that finds no connection is lost.
func (k *slack) deliver(kind string, payload Object) {
	envelope := Object{"type": kind, "envelope_id": k.newID(), "payload": payload}
	if k.socket != nil && kind == "events_api" {
		k.unacknowledged = append(k.unacknowledged, envelope)
	}
	k.push(envelope)
}

func (k *slack) say(p Post) {
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(p.Text)
	text = regexp.MustCompile(`https?://\S+`).ReplaceAllString(text, "<$0>")
	m := Object{
		"type": "message", "user": p.From, "text": text, "ts": k.newID(),
		"channel": cmp.Or(p.In.Channel, "D"+p.From), "thread_ts": p.In.Thread,
	}
	if p.In.Channel != "" {
		m["type"], m["text"] = "app_mention", "<@"+slackBot+"> "+text
	}
	var files []Object
	for name, content := range p.Files {
		file := Object{"name": name, "size": len(content), "user": p.From, "url_private_download": k.keep(content)}
		if strings.HasSuffix(name, ".ogg") {
			file["name"], file["mimetype"] = "audio_message.m4a", "audio/mp4"
		}
		files = append(files, file)
		m["subtype"], m["files"] = "file_share", files
	}
	if p.Forward != "" {
		m["attachments"] = []Object{{"is_share": true, "text": p.Forward}}
	}
	k.remember(m)
	k.deliver("events_api", Object{"type": "event_callback", "event": maps.Clone(m)})
}

// remember adds a message to the history, and to its thread.
func (k *slack) remember(m Object) {
	for _, parent := range k.history {
		if parent["ts"] == m["thread_ts"] {
			parent["thread_ts"], parent["latest_reply"] = m["thread_ts"], m["ts"]
		}
	}
	k.history = append(k.history, m)
}

// FirstMessage returns the id of the first message that a person sent on Slack, to start a thread under it.
func (s *Server) FirstMessage() (id string) {
	s.locked(func() { id = s.dialect.(*slack).history[0]["ts"].(string) })
	return id
}

func (k *slack) press(user string, m Message, button int) {
	k.deliver("interactive", Object{
		"type": "block_actions", "user": Object{"id": user}, "channel": Object{"id": m.Channel},
		"message": Object{"ts": m.ID, "thread_ts": m.Thread},
		"actions": []Object{{"type": "button", "block_id": "b", "action_id": "a", "value": m.Buttons[button]}},
	})
}

func (k *slack) socketMode(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	k.locked(func() {
		k.socket = conn
		k.push(Object{"type": "hello", "num_connections": 1})
		for _, envelope := range k.unacknowledged {
			k.push(envelope)
		}
	})
	k.read(conn, func(raw json.RawMessage) {
		var taken struct {
			ID string `json:"envelope_id"`
		}
		_ = json.Unmarshal(raw, &taken) // anything else acknowledges nothing
		isTaken := func(e Object) bool { return e["envelope_id"] == taken.ID }
		k.unacknowledged = slices.DeleteFunc(k.unacknowledged, isTaken)
	})
}
