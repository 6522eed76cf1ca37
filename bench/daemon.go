package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/websocket"
	"golang.org/x/sys/unix"
)

// daemon is a subject that is serving.
type daemon struct {
	*subject
	cmd *exec.Cmd
	// ready is how many milliseconds passed until it said so.
	ready float64
	// session is the web page's.
	session string
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 200}, Timeout: 2 * time.Minute}

func (b *bench) serve(s *subject) *daemon {
	d := &daemon{subject: s, cmd: b.command(s, s.serve)}
	d.ready = millis(func() {
		check(d.cmd.Start())
		for deadline := time.Now().Add(30 * time.Second); ; pause() {
			resp, err := client.Get("http://" + s.address + s.health)
			if err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK {
				return
			}
			if time.Now().After(deadline) {
				log.Panicf("%s is not ready: %v", s.binary, err)
			}
		}
	})
	return d
}

// pause is brief. Go's own sleep takes a millisecond, which is much of what is measured.
func pause() { _, _ = unix.Select(0, nil, nil, nil, &unix.Timeval{Usec: 100}) }

func (d *daemon) stop() {
	check(d.cmd.Process.Signal(syscall.SIGTERM))
	_ = d.cmd.Wait() // how it ends is not measured
}

// call sends JSON, or with a nil body a GET, and decodes the answer unless into is nil.
func (d *daemon) call(path, bearer string, body, into any) []byte {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	return d.request(method, path, bearer, must(json.Marshal(body)), into)
}

// request is call for any method and any body.
func (d *daemon) request(method, path, bearer string, body []byte, into any) []byte {
	request := must(http.NewRequest(method, "http://"+d.address+path, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+bearer)
	resp := must(client.Do(request)) //nolint:bodyclose // on the next line
	defer resp.Body.Close()
	data := must(io.ReadAll(resp.Body))
	if resp.StatusCode != http.StatusOK {
		log.Panicf("%s: %d %s", path, resp.StatusCode, data)
	}
	if into != nil {
		check(json.Unmarshal(data, into))
	}
	return data
}

// chat takes one turn of a conversation, up to the moment at which the user has the reply.
type chat func(text string)

// apiChat sends the whole conversation each time, as chat clients do.
func (d *daemon) apiChat() chat {
	type message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	}
	var messages []message
	return func(text string) {
		var out struct{ Choices []struct{ Message message } }
		messages = append(messages, message{"user", text})
		d.call("/v1/chat/completions", token, map[string]any{"model": "wintermute", "messages": messages}, &out)
		messages = append(messages, out.Choices[0].Message)
		expect(out.Choices[0].Message.Content, answer)
	}
}

// socketChat is the peer's own web channel.
func (d *daemon) socketChat(session string) chat {
	config := must(websocket.NewConfig("ws://"+d.address+"/pico/ws?session_id="+session, "http://"+d.address))
	config.Header.Set("Authorization", "Bearer "+token)
	socket := must(websocket.DialConfig(config))
	return func(text string) {
		check(websocket.JSON.Send(socket, map[string]any{
			"type": "message.send", "session_id": session, "payload": map[string]string{"content": text},
		}))
		check(socket.SetDeadline(time.Now().Add(time.Minute)))
		for got := ""; !strings.Contains(got, answer); {
			check(websocket.Message.Receive(socket, &got))
		}
	}
}

func expect(text, want string) {
	if !strings.Contains(text, want) {
		log.Panicf("%q is not in:\n%.2000s", want, text)
	}
}
