package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
)

// problem returns an error without a position. The caller knows which line of
// the user's files led to the request.
func problem(c code.Code, format string, args ...any) diag.Problem {
	return diag.Errorf(c, diag.Position{}, format, args...)
}

// statusError is an HTTP status. The body of the response is never shown,
// because some servers echo credentials.
type statusError int

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", int(e), http.StatusText(int(e))))
}

// status returns the HTTP status behind an error, or 0.
func status(err error) statusError {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return statusError(response.StatusCode)
	}
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return http.StatusUnauthorized
	}
	code, _ := errors.AsType[statusError](err)
	return code
}

// isUntrusted reports whether the server's certificate failed verification.
func isUntrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// wantsClientCertificate reports whether the server ended the handshake over our
// certificate, or the lack of one. crypto/tls does not export its alerts' type.
func wantsClientCertificate(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}

// isPlainHTTP reports whether the server answered a TLS handshake without TLS.
func isPlainHTTP(err error) bool {
	return errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, http.ErrSchemeMismatch)
}

// describe says what went wrong, without credentials or this machine's ports.
func describe(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	} else if code := status(err); code != 0 {
		return code.Error()
	}
	if isPlainHTTP(err) {
		return "the server does not speak TLS"
	}
	operation, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return diag.RedactURLs(err.Error())
	}
	reason := operation.Err.Error()
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		reason = "cannot look up " + lookup.Name + ": " + lookup.Err
	} else if call, ok := errors.AsType[*os.SyscallError](err); ok {
		reason = call.Err.Error()
	}
	if operation.Op == "proxyconnect" {
		return "cannot reach the proxy: " + reason
	}
	return reason
}

// requestProblem explains a failed request, as "cannot VERB ADDRESS: reason".
// loginHint is a function because finding a login can run a credential helper.
// It is called only if the server refused the request.
func (c *Client) requestProblem(verb, address string, err error, loginHint func() string, notFoundHint string) diag.Problem {
	p := problem(code.RequestFailed, "cannot %s %s: %s", verb, diag.RedactURLs(address), describe(err))
	code := status(err)
	isOCI := strings.HasPrefix(address, ociScheme)
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		p.Hint = loginHint()
	case code == http.StatusNotFound:
		p.Hint = notFoundHint
	case code == http.StatusTooManyRequests:
		p.Hint = "try again later; a login, a cache that CI keeps, or `platen charts vendor` avoids rate limits"
	case code >= 500 || errors.Is(err, errCut):
		p.Hint = "try again later"
	case errors.As(err, new(stallError)):
		p.Hint = "try again later, or allow more time with " + timeoutVariable
	case isUntrusted(err):
		p.Hint = "to trust a private certificate authority, set " + c.AccessNames().CAFile
	case wantsClientCertificate(err) && isOCI:
		p.Hint = "the registry wants a client certificate, which platen has only for Helm repositories"
	case wantsClientCertificate(err):
		p.Hint = "the server wants a client certificate that it trusts; name one with `helm repo add --cert-file FILE --key-file FILE`"
	case isPlainHTTP(err) && isOCI:
		p.Hint = "for a registry without TLS, set " + c.AccessNames().PlainHTTP
	case errors.As(err, new(*net.OpError)):
		p.Hint = "check the URL, the network and the proxy variables"
	}
	return p
}
