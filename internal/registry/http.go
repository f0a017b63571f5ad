package registry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"platen.dev/platen/internal/credential"
	"platen.dev/platen/internal/diag/code"
)

const (
	timeoutVariable = "PLATEN_HTTP_TIMEOUT"
	defaultTimeout  = 30 * time.Second
	maxRedirects    = 10
	userAgent       = "platen"
)

// httpClient returns the client for one repository. helm is the repository's
// entry in Helm's repositories.yaml, or the zero value.
func (c *Client) httpClient(caFile string, helm helmEntry) (*http.Client, error) {
	if err := credential.CheckSetting(c.opts.Getenv); err != nil {
		return nil, err
	}
	timeout, err := c.stallTimeout()
	if err != nil {
		return nil, err
	}
	config, err := c.tlsConfig(caFile, helm)
	if err != nil {
		return nil, err
	}
	base := &http.Transport{
		Proxy:               c.proxy(),
		TLSClientConfig:     config,
		ForceAttemptHTTP2:   true,
		IdleConnTimeout:     10 * time.Second,
		MaxIdleConnsPerHost: MaxRequests,
	}
	return &http.Client{
		Transport:     &transport{base: base, timeout: timeout, slots: c.slots, progress: c.opts.Progress},
		CheckRedirect: checkRedirect,
	}, nil
}

// stallTimeout returns how long a server may send nothing.
func (c *Client) stallTimeout() (time.Duration, error) {
	text := c.opts.Getenv(timeoutVariable)
	if text == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, problem(code.Usage, "%s is %q, which is not a duration such as 90s", timeoutVariable, text)
	}
	return timeout, nil
}

// proxy is http.ProxyFromEnvironment for the environment of Options.Getenv.
func (c *Client) proxy() func(*http.Request) (*url.URL, error) {
	inEitherCase := func(name string) string { return cmp.Or(c.opts.Getenv(name), c.opts.Getenv(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPProxy:  inEitherCase("HTTP_PROXY"),
		HTTPSProxy: inEitherCase("HTTPS_PROXY"),
		NoProxy:    inEitherCase("NO_PROXY"),
	}
	choose := config.ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return choose(request.URL) }
}

// tlsConfig combines a chart's caFile with the TLS settings that Helm saved. A
// caFile overrides both Helm's authority and its choice to skip verification.
func (c *Client) tlsConfig(caFile string, helm helmEntry) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: helm.InsecureSkipTLSVerify && caFile == ""}
	if helm.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(helm.CertFile, helm.KeyFile)
		if err != nil {
			return nil, problem(code.InvalidSetting, "cannot read the client certificate of Helm's repository %s: %v", helm.Name, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	read := c.opts.ReadFile
	if caFile == "" {
		// Helm's file is a path on this machine, not one in the user's repository.
		caFile = helm.CAFile
		read = os.ReadFile
	}
	if caFile == "" {
		return config, nil
	}
	certificates, err := read(caFile)
	if err != nil {
		return nil, problem(code.InvalidSetting, "cannot read caFile: %v", err)
	}
	// The system's authorities stay: archives often live on another host.
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, problem(code.InvalidSetting, "the caFile %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// checkRedirect keeps credentials from following a redirect to another origin.
// By default, net/http hands them on to subdomains and to other ports.
func checkRedirect(request *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return errors.New("it redirects in a loop")
	case via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errors.New("it redirects from HTTPS to plain HTTP")
	case credential.Origin(request.URL) == credential.Origin(via[0].URL):
		return nil
	case request.Method != http.MethodGet && request.Method != http.MethodHead:
		// A request for a token can carry the credentials in its body.
		return errors.New("the login redirects to another host")
	}
	request.Header.Del("Authorization")
	request.Header.Del("Referer")
	return nil
}
