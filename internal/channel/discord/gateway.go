package discord

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"wintermute/internal/channel/chat"
	"wintermute/internal/core/egress"
	"wintermute/internal/core/retry"
)

// The gateway's opcodes.
const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHeartbeatAck   = 11
)

// Neither intent is privileged: without the one for content, Discord still gives the text of direct
// messages and of those that mention the bot.
const intents = discordgo.IntentDirectMessages | discordgo.IntentGuildMessages

// frame is what is sent to the gateway.
type frame struct {
	Op   int `json:"op"`
	Data any `json:"d"`
}

// gateway is a session, which outlasts a connection. The library's own would dial and hold the token itself.
type gateway struct {
	*client
	// handle gets each event in order. If it fails, the event comes again.
	handle func(ctx context.Context, kind string, data json.RawMessage) error

	session, resumeURL string
	// sequence is the number of the last event that was handled.
	sequence atomic.Int64
}

// connect runs one connection to its end.
func (g *gateway) connect(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	socket, err := g.open(ctx)
	if err != nil {
		// The session may outlast an outage, and then brings what was missed. The usual address resumes it too.
		g.resumeURL = ""
		return err
	}
	defer socket.Close()
	var hello struct {
		Data struct {
			Milliseconds int64 `json:"heartbeat_interval"`
		} `json:"d"`
	}
	if err := socket.Read(ctx, &hello); err != nil {
		return err
	}
	var unanswered atomic.Bool
	go g.beat(ctx, socket, max(time.Duration(hello.Data.Milliseconds)*time.Millisecond, time.Second), &unanswered)
	if err := socket.WriteWithKey(ctx, g.greeting()); err != nil {
		return err
	}
	for {
		var event discordgo.Event
		if err := socket.Read(ctx, &event); err != nil {
			return g.closed(err)
		}
		switch event.Operation {
		case opDispatch:
			err = g.dispatch(ctx, event)
		case opHeartbeat:
			err = socket.Write(ctx, g.heartbeat())
		case opHeartbeatAck:
			unanswered.Store(false)
		case opInvalidSession:
			g.session = ""
			return nil
		case opReconnect:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (g *gateway) open(ctx context.Context) (*egress.Socket, error) {
	address := g.resumeURL
	if g.session == "" {
		g.sequence.Store(0)
	}
	if g.session == "" || address == "" {
		var found discordgo.GatewayBotResponse
		if err := g.call(ctx, http.MethodGet, "/gateway/bot", nil, &found); err != nil {
			return nil, err
		}
		// Discord resets the token of a bot that starts more sessions than it may in a day.
		if limit := found.SessionStartLimit; limit.Remaining < 10 {
			return nil, chat.RateLimited{Wait: time.Duration(limit.ResetAfter) * time.Millisecond}
		}
		address = found.URL
	}
	return g.service.OpenSocket(ctx, strings.TrimSuffix(address, "/")+"/?v=10&encoding=json", "discord.gg")
}

func (g *gateway) greeting() frame {
	if g.session != "" {
		resume := map[string]any{"token": egress.KeyPlaceholder, "session_id": g.session, "seq": g.sequence.Load()}
		return frame{opResume, resume}
	}
	properties := map[string]string{"os": "linux", "browser": "wintermute", "device": "wintermute"}
	identity := map[string]any{"token": egress.KeyPlaceholder, "intents": intents, "properties": properties}
	return frame{opIdentify, identity}
}

func (g *gateway) heartbeat() frame {
	if sequence := g.sequence.Load(); sequence > 0 {
		return frame{opHeartbeat, sequence}
	}
	return frame{Op: opHeartbeat}
}

// beat sends heartbeats, and drops a connection on which one goes unanswered.
func (g *gateway) beat(ctx context.Context, socket *egress.Socket, interval time.Duration, unanswered *atomic.Bool) {
	defer socket.Close()
	pause := rand.N(interval) //nolint:gosec // it only spreads the load
	for retry.Sleep(ctx, pause) == nil && !unanswered.Swap(true) && socket.Write(ctx, g.heartbeat()) == nil {
		pause = interval
	}
}

func (g *gateway) dispatch(ctx context.Context, event discordgo.Event) error {
	if err := g.handle(ctx, event.Type, event.RawData); err != nil {
		return err
	}
	g.sequence.Store(event.Sequence)
	if event.Type != "READY" {
		return nil
	}
	var ready struct {
		Session   string `json:"session_id"`
		ResumeURL string `json:"resume_gateway_url"`
	}
	err := json.Unmarshal(event.RawData, &ready)
	g.session, g.resumeURL = ready.Session, ready.ResumeURL
	return err
}

// closed reads the code with which Discord has ended a connection.
func (g *gateway) closed(err error) error {
	switch code := egress.CloseCode(err); {
	case code == 4004:
		return errToken
	case code >= 4010 && code <= 4014:
		return chat.Rejected{Why: "Discord refuses the connection: " + err.Error()}
	case code == 4007 || code == 4009:
		g.session = ""
	}
	return err
}
