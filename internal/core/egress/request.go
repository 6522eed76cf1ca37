package egress

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"wintermute/internal/core/plain"
	"wintermute/internal/core/retry"
	"wintermute/internal/core/secret"
)

const (
	maxAnswerBytes = 64 << 20
	// maxWait is the longest rate limit that is sat out rather than reported.
	maxWait = 5 * time.Second
)

// Request is a request to a service.
type Request struct {
	// Method is GET by default.
	Method string
	// Path lies below the base. It is escaped, starts with a slash, and may have a query.
	Path   string
	Header http.Header
	Body   []byte
	// Limit is the most bytes that the answer may have, by default 64 MiB.
	Limit int64
}

func (r Request) build(ctx context.Context, s *Service) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, s.URL(r.Path), bytes.NewReader(r.Body))
	if err != nil { // its text would quote the URL
		return nil, fmt.Errorf("a request to %s has an invalid method or path", s.Host())
	}
	if r.Header != nil {
		request.Header = r.Header
	}
	return request, nil
}

// Answer is all that a service said.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// ErrTooLarge is an answer past its limit.
var ErrTooLarge = errors.New("the answer is too large")

// Exchange sends a request once, and reads the answer, whatever its status.
func (s *Service) Exchange(ctx context.Context, r Request) (Answer, error) {
	response, err := s.Open(ctx, r)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	limit := cmp.Or(r.Limit, maxAnswerBytes)
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(body)) > limit {
		err = fmt.Errorf("%w: more than %d MiB", ErrTooLarge, limit>>20)
	}
	if err != nil {
		err = fmt.Errorf("%w from %s: %w", ErrUnanswered, s.Host(), err)
	}
	return Answer{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

// StatusError is a service's answer other than success.
type StatusError struct {
	Status int
	Text   string
	// RetryAfter is the wait that the service asked for, if any.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d: %s", e.Status, e.Text)
}

// HasStatus reports whether err is a StatusError with this status.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*StatusError](err)
	return ok && e.Status == status
}

// Do sends a request, and decodes the JSON of a successful answer, unless into is nil. It sits out
// a short rate limit, and repeats a GET that a gateway failed to pass on.
func (s *Service) Do(ctx context.Context, r Request, into any) error {
	policy := retry.Policy{Transient: r.mayRepeat}
	answer, err := retry.Do(ctx, policy, func() (Answer, error) {
		answer, err := s.Exchange(ctx, r)
		if answer.Status != 0 && answer.Status/100 != 2 {
			text := plain.Line(WithoutURLs(secret.Redact(string(answer.Body))), 300)
			err = &StatusError{Status: answer.Status, Text: text, RetryAfter: retry.After(answer.Header)}
		}
		return answer, err
	})
	if err != nil || into == nil {
		return err
	}
	if err := json.Unmarshal(answer.Body, into); err != nil {
		return fmt.Errorf("cannot read the answer of %s: %w", s.Host(), err)
	}
	return nil
}

func (r Request) mayRepeat(err error) (again bool, wait time.Duration) {
	failure, ok := errors.AsType[*StatusError](err)
	if !ok || failure.RetryAfter > maxWait {
		return false, 0
	}
	switch failure.Status {
	case http.StatusTooManyRequests:
		return true, cmp.Or(failure.RetryAfter, time.Second) // the smallest plans count by the second
	case http.StatusBadGateway, http.StatusGatewayTimeout:
		return cmp.Or(r.Method, http.MethodGet) == http.MethodGet, failure.RetryAfter
	}
	return false, 0
}

// JSON is Do for a request whose body, unless that is nil, is sent as JSON.
func (s *Service) JSON(ctx context.Context, method, path string, body, into any) error {
	r := Request{Method: method, Path: path, Header: http.Header{"Accept": {"application/json"}}}
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return err
		}
		r.Body = encoded
		r.Header.Set("Content-Type", "application/json")
	}
	return s.Do(ctx, r, into)
}
