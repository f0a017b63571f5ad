package helm

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const schemaChart = `-- values.yaml --
{replicas: 1, mode: a}
-- values.schema.json --
{
  "$schema": "http://json-schema.org/draft-07/schema#",
  "additionalProperties": false,
  "required": ["mode"],
  "properties": {
    "replicas": {"type": "integer", "minimum": 1},
    "mode": {"enum": ["a", "b"]},
    "token": {"type": "string", "pattern": "^[0-9]+$"},
    "ports": {"items": {"anyOf": [{"type": "integer"}, {"type": "object", "required": ["port"]}]}},
    "any": {"$ref": "urn:example:any"}
  }
}
`

func TestSchemaErrorsPointAtTheUsersLine(t *testing.T) {
	for _, test := range []struct{ file, values, want string }{
		{"replicas: 2", "any: 1", ""},
		{"mode: b\nreplicas: three", "", "a.yaml:2:1: value replicas must be of type integer, not string"},
		{"replicas: three", "mode: c\nreplicas: 0", "values:1:1: value mode must be one of \"a\", \"b\"\nvalues:2:1: value replicas must be at least 1"},
		{"", "token: hunter2", "values:1:1: value token must match ^[0-9]+$"},
		{"", "mode: null", "values:1:1: value mode is required"},
		{"", "replcas: 2", "values:1:1: chart demo has no value replcas"},
		{"", "ports:\n- 1\n- a\n- {}", "values:3:3: value ports[1] must be of type integer or object, not string\nvalues:4:3: value ports[2].port is required"},
	} {
		_, problems := NewRenderer().Render(withValuesFiles(request(t, schemaChart, test.values), test.file))
		wantMessages(t, problems, test.want)
	}
}

func TestSchemaOfASubchart(t *testing.T) {
	chart := umbrella() + `-- charts/db-1.2.3/values.schema.json --
{"properties": {"size": {"type": "string"}, "global": {"properties": {"region": {"type": "string"}}}}}`
	_, problems := NewRenderer().Render(request(t, chart, "first: {enabled: false, size: 1}\nsecond: {size: 2}\nglobal: {region: 3}"))
	wantMessages(t, problems, `
values:2:10: value second.size must be of type string, not number
values:3:10: value second.global.region must be of type string, not number`)
}

func TestSchemaLoadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{server.URL + "/schema.json", "file://" + filepath.ToSlash(file)} {
		req := request(t, "-- values.schema.json --\n"+`{"$ref": "`+url+`"}`, "")
		_, problems := NewRenderer().Render(req)
		wantProblems(t, problems, "web.cue:3:7: chart/values.schema.json refers to "+strings.TrimPrefix(url, "file:///")+
			", and rendering loads nothing from outside that file\n  hint: set skipSchema: true on the release to render without the chart's schema")
		req.Release.SkipSchema = true
		mustRender(t, req)
	}
}
