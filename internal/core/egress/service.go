package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Service is one base URL that the owner configured, with one credential.
//
// It adds the credential to each request, refuses any request that leaves the base, follows no
// redirect, and keeps the URL out of its errors. Whoever holds a Service needs neither the key
// nor the URL. It has no address guard, since the owner chose the address, and it honours the
// proxy variables.
type Service struct {
	base       *url.URL
	credential Credential
	transport  http.RoundTripper
}

var sharedTransport = sync.OnceValue(func() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
	}
})

// NewService returns the service at a base URL. It sends nothing. If the URL cannot be read,
// each request fails.
func NewService(baseURL string, credential Credential) *Service {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil {
		base = &url.URL{}
	}
	return &Service{base: base, credential: credential, transport: sharedTransport()}
}

// NewSocketService returns the service on a Unix socket. name stands for it in errors.
func NewSocketService(name, socket string, credential Credential) *Service {
	s := NewService("http://"+name, credential)
	s.transport = &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	return s
}

// Host names the service to the owner.
func (s *Service) Host() string { return s.base.Host }

// URL returns the address of a path below the base, for a library that builds its own requests.
// The path is escaped, starts with a slash, and may have a query.
func (s *Service) URL(path string) string { return s.base.String() + path }

// Client returns an HTTP client that reaches only this service, for such a library.
func (s *Service) Client() *http.Client {
	return &http.Client{
		Transport:     s,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// ErrOffBase refuses a request that would take a service's credential elsewhere.
var ErrOffBase = errors.New("the request leaves the service's base URL")

// RoundTrip sends one request with the credential, if it lies below the base.
func (s *Service) RoundTrip(request *http.Request) (*http.Response, error) {
	if !s.holds(request.URL) {
		if request.Body != nil {
			_ = request.Body.Close() // as a RoundTripper must
		}
		return nil, ErrOffBase
	}
	signed := request.Clone(request.Context())
	signed.Host = ""
	if signed.Header.Get("User-Agent") == "" {
		signed.Header.Set("User-Agent", "wintermute")
	}
	if err := s.credential.addTo(signed); err != nil {
		return nil, err
	}
	response, err := s.transport.RoundTrip(signed)
	if err == nil {
		response.Request = request
	}
	return response, err
}

func (s *Service) holds(target *url.URL) bool {
	// Servers resolve dot segments, also escaped ones, so the path is judged as they will read it.
	resolved := path.Clean("/" + strings.ReplaceAll(target.Path, `\`, "/"))
	return s.base.Host != "" && target.Scheme == s.base.Scheme && target.Host == s.base.Host &&
		strings.HasPrefix(resolved+"/", s.base.Path+"/")
}

// ErrUnanswered marks the failure of a request that went out, so that the service may have acted on it.
var ErrUnanswered = errors.New("no whole answer came")

// Open sends a request once, and returns the response, whatever its status. The caller bounds
// and closes the body. An error wraps the network's own.
func (s *Service) Open(ctx context.Context, r Request) (*http.Response, error) {
	var wentOut atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { wentOut.Store(true) }}
	request, err := r.build(httptrace.WithClientTrace(ctx, trace), s)
	if err != nil {
		return nil, err
	}
	response, err := s.RoundTrip(request)
	if err != nil && wentOut.Load() {
		return nil, fmt.Errorf("cannot reach %s: %w: %w", s.Host(), ErrUnanswered, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", s.Host(), err)
	}
	return response, nil
}
