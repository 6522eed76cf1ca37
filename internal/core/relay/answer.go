package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"wintermute/internal/core/egress"
	"wintermute/internal/core/model"
	"wintermute/internal/core/plain"
	"wintermute/internal/core/secret"
)

var (
	errCut = errors.New("the reply was cut off")
	// errBroken is errCut where the connection to the provider failed.
	errBroken = errors.New("the connection broke during the reply")
)

// passOn hands the provider's answer to the agent, and returns what it cost. agent ends if that has left.
//
// An answer without its end costs the longest reply, and its input as counted or else as reserved. So that
// an interruption does not cost the reservation, the answer is read until it has a count.
func (u Upstream) passOn(
	agent context.Context, w http.ResponseWriter, response *http.Response, worst model.Usage,
) (model.Usage, error) {
	if response.StatusCode != http.StatusOK {
		return passOnFailure(w, response, worst)
	}
	var t tally
	pass := passOnStream
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		pass = passOnWhole
	}
	err := pass(agent, w, io.LimitReader(response.Body, maxAnswerBytes), &t)
	used := t.counts.Usage()
	//drill:relay-cut return used, nil
	if !t.knowsInput() {
		used = worst
	}
	switch {
	case t.ended:
		return used, nil
	case t.failure != nil && !t.knowsInput() && u.IsUnbilled != nil && u.IsUnbilled(t.failure):
		return model.Usage{}, errCut
	}
	used.Output = worst.Output
	if err != nil {
		return used, errBroken
	}
	return used, errCut
}

func passOnWhole(_ context.Context, w http.ResponseWriter, body io.Reader, t *tally) error {
	whole, err := io.ReadAll(body)
	t.note(whole)
	t.ended = err == nil
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, secret.Redact(string(whole))) // it is paid for either way
	return err
}

func passOnStream(agent context.Context, w http.ResponseWriter, body io.Reader, t *tally) error {
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, model.MaxReplyBytes)
	for lines.Scan() {
		if data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:")); isData {
			t.note(bytes.TrimSpace(data))
		}
		_, _ = io.WriteString(w, secret.Redact(lines.Text())+"\n") // the agent may have left
		if len(lines.Bytes()) == 0 {
			_ = control.Flush()
		}
		if agent.Err() != nil && t.knowsInput() {
			break
		}
	}
	return lines.Err()
}

func passOnFailure(w http.ResponseWriter, response *http.Response, worst model.Usage) (model.Usage, error) {
	status := response.StatusCode
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // what was read serves
	text := secret.Redact(string(body))
	if status == http.StatusUnauthorized || status/100 == 3 { // the one may quote part of the key
		text = fmt.Sprintf("the model's server answered %d; check its base_url and key", status)
		writeError(w, http.StatusBadRequest, text)
	} else {
		w.Header().Set("Content-Type", "application/json")
		w.Header()["Retry-After"] = response.Header["Retry-After"]
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}
	err := &egress.StatusError{Status: status, Text: plain.Line(text, 300)}
	if !model.DidNoWork(status) {
		return worst, err
	}
	return model.Usage{}, err
}
