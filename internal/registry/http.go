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

	"platen.dev/platen/internal/diag"
)

const (
	timeoutVariable = "PLATEN_HTTP_TIMEOUT"
	defaultTimeout  = 30 * time.Second
	maxRedirects    = 10
	userAgent       = "platen"
)

func (c *Client) httpClient(caFile string, helm helmEntry) (*http.Client, error) {
	timeout := defaultTimeout
	if text := c.opts.Getenv(timeoutVariable); text != "" {
		var err error
		if timeout, err = time.ParseDuration(text); err != nil || timeout <= 0 {
			return nil, problem("%s is %q, which is not a duration such as 90s", timeoutVariable, text)
		}
	}
	config, err := c.tlsConfig(caFile, helm)
	if err != nil {
		return nil, err
	}
	base := &http.Transport{Proxy: c.proxy(), TLSClientConfig: config, ForceAttemptHTTP2: true, IdleConnTimeout: 10 * time.Second, MaxIdleConnsPerHost: MaxRequests}
	return &http.Client{
		Transport:     &transport{base: base, timeout: timeout, slots: c.slots, progress: c.opts.Progress},
		CheckRedirect: checkRedirect,
	}, nil
}

func (c *Client) proxy() func(*http.Request) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(c.opts.Getenv(name), c.opts.Getenv(strings.ToLower(name))) }
	choose := (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return choose(request.URL) }
}

func (c *Client) tlsConfig(caFile string, helm helmEntry) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: helm.InsecureSkipTLSVerify && caFile == ""}
	if helm.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(helm.CertFile, helm.KeyFile)
		if err != nil {
			return nil, problem("cannot read the client certificate of Helm's repository %s: %v", helm.Name, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	read := c.opts.ReadFile
	if caFile == "" {
		caFile, read = helm.CAFile, os.ReadFile
	}
	if caFile == "" {
		return config, nil
	}
	certificates, err := read(caFile)
	if err != nil {
		return nil, problem("cannot read caFile: %v", err)
	}
	// The system's authorities stay: archives often live on another host.
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, problem("the caFile %s holds no PEM certificate", caFile)
	}
	return config, nil
}

// checkRedirect is stricter than net/http, which hands credentials on to
// subdomains and to other ports.
func checkRedirect(request *http.Request, via []*http.Request) error {
	switch {
	case len(via) > maxRedirects:
		return errors.New("it redirects in a loop")
	case via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errors.New("it redirects from HTTPS to plain HTTP")
	case origin(request.URL) == origin(via[0].URL):
		return nil
	case request.Method != http.MethodGet && request.Method != http.MethodHead:
		return errors.New("the login redirects to another host")
	}
	request.Header.Del("Authorization")
	request.Header.Del("Referer")
	return nil
}

func origin(u *url.URL) string {
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

func problem(format string, args ...any) diag.Problem {
	return diag.Errorf(diag.Position{}, format, args...)
}
