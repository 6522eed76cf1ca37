package chatservice

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

const (
	discordBot   = "900001"
	discordToken = "OTAwMDAx.stand-in.0123456789abcdef" //nolint:gosec // it opens nothing
	// A user's direct messages are the channel with this before their id.
	directPrefix = "77"
)

type discord struct {
	*Server
	// history has each channel's messages from people, and events all that the session was sent.
	history map[string][]Object
	events  []Object
	session string
	// parents maps a thread to its channel.
	parents map[string]string
}

// StartDiscord starts a stand-in for version 10 of Discord's API and its gateway.
func StartDiscord() *Server {
	s := &Server{Name: "discord", Owner: "100007", Stranger: "100008", Group: "500001"}
	s.Tokens = map[string]string{"token_file": discordToken}
	d := &discord{Server: s, history: map[string][]Object{}, parents: map[string]string{}}
	s.dialect = d
	routes := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (int, any){
		"GET /users/@me":                           d.me,
		"GET /gateway/bot":                         d.gatewayAddress,
		"POST /users/@me/channels":                 d.directChannel,
		"GET /channels/{channel}":                  d.channel,
		"GET /channels/{channel}/messages":         d.messages,
		"POST /channels/{channel}/messages":        d.create,
		"PATCH /channels/{channel}/messages/{id}":  d.edit,
		"DELETE /channels/{channel}/messages/{id}": d.edit,
		"POST /channels/{channel}/typing":          func(*http.Request) (int, any) { return 204, nil },
		"POST /interactions/{id}/{token}/callback": func(*http.Request) (int, any) { return 204, nil },
		"POST /webhooks/{application}/{channel}":   d.create,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			isNamed := strings.HasPrefix(r.UserAgent(), "DiscordBot (")
			if r.Header.Get("Authorization") != "Bot "+discordToken || !isNamed {
				answer(w, http.StatusUnauthorized, Object{"message": "401: Unauthorized", "code": 0})
				return
			}
			status, body := handle(r)
			answer(w, status, body)
		})
	}
	routes.HandleFunc("GET /files/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			s.violate("the token was sent to the file server")
		}
		_, _ = io.WriteString(w, s.files[r.PathValue("id")])
	})
	return s.start(routes, d.gateway)
}

func (d *discord) newID() string { return fmt.Sprint((d.now().UnixMilli() - 1420070400000) << 22) }

func (d *discord) me(*http.Request) (int, any) {
	return 200, Object{"id": discordBot, "username": "bot"}
}

func (d *discord) gatewayAddress(*http.Request) (int, any) {
	return 200, Object{"url": "ws" + d.URL[len("http"):], "session_start_limit": Object{"remaining": 999}}
}

