package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"platen.dev/platen/internal/spec"
)

func TestAServerThatIsNoHelpGivesOneLine(t *testing.T) {
	for _, test := range []struct {
		name    string
		handler http.HandlerFunc
		want    string
	}{
		{"down", nil, `cannot reach URL, of the context "dev": connection refused`},
		{"silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, `cannot reach URL, of the context "dev": no answer in 5s`},
		{"hanging up", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, `cannot reach URL, of the context "dev": it closed the connection`},
		{
			"unauthorized", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
			`URL does not accept the credentials of the context "dev"`,
		},
		{
			"a login page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>\nSign in\n</html>") },
			`cannot reach URL, of the context "dev": its answer is not that of a Kubernetes API server`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(test.handler)
			if test.handler == nil {
				server.Close()
			}
			defer server.Close()
			file := filepath.Join(t.TempDir(), "config")
			config := fmt.Sprintf("clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: dev, context: {cluster: c}}]\n", server.URL)
			if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			client, err := Connect(Access{Kubeconfig: file, Context: "dev", Getenv: func(string) string { return "" }})
			if err != nil {
				t.Fatal(err)
			}
			_, err = client.Open(t.Context(), &spec.Cluster{Name: "dev"}, spec.Selection{})
			if got := strings.ReplaceAll(fmt.Sprint(err), server.URL, "URL"); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}
