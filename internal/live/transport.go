package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// firstAnswer is short, so that a server that is not there is reported quickly.
	firstAnswer = 5 * time.Second
	// laterAnswer leaves time for large lists and slow admission webhooks.
	laterAnswer = time.Minute
)

// timeoutTransport bounds the wait for an answer. It sits below credential
// plugins, so the time that a user takes to log in does not count.
type timeoutTransport struct {
	next        http.RoundTripper
	hasAnswered atomic.Bool
}

func newTimeoutTransport(next http.RoundTripper) http.RoundTripper {
	return &timeoutTransport{next: next}
}

func (t *timeoutTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	isFirst := !t.hasAnswered.Load()
	limit := laterAnswer
	if isFirst {
		limit = firstAnswer
	}
	ctx, cancel := context.WithCancel(request.Context())
	timer := time.AfterFunc(limit, cancel)
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	isLate := !timer.Stop()
	if err == nil {
		t.hasAnswered.Store(true)
		response.Body = closingBody{response.Body, cancel}
		return response, nil
	}
	cancel()
	switch {
	case isLate:
		return nil, fmt.Errorf("no answer in %s", limit)
	case isFirst && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		// A tunnel whose far end is down does this. Given the original error, client-go would retry ten times.
		return nil, errors.New("it closed the connection")
	}
	return nil, err
}

type closingBody struct {
	io.ReadCloser
	cancel func()
}

func (b closingBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