func (d *discord) directChannel(r *http.Request) (int, any) {
	var body struct {
		Recipient string `json:"recipient_id"`
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // without one, the channel is nobody's
	return 200, Object{"id": directPrefix + body.Recipient, "type": 1}
}

func (d *discord) channel(r *http.Request) (int, any) {
	id := r.PathValue("channel")
	if parent := d.parents[id]; parent != "" {
		return 200, Object{"id": id, "type": 11, "parent_id": parent}
	}
	return 200, Object{"id": id, "type": 0, "parent_id": d.Group} // a category can have any id
}

// messages returns those that come first after an id, newest first.
func (d *discord) messages(r *http.Request) (int, any) {
	limit, _ := strconv.Atoi(r.FormValue("limit")) // none is refused
	if limit < 1 || limit > 100 {
		return d.refuse("limit")
	}
	page := []Object{}
	for _, m := range d.history[r.PathValue("channel")] {
		if m["id"].(string) > r.FormValue("after") && len(page) < limit { // they are of one length
			page = append(page, m)
		}
	}
	slices.Reverse(page)
	return 200, page
}

func (d *discord) refuse(field string) (int, any) {
	d.violate("invalid form body: %s", field)
	return 400, Object{"message": "Invalid Form Body", "code": 50035}
}

func (d *discord) create(r *http.Request) (int, any) {
	if d.isLimited() {
		return 429, Object{"message": "You are being rate limited.", "retry_after": 0.2, "global": false}
	}
	m, invalid := d.readMessage(r)
	if invalid != "" {
		return d.refuse(invalid)
	}
	for _, earlier := range d.state.Messages {
		if m.nonce != "" && earlier.nonce == m.nonce {
			return 200, Object{"id": earlier.ID}
		}
	}
	m.ID, m.Place = d.newID(), Place{Channel: r.PathValue("channel")}
	if parent := d.parents[m.Channel]; parent != "" {
		m.Place = Place{parent, m.Channel}
	}
	d.state.Messages = append(d.state.Messages, m)
	return 200, Object{"id": m.ID}
}

func (d *discord) edit(r *http.Request) (int, any) {
	var next *Message
	if r.Method == http.MethodPatch {
		m, invalid := d.readMessage(r)
		if invalid != "" {
			return d.refuse(invalid)
		}
		next = &m
	}
	if !d.change(r.PathValue("id"), next) {
		return 404, Object{"message": "Unknown Message", "code": 10008}
	}
	return 200, Object{"id": r.PathValue("id")}
}

// readMessage returns a message, or the field that makes it invalid.
func (d *discord) readMessage(r *http.Request) (m Message, invalid string) {
	var source io.Reader = r.Body
	if file, header, err := r.FormFile("files[0]"); err == nil {
		content, _ := io.ReadAll(file) // it is in memory
		m.File = header.Filename + ": " + string(content)
		source = strings.NewReader(r.FormValue("payload_json"))
	}
	var body struct {
		Content    string
		Flags      int
		Nonce      string
		Enforce    bool                      `json:"enforce_nonce"`
		Mentions   *struct{ Parse []string } `json:"allowed_mentions"`
		Components []struct {
			Components []struct {
				Label string
				ID    string `json:"custom_id"`
			}
		}
	}
	err := json.NewDecoder(source).Decode(&body)
	if err != nil || utf8.RuneCountInString(body.Content) > 2000 || strings.TrimSpace(body.Content+m.File) == "" {
		return m, "content"
	}
	if len(body.Nonce) > 25 {
		return m, "nonce"
	}
	if body.Enforce {
		m.nonce = body.Nonce
	}
	for _, row := range body.Components {
		for _, button := range row.Components {
			if len(body.Components) > 5 || utf8.RuneCountInString(button.Label) > 80 || len(button.ID) > 100 {
				return m, "components"
			}
			m.Buttons = append(m.Buttons, button.ID)
		}
	}
	m.Text, m.Links = ReadDiscord(body.Content)
	if body.Flags&4 == 0 && len(m.Links) > 0 {
		d.state.Previews++
	}
	// Pings are taken from the text as it was sent.
	isMention := strings.Contains(body.Content, "@everyone") || strings.Contains(body.Content, "<@")
	if isMention && (body.Mentions == nil || len(body.Mentions.Parse) > 0) {
		d.state.Pings++
	}
	return m, ""
}

// ReadDiscord returns the text and the links that Discord's apps make of a message. It leaves styles as they are.
func ReadDiscord(content string) (text string, links []string) {
	token := regexp.MustCompile("(?s)\\\\([^0-9A-Za-z\\s])|```(?:[a-z0-9_+.#-]+\n)?\n*(.+?)\n*```|" +
		"``(.*?[^`])``|`([^`]+)`|<(https?://[^\\s>]+)>|(https?://[^\\s<]+)")
	return token.ReplaceAllStringFunc(content, func(match string) string {
		groups := token.FindStringSubmatch(match)
		if link := groups[5] + groups[6]; link != "" {
			links = append(links, link)
		}
		return strings.Join(groups[1:], "")
	}), links
}

func (d *discord) dispatch(kind string, data Object) {
	event := Object{"op": 0, "t": kind, "d": data, "s": len(d.events) + 1}
	d.events = append(d.events, event)
	d.push(event)
}

func (d *discord) say(p Post) {
	m := Object{"id": d.newID(), "timestamp": d.lastTime, "author": Object{"id": p.From}, "content": p.Text}
	channel := cmp.Or(p.In.Thread, p.In.Channel, directPrefix+p.From)
	m["channel_id"] = channel
	if p.In.Channel != "" {
		m["guild_id"], m["mentions"] = "400001", []Object{{"id": discordBot}}
		m["content"] = "<@" + discordBot + "> " + p.Text
		d.parents[p.In.Thread] = p.In.Channel
	}
	var files []Object
	for name, content := range p.Files {
		file := Object{"filename": name, "size": len(content), "url": d.keep(content)}
		if strings.HasSuffix(name, ".ogg") {
			file["content_type"], m["flags"] = "audio/ogg", 1<<13
		}
		files = append(files, file)
	}
	m["attachments"] = files
	if p.Forward != "" {
		m["message_snapshots"] = []Object{{"message": Object{"content": p.Forward}}}
	}
	d.history[channel] = append(d.history[channel], m)
	d.dispatch("MESSAGE_CREATE", m)
}

func (d *discord) press(user string, m Message, button int) {
	channel := cmp.Or(m.Thread, m.Channel)
	press := Object{
		"id": d.newID(), "type": 3, "token": channel, "application_id": discordBot, "channel_id": channel,
		"data": Object{"custom_id": m.Buttons[button], "component_type": 2},
	}
	if strings.HasPrefix(channel, directPrefix) {
		press["user"] = Object{"id": user}
	} else {
		press["guild_id"], press["member"] = "400001", Object{"user": Object{"id": user}}
	}
	d.dispatch("INTERACTION_CREATE", press)
}

func (d *discord) gateway(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	send := func(frame Object) { _ = wsjson.Write(r.Context(), conn, frame) } // reading then fails too
	send(Object{"op": 10, "d": Object{"heartbeat_interval": 41250}})
	d.read(conn, func(raw json.RawMessage) {
		var frame struct {
			Op int
			D  struct {
				Token        string
				Intents, Seq int
				Session      string `json:"session_id"`
			}
		}
		_ = json.Unmarshal(raw, &frame) // a heartbeat's data is a number
		const privileged = 1<<1 | 1<<8 | 1<<15
		switch {
		case frame.Op == 1:
			send(Object{"op": 11})
		case frame.D.Token != discordToken:
			go conn.Close(4004, "Authentication failed.")
		case frame.D.Intents&privileged != 0:
			go conn.Close(4014, "Disallowed intent(s).")
		case frame.Op == 2:
			d.socket, d.session, d.events = conn, d.newID(), nil
			_, address := d.gatewayAddress(r)
			d.dispatch("READY", Object{
				"user": Object{"id": discordBot}, "session_id": d.session,
				"resume_gateway_url": address.(Object)["url"],
			})
		case frame.D.Session != d.session:
			send(Object{"op": 9, "d": false})
		default:
			d.socket = conn
			for _, missed := range d.events[frame.D.Seq:] {
				d.push(missed)
			}
			d.dispatch("RESUMED", nil)
		}
	})
}
