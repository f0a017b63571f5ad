package registry

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"platen.dev/platen/internal/charts/chartstest"
	"platen.dev/platen/internal/spec"
)

func TestProxyVariables(t *testing.T) {
	proxy := chartstest.Serve(chartstest.Options{})
	defer proxy.Close()
	proxy.Publish("web", "1.0.0", nil)
	env := map[string]string{"http_proxy": proxy.URL, "NO_PROXY": ".internal.invalid"}
	client := NewClient(Options{Getenv: func(name string) string { return env[name] }})

	// This comes first, so that no request can go anywhere but to the proxy.
	for url, proxied := range map[string]bool{"http://charts.invalid": true, "http://a.internal.invalid": false, "https://charts.invalid": false} {
		if chosen, err := client.proxy()(httptest.NewRequest(http.MethodGet, url, nil)); err != nil || (chosen != nil) != proxied {
			t.Fatalf("%s goes through %v, %v", url, chosen, err)
		}
	}
	repository, err := client.Repository("http://charts.invalid/charts", spec.RepositoryAccess{})
	if err != nil || repository.(*helmRepository).http.Transport.(*transport).base.Proxy == nil {
		t.Fatal("the client has no proxy", err)
	}
	if versions, err := repository.Versions(t.Context(), "web"); err != nil || !slices.Equal(versions, []string{"1.0.0"}) {
		t.Fatal(versions, err)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "7": 7 * time.Second, "Wed, 01 Jan 2020 00:00:09 GMT": 9 * time.Second, "99999999999999999": time.Second << 20,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gives %s", header, got)
		}
	}
}

func TestDescribeHidesCredentials(t *testing.T) {
	got := describe(errors.New(`GET "https://me:secret@host/a.tgz?token=secret": no`))
	if got != `GET "https://host/a.tgz": no` {
		t.Error(got)
	}
}
