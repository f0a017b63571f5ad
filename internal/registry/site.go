package registry

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/spec"
)

// site is a URL on a web server, with the way of reaching it.
type site struct {
	client *Client
	http   *http.Client
	url    *url.URL
	login  login
	// notFoundHint is the hint for the status 404.
	notFoundHint string
}

func (c *Client) newSite(address string, own spec.RepositoryAccess, notFoundHint string) (*site, error) {
	location, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	withoutQuery, _, _ := strings.Cut(address, "?")
	access := c.effectiveAccess(withoutQuery, own)
	client, err := c.httpClient(access.CAFile, helmEntry{})
	if err != nil {
		return nil, err
	}
	return &site{client: c, http: client, url: location, login: c.environmentLogin(access, location), notFoundHint: notFoundHint}, nil
}

// send returns the answer to a request with its whole body, if the status is 200.
// The response's own Body is closed.
func (s *site) send(request *http.Request) (http.Response, []byte, error) {
	if credential.Origin(request.URL) == credential.Origin(s.url) {
		s.login.authorize(request)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return http.Response{}, nil, s.problem(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return http.Response{}, nil, s.problem(statusError(response.StatusCode))
	}
	body, err := io.ReadAll(response.Body)
	return *response, body, err
}

func (s *site) problem(err error) error {
	loginHint := func() string {
		if s.login.source == "" && s.login.skipped == "" {
			return "no credentials were sent; set " + s.client.AccessNames().Credentials() + " for this URL, under `repositories` in the platform"
		}
		return s.login.hint("", s.client.AccessNames())
	}
	return s.client.requestProblem("fetch", s.url.String(), err, loginHint, s.notFoundHint)
}

// File downloads the file at a URL from spec.NormalizeFileURL.
func (c *Client) File(ctx context.Context, address string, own spec.RepositoryAccess) ([]byte, error) {
	site, err := c.newSite(address, own, "check the URL; some servers answer so to a request without a login")
	if err != nil {
		return nil, err
	}
	shown := diag.RedactURLs(address)
	ctx, end := c.beginDownload(ctx, shown, maxArchiveSize)
	defer end()
	request := &http.Request{Method: http.MethodGet, URL: site.url, Header: http.Header{"User-Agent": {userAgent}}}
	response, data, err := site.send(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	// The type alone is not enough, because some servers give it to every file.
	isWebPage := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && bytes.HasPrefix(bytes.TrimSpace(data), []byte("<"))
	if isWebPage {
		return nil, problem(code.RequestFailed, "cannot fetch %s: the server sent a web page", shown).
			WithHint("name the raw file; a server that wants a login may also send its login page")
	}
	return data, nil
}
