// Package chatservice stands in for Discord and Slack, on loopback. Each follows the service's published
// API, refuses what that refuses, and notes what the service would have fetched or whom it would have pinged.
package chatservice

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Object is a JSON object.
type Object = map[string]any

// Place is a user's direct messages or a channel, and perhaps a thread in either.
type Place struct{ Channel, Thread string }

// Message is one that the bot has sent, as it stands.
type Message struct {
	ID string
	Place
	// Text is what a person sees, and Links are the addresses that they can click.
	Text  string
	Links []string
	// Buttons holds the data of each. File is the name and the content of an upload.
	Buttons []string
	File    string
	// nonce is Discord's, if it is enforced.
	nonce string
}

// Post is what a person sends.
type Post struct {
	From string
	// In is a direct message if it has no Channel.
	In   Place
	Text string
	// Files maps names to content. A name that ends in .ogg is a voice note.
	Files map[string]string
	// Forward is the text of a message that is passed on.
	Forward string
}

// State is all that the bot has done.
type State struct {
	Messages []Message
	// Previews and Pings count the messages and edits for which the service would fetch a link, or notify someone.
	Previews, Pings int
	// Outages counts the requests that failed while the service was down.
	Outages int
	// Violations are the requests that broke a rule of the service's.
	Violations []string
}

// dialect is what differs between the services. The server's lock is held.
type dialect interface {
	say(Post)
	press(user string, m Message, button int)
}

// Server is one service, with one bot.
type Server struct {
	// Name is the section of the settings. Owner, Stranger and Group are ids in the service's form.
	Name, URL              string
	Owner, Stranger, Group string
	// Tokens maps the keys of the settings that name a file to what it must hold.
	Tokens map[string]string

	dialect dialect
	http    *httptest.Server

	mu     sync.Mutex
	state  State
	socket *websocket.Conn
	files  map[string]string
	// limited is how many of the next messages get a rate limit.
	limited int
	// isDown makes every request fail, and lostReceipts is how many of the next messages arrive unconfirmed.
	isDown       bool
	lostReceipts int
	lastTime     time.Time
}

// start serves the routes, each but the socket's with the lock held.
func (s *Server) start(routes *http.ServeMux, socket http.HandlerFunc) *Server {
	s.files = map[string]string{}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var isDown bool
		s.locked(func() { isDown = s.isDown })
		if isDown {
			s.locked(func() { s.state.Outages++ })
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if r.Header.Get("Upgrade") != "" {
			socket(w, r)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		before := len(s.state.Messages)
		response := httptest.NewRecorder()
		routes.ServeHTTP(response, r)
		if len(s.state.Messages) > before && s.lostReceipts > 0 {
			s.lostReceipts--
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = response.Body.WriteTo(w) // the bot may have been killed
	}))
	s.URL = s.http.URL
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.Drop()
	s.http.Close()
}

// Config returns the section of the settings. save writes a token to a file, and returns its path.
func (s *Server) Config(save func(name, token string) string) string {
	text := fmt.Sprintf("\n[%s]\nbase_url = %q\nowners = [%q]\ngroups = [%q]\n", s.Name, s.URL, s.Owner, s.Group)
	for key, token := range s.Tokens {
		text += fmt.Sprintf("%s = %q\n", key, save(s.Name+"."+key, token))
	}
	return text
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Send has a person write. In a channel they mention the bot.
func (s *Server) Send(p Post) { s.locked(func() { s.dialect.say(p) }) }

// Say sends the owner's direct message.
func (s *Server) Say(text string) { s.Send(Post{From: s.Owner, Text: text}) }

// Press has a user press a button.
func (s *Server) Press(user string, m Message, button int) {
	s.locked(func() { s.dialect.press(user, m, button) })
}

// Limit answers the bot's next messages with a rate limit.
func (s *Server) Limit(messages int) { s.locked(func() { s.limited = messages }) }

// LoseReceipts takes the bot's next messages, but answers with a gateway's error.
func (s *Server) LoseReceipts(messages int) { s.locked(func() { s.lostReceipts = messages }) }

// SetDown starts or ends an outage, in which no request gets through.
func (s *Server) SetDown(is bool) { s.locked(func() { s.isDown = is }) }

// Drop cuts the bot's connection.
func (s *Server) Drop() {
	s.locked(func() {
		if s.socket != nil {
			_ = s.socket.CloseNow() // it may be gone already
		}
		s.socket = nil
	})
}

// IsConnected reports whether events reach the bot.
func (s *Server) IsConnected() (is bool) {
	s.locked(func() { is = s.socket != nil })
	return is
}

// State returns what the bot has done so far.
func (s *Server) State() (state State) {
	s.locked(func() {
		state = s.state
		state.Messages = slices.Clone(state.Messages)
	})
	return state
}

// Await returns the last message that holds a text, if one does in time.
func (s *Server) Await(text string) (Message, bool) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		for _, m := range slices.Backward(s.State().Messages) {
			if strings.Contains(m.Text+m.File, text) {
				return m, true
			}
		}
	}
	return Message{}, false
}

// now returns a time that is later than the last by a millisecond at least.
func (s *Server) now() time.Time {
	s.lastTime = s.lastTime.Add(time.Millisecond)
	if now := time.Now().Add(time.Millisecond); now.After(s.lastTime) {
		s.lastTime = now
	}
	return s.lastTime
}

// push sends an event, if the bot is connected.
func (s *Server) push(event Object) {
	if s.socket != nil {
		_ = wsjson.Write(context.Background(), s.socket, event) // it may have been killed
	}
}

// read passes on what the bot sends over a connection, with the lock held.
func (s *Server) read(conn *websocket.Conn, handle func(json.RawMessage)) {
	for {
		var frame json.RawMessage
		err := wsjson.Read(context.Background(), conn, &frame)
		s.locked(func() {
			if err == nil {
				handle(frame)
			} else if s.socket == conn {
				s.socket = nil
			}
		})
		if err != nil {
			return
		}
	}
}

func (s *Server) violate(format string, args ...any) {
	s.state.Violations = append(s.state.Violations, fmt.Sprintf(format, args...))
}

// keep stores a file, and returns its address.
func (s *Server) keep(content string) string {
	id := rand.Text()
	s.files[id] = content
	return s.URL + "/files/" + id
}

func (s *Server) isLimited() bool {
	s.limited--
	return s.limited >= 0
}

// change edits a message of the bot's or, if next is nil, deletes it. It reports whether there is one.
func (s *Server) change(id string, next *Message) bool {
	i := slices.IndexFunc(s.state.Messages, func(m Message) bool { return m.ID == id })
	if i >= 0 && next == nil {
		s.state.Messages = slices.Delete(s.state.Messages, i, i+1)
	} else if i >= 0 {
		next.ID, next.Place = id, s.state.Messages[i].Place
		s.state.Messages[i] = *next
	}
	return i >= 0
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the bot may have been killed
}
