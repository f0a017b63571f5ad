package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"platen.dev/platen/internal/source"
)

const (
	maxAttempts = 4
	// maxStalls is lower than maxAttempts, because each stall costs a whole time-out.
	maxStalls     = 2
	firstBackoff  = 200 * time.Millisecond
	maxRetryAfter = time.Minute
	// maxDuration ends a download that is very slow but never stalls.
	maxDuration = 10 * time.Minute

	maxArchiveSize = source.MaxFileSize // so that every archive can be vendored
	maxIndexSize   = 256 << 20
	maxAnswerSize  = 4 << 20
)

// download tells the transport what a request is for, and how many bytes the
// answer may have. It travels in the request's context, under downloadKey.
type download struct {
	subject string
	limit   int64
}

type downloadKey struct{}

// transport retries and times out. It returns a response only once the whole
// body has arrived, so that a cut download is retried like any other failure.
type transport struct {
	base     *http.Transport
	timeout  time.Duration
	slots    chan struct{}
	progress func(Event)
}

// stallError says that the server sent nothing for the whole time-out.
type stallError struct{ timeout time.Duration }

func (e stallError) Error() string { return fmt.Sprintf("the server sent nothing for %s", e.timeout) }

// finalError is a failure that another attempt would not mend.
type finalError struct{ error }

// errCut says that the body of a response ended early.
var errCut = errors.New("the connection ended before the download was complete")

// RoundTrip repeats a request after a transient failure, and doubles the wait each time.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	purpose, _ := ctx.Value(downloadKey{}).(download)
	stalls := 0
	for attempt := 1; ; attempt++ {
		response, err := t.attempt(request, purpose.limit)
		if errors.As(err, new(stallError)) {
			stalls++
			// The next attempt must not reuse a connection that may be dead.
			t.base.CloseIdleConnections()
		}
		outOfAttempts := attempt == maxAttempts || stalls == maxStalls
		if ctx.Err() != nil || outOfAttempts || !isTransient(response, err) {
			return response, err
		}
		wait := firstBackoff << (attempt - 1)
		if err == nil {
			err = statusError(response.StatusCode)
			wait = max(wait, retryAfter(response.Header.Get("Retry-After"), time.Now()))
		}
		if wait > maxRetryAfter {
			return nil, fmt.Errorf("%w, and the server asks for a wait of more than a minute", err)
		}
		t.progress(Event{Kind: Retrying, Subject: purpose.subject, Reason: describe(err)})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// attempt sends the request once.
func (t *transport) attempt(request *http.Request, limit int64) (response *http.Response, err error) {
	err = guard(request.Context(), t.slots, t.timeout, func(ctx context.Context, alive func()) error {
		response, err = t.exchange(request.Clone(ctx), limit, alive) //nolint:bodyclose // attempt returns the response, and its caller closes it.
		return err
	})
	if err != nil {
		return nil, err
	}
	response.Request = request
	return response, nil
}

// guard waits for a free slot and calls work, which must call alive as bytes arrive.
// It cancels work if the server stalls, or after maxDuration.
func guard(ctx context.Context, slots chan struct{}, timeout time.Duration, work func(ctx context.Context, alive func()) error) error {
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tooSlow := finalError{fmt.Errorf("the download took more than %.0f minutes", maxDuration.Minutes())}
	ctx, release := context.WithTimeoutCause(ctx, maxDuration, tooSlow)
	defer release()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(timeout, func() { stop(stallError{timeout}) })
	defer watchdog.Stop()

	err := work(ctx, func() { watchdog.Reset(timeout) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return errCut
	}
	return err
}

func tooLarge(limit int64) error {
	return finalError{fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)}
}

// exchange sends a request and reads the answer, calling alive as bytes arrive.
func (t *transport) exchange(request *http.Request, limit int64, alive func()) (*http.Response, error) {
	if request.GetBody != nil {
		// An earlier attempt may have consumed the body.
		fresh, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request.Body = fresh
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	alive()
	if response.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	// ReadFrom grows a buffer that has less than MinRead to spare, which would copy the body.
	body := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
	limited := io.LimitReader(watchedReader{response.Body, alive}, limit+1)
	if _, err := body.ReadFrom(limited); err != nil {
		return nil, err
	}
	if int64(body.Len()) > limit {
		return nil, tooLarge(limit)
	}
	complete := *response
	complete.Body = io.NopCloser(body)
	if request.Method != http.MethodHead {
		complete.ContentLength = int64(body.Len())
	}
	return &complete, nil
}

// watchedReader calls alive after every read.
type watchedReader struct {
	io.Reader
	alive func()
}

func (r watchedReader) Read(p []byte) (int, error) {
	defer r.alive()
	return r.Reader.Read(p)
}

// isTransient reports whether another attempt could succeed where this one failed.
func isTransient(response *http.Response, err error) bool {
	if err == nil {
		return slices.Contains([]int{408, 429, 500, 502, 503, 504}, response.StatusCode)
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	isUnknownHost := isLookup && lookup.IsNotFound
	isMisconfigured := isUntrusted(err) || wantsClientCertificate(err) || isPlainHTTP(err)
	isFinal := errors.As(err, new(finalError))
	return !isFinal && !isMisconfigured && !isUnknownHost
}

// retryAfter reads a Retry-After header, which holds seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.Atoi(header); err == nil {
		// The cap keeps the multiplication from overflowing.
		return time.Duration(min(seconds, 1<<20)) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return date.Sub(now)
	}
	return 0
}
