package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"
)

// Git's own protocol and SSH carry a whole dialogue over one connection.

// gitOverStream holds a dialogue, with the retries and time-outs of a request over HTTP.
func (c *Client) gitOverStream(ctx context.Context, address string, location *url.URL, subject string, dialogue GitDialogue) error {
	timeout, err := c.stallTimeout()
	if err != nil {
		return err
	}
	stalls := 0
	for attempt := 1; ; attempt++ {
		err := guard(ctx, c.slots, timeout, func(ctx context.Context, alive func()) error {
			return c.talkOnce(ctx, location, dialogue, alive)
		})
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.As(err, new(stallError)) {
			stalls++
		}
		if attempt == maxAttempts || stalls == maxStalls || !isTransient(nil, err) {
			return c.streamProblem(address, err)
		}
		c.opts.Progress(Event{Kind: Retrying, Subject: subject, Reason: describe(err)})
		select {
		case <-time.After(firstBackoff << (attempt - 1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) streamProblem(address string, err error) error {
	p := c.requestProblem("fetch", address, err, func() string { return "" }, gitHint)
	if refused, ok := errors.AsType[refusal](err); ok {
		p.Hint = refused.hint
	}
	return p
}

// refusal is a failure with a hint of its own. Another attempt would not mend it.
type refusal struct{ reason, hint string }

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return finalError{errors.New(r.reason)} }

// talkOnce connects to the server and holds the dialogue. It calls alive as bytes arrive.
func (c *Client) talkOnce(ctx context.Context, location *url.URL, dialogue GitDialogue, alive func()) error {
	defaultPorts := map[string]string{"git": "9418", "ssh": "22"}
	host := net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), defaultPorts[location.Scheme]))
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return err
	}
	defer connection.Close()
	stop := context.AfterFunc(ctx, func() { connection.Close() })
	defer stop()

	if location.Scheme == "ssh" {
		return c.talkOverSSH(connection, host, location, dialogue, alive)
	}
	greeting := "git-upload-pack " + location.Path + "\x00host=" + location.Host + "\x00"
	// Each line of the protocol starts with its length, which counts its own four digits.
	if _, err := fmt.Fprintf(connection, "%04x%s", len(greeting)+4, greeting); err != nil {
		return err
	}
	return converse(&streamReader{source: connection, alive: alive}, connection, dialogue)
}

// converse holds a dialogue with a git-upload-pack that has been started.
func converse(from *streamReader, to io.Writer, dialogue GitDialogue) error {
	question, err := dialogue.Ask(from)
	if err != nil {
		return from.explain(err)
	}
	if question == nil {
		// This says that nothing is wanted. The server may have hung up already.
		_, _ = io.WriteString(to, "0000")
		return nil
	}
	if _, err := to.Write(question); err != nil {
		return err
	}
	if err := dialogue.Read(from); err != nil {
		return from.explain(err)
	}
	return nil
}

// streamReader limits what a git server sends, and notes how its stream ended.
type streamReader struct {
	source io.Reader
	alive  func()
	count  int64
	// failure is the first error of a read, which may be io.EOF.
	failure error
}

func (r *streamReader) Read(p []byte) (int, error) {
	defer r.alive()
	n, err := r.source.Read(p)
	r.count += int64(n)
	if r.count > maxPackSize {
		err = tooLarge(maxPackSize)
	}
	r.failure = cmp.Or(r.failure, err)
	return n, err
}

// explain returns the cause of a dialogue's failure. If the stream held, the
// server's words were at fault, and would be again.
func (r *streamReader) explain(err error) error {
	switch {
	case errors.Is(r.failure, io.EOF):
		return errCut
	case r.failure != nil:
		return r.failure
	}
	return finalError{err}
}
