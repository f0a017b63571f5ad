package registry

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"platen.dev/platen/internal/diag"
)

// statusError is an HTTP status. What the server wrote with it is never shown,
// since servers echo credentials.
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

func isUntrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// wantsClientCertificate reports whether the server ended the handshake over our
// certificate, or the lack of one. crypto/tls does not export its alerts' type.
func wantsClientCertificate(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}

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
		return redact(err.Error())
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

// redact removes users, passwords and queries from the URLs in text. Signed
// download links carry their secret in the query.
func redact(text string) string {
	return regexp.MustCompile(`(//)[^/\s"]*@|\?[^\s"]*`).ReplaceAllString(text, "$1")
}

// fetchProblem explains a failed request. loginHint is asked only if the server
// refused it, and notFoundHint is used only if it found nothing.
func (c *Client) fetchProblem(address string, err error, loginHint func() string, notFoundHint string) diag.Problem {
	p := problem("cannot fetch %s: %s", redact(address), describe(err))
	switch code := status(err); {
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
	case wantsClientCertificate(err) && strings.HasPrefix(address, ociScheme):
		p.Hint = "the registry wants a client certificate, which platen has only for Helm repositories"
	case wantsClientCertificate(err):
		p.Hint = "the server wants a client certificate that it trusts; name one with `helm repo add --cert-file FILE --key-file FILE`"
	case isPlainHTTP(err) && strings.HasPrefix(address, ociScheme):
		p.Hint = "for a registry without TLS, set " + c.AccessNames().PlainHTTP
	case errors.As(err, new(*net.OpError)):
		p.Hint = "check the URL, the network and the proxy variables"
	}
	return p
}
