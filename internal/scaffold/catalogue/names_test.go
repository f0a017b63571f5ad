package catalogue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestNamesBeyondTheNamespaceDiffer(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 50)
	all := mustRender(t, `
clusters: "a-cluster-with-a-long-name": facts: aws: {account: "111122223333", oidcProvider: "oidc.example.com"}
_share: {size: "1Gi", smb: {source: "//files/all", secret: "smb"}}
projects: [_]: {clusterSelector: {}, config: {owners: ["team"], role: {}}}
projects: "a-b": config: volumes: c: _share
projects: a: config: volumes: "b-c": _share
projects: {`+long+`1: {}, `+long+`2: {}}`)["a-cluster-with-a-long-name"]
	var names []string
	for _, o := range all.ofKind("PersistentVolume") {
		names = append(names, "volume "+o.Name(), "handle "+o.Text("spec", "csi", "volumeHandle"))
	}
	for _, o := range all.ofKind("Role") {
		name := o.Text("spec", "name")
		names = append(names, name)
		if len(name) > 64 {
			t.Errorf("IAM refuses the name %s", name)
		}
	}
	slices.Sort(names)
	if len(slices.Compact(slices.Clone(names))) != 8 {
		t.Errorf("want 8 different names, got %q", names)
	}
}

func TestAJobRunsAgainOnlyForOtherWork(t *testing.T) {
	t.Parallel()
	const steps = `a: {image: "x:1", env: {A: "1", B: "2"}}, b: image: "x:1", c: {image: "x:1", after: ["a", "b"]}`
	configs := map[string]string{
		"same":          `steps: {` + steps + `}`,
		"same-meshed":   `steps: {` + steps + `}`,
		"same-sized":    `steps: {` + steps + `, a: size: "large"}, hours: 1`,
		"same-reversed": `steps: {c: {after: ["b", "a"], image: "x:1"}, b: image: "x:1", a: {env: {B: "2", A: "1"}, image: "x:1"}}`,
		"run":           `steps: {` + steps + `}, run: 2`,
		"image":         `steps: {` + strings.Replace(steps, "x:1", "x:2", 1) + `}`,
		"env":           `steps: {` + steps + `, b: env: C: {secret: "s", key: "k"}}`,
		"args":          `steps: {` + steps + `, b: args: ["now"]}`,
		"order":         `steps: {` + steps + `, b: after: ["a"]}`,
	}
	platform := `clusters: "same-meshed": facts: mesh: "istio"`
	for cluster, config := range configs {
		platform += fmt.Sprintf("\nclusters: %q: components: job: config: {%s}", cluster, config)
	}
	clusters := mustRender(t, platform)
	for cluster := range configs {
		name, before := clusters[cluster].ofKind("Workflow")[0].Name(), clusters["same"].ofKind("Workflow")[0].Name()
		if (name == before) != strings.HasPrefix(cluster, "same") {
			t.Errorf("%s: %s became %s", cluster, before, name)
		}
	}
}

func TestAJobIsRefusedExactlyIfItHasACycle(t *testing.T) {
	t.Parallel()
	const size = 6
	random := rand.New(rand.NewPCG(1, 2))
	platform, want := `clusters: dev: scopes: "argoproj.io": Workflow: "Namespaced"`, []string{}
	for job := range 30 {
		var reaches [size][size]bool
		for from := range size {
			after := ""
			for to := range size {
				reaches[from][to] = random.IntN(9) == 0
				if reaches[from][to] {
					after += fmt.Sprintf(`"s%d",`, to)
				}
			}
			platform += fmt.Sprintf("\nclusters: dev: components: j%02d: {path: \"components/job\", config: steps: s%d: {image: \"x:1\", after: [%s]}}", job, from, after)
		}
		if hasCycle(reaches) {
			want = append(want, fmt.Sprintf("dev/j%02d", job))
		}
	}
	var got []string
	_, problems := tryRender(t, load(t), platform)
	for _, problem := range problems {
		got = append(got, problem.Addresses...)
		if !strings.Contains(problem.Message, "in a cycle") {
			t.Error(problem)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) || len(want) < 5 || len(want) > 25 {
		t.Errorf("refused %v, want %v", got, want)
	}
}

func hasCycle(reaches [6][6]bool) bool {
	for via := range reaches {
		for from := range reaches {
			for to := range reaches {
				reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
			}
			if reaches[from][from] {
				return true
			}
		}
	}
	return false
}

func BenchmarkProjects(b *testing.B) {
	platform := `clusters: dev: facts: {domain: "example.com", ingress: namespace: "edge"}`
	for i := range 100 {
		platform += fmt.Sprintf(`
projects: p%d: {
	clusters: dev: {}
	config: {owners: ["team"], volumes: data: size: "1Gi"}
	components: app: config: {image: "app:1", ingress: {}, callers: ["other"], env: MODE: "fast"}
}`, i)
	}
	all := load(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, problems := tryRender(b, all, platform); len(problems) > 0 {
			b.Fatal(problems)
		}
	}
}
