package credential

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

const secret = "tr0ub4dor"

// environment has the given ties, and the secret in every other variable.
func environment(ties string) func(string) string {
	return func(name string) string {
		if name == HostsVariable {
			return ties
		}
		return secret + "\n"
	}
}

func TestRead(t *testing.T) {
	const ties = "TOKEN=Charts.example.com,b.example.com:8443\n\tUSER=http://[::1]:5000/ TOKEN=https://c.example.com"
	for _, c := range []struct {
		ties, name, server string
		isSent             bool
	}{
		{"", "TOKEN", "http://any.example.com", true},
		{"", "PLATEN_PUSH_TOKEN", "https://any.example.com", false},
		{"PLATEN_COMMENT_TOKEN=a.example.com", "PLATEN_COMMENT_TOKEN", "https://a.example.com", false},
		{NoHosts, "TOKEN", "https://charts.example.com", false},
		{" ", "TOKEN", "https://charts.example.com", false},
		{ties, "TOKEN", "https://charts.example.com/stable", true},
		{ties, "TOKEN", "https://CHARTS.example.com:443", true},
		{ties, "TOKEN", "https://b.example.com:8443/web.git", true},
		{ties, "TOKEN", "https://c.example.com", true},
		{ties, "USER", "http://[::1]:5000", true},
		{ties, "USER", "https://charts.example.com", false},
		{ties, "OTHER", "https://charts.example.com", false},
		{ties, "TOKEN", "http://charts.example.com", false},
		{ties, "TOKEN", "http://charts.example.com:443", false},
		{ties, "TOKEN", "https://b.example.com", false},
		{ties, "TOKEN", "https://sub.charts.example.com", false},
		{ties, "TOKEN", "https://charts.example.com.example.net", false},
		{ties, "TOKEN", "https://charts.example.com@example.net", false},
		{ties + " broken", "TOKEN", "https://charts.example.com", false},
	} {
		server, err := url.Parse(c.server)
		if err != nil {
			t.Fatal(err)
		}
		value, err := Read(environment(c.ties), c.name, server)
		isSent := value == secret && err == nil
		isWithheld := value == "" && err != nil
		if c.isSent && !isSent || !c.isSent && !isWithheld {
			t.Errorf("with %q, $%s for %s gives %q and %v", c.ties, c.name, c.server, value, err)
		}
	}
}

func TestAMistakeInTheSettingIsReportedWithoutItsText(t *testing.T) {
	for _, entry := range []string{
		"TOKEN", "TOKEN=", "=a.example.com", "$TOKEN=a.example.com", "TOKEN=a.example.com,", "TOKEN=*.example.com",
		"TOKEN=a.example.com/charts", "TOKEN=oci://a.example.com", "TOKEN=me:" + secret + "@a.example.com",
		"TOKEN=a.example.com,USER=a.example.com", NoHosts,
	} {
		err := CheckSetting(environment("GOOD=a.example.com " + entry))
		if err == nil || !strings.Contains(err.Error(), "entry 2") || strings.Contains(err.Error(), secret) {
			t.Errorf("%s gives %v", entry, err)
		}
	}
}

func TestCloseEmptySetting(t *testing.T) {
	got := CloseEmptySetting([]string{"A=", HostsVariable + "="})
	if want := []string{"A=", HostsVariable + "=none"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
