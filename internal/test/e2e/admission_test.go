//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"platen.dev/platen/internal/manifest"
)

var scenarioCount = flag.Int("scenarios", 400, "how many namespaces the comparison of admission tries")

// TestAdmissionAgreesWithTheServer fills namespaces with random rules and workloads, and
// lets Kubernetes' own controllers make the Pods. platen must warn of no namespace in which
// all is admitted. It may miss a refusal only where the manual says that it skips something.
func TestAdmissionAgreesWithTheServer(t *testing.T) {
	c := StartAPIServer(t)
	c.startPodControllers()
	dice := dice{rand.New(rand.NewPCG(*mutationSeed, 0))}
	scenarios := make([]*scenario, *scenarioCount)
	for i := range scenarios {
		scenarios[i] = newScenario(dice, i)
	}
	warnings := c.NewRepo(scenarioRepository(scenarios)).admissionWarnings()
	c.applyRules(scenarios)
	refusals := map[string]string{}
	for _, s := range scenarios {
		if _, err := c.applyAs("e2e", strings.Join(s.objects, "\n---\n")); err != nil {
			if !isRefusal(err.Error()) {
				t.Fatalf("%v\n%s", err, s)
			}
			refusals[s.name] = err.Error()
		}
	}
	c.awaitPods(scenarios, refusals)

	tally := map[string]map[string]int{}
	for _, s := range scenarios {
		if tally[s.family] == nil {
			tally[s.family] = map[string]int{}
		}
		warning, refusal := warnings["prod/"+s.name], refusals[s.name]
		switch {
		case warning == nil && refusal == "":
			tally[s.family]["both admit"]++
		case warning != nil && refusal != "":
			tally[s.family]["both refuse"]++
		case warning != nil:
			t.Errorf("false refusal: %s\n%s", warning, s)
		case s.mayBeMissed:
			tally[s.family]["skipped"]++
		default:
			t.Errorf("missed: %s\n%s", refusal, s)
		}
	}
	for family, counts := range tally {
		t.Log(family, counts)
		if least := len(scenarios) / len(tally) / 10; counts["both admit"] < least || counts["both refuse"] < least {
			t.Errorf("%s: too few namespaces are admitted, or too few refused, to show agreement", family)
		}
	}
}

// startPodControllers runs the controllers that make Pods and claims, and that count quotas.
// The cluster gets one Node, for DaemonSets. Nothing runs on it.
func (c *Cluster) startPodControllers() {
	c.StartControllers("deployment", "replicaset", "statefulset", "daemonset", "job", "ephemeral-volume", "resourcequota", "serviceaccount")
	c.Apply("{apiVersion: v1, kind: Node, metadata: {name: only, labels: {kubernetes.io/os: linux}}}")
	// The server has tainted the new Node as not ready.
	c.Apply("{apiVersion: v1, kind: Node, metadata: {name: only, labels: {kubernetes.io/os: linux}}, spec: {taints: []}}")
}

func scenarioRepository(scenarios []*scenario) string {
	var platform, files strings.Builder
	for _, s := range scenarios {
		fmt.Fprintf(&platform, "clusters: prod: components: %s: {path: \"components/one\", config: file: \"%[1]s.yaml\"}\n", s.name)
		fmt.Fprintf(&files, "-- components/one/%s.yaml --\n%s\n", s.name, s)
	}
	return "-- platform/platform.cue --\npackage platform\nedition: 2\nclusters: prod: kubeVersion: \"1.34\"\n" +
		"clusters: prod: components: policies: {path: \"components/one\", namespace: \"default\", config: file: \"policies.yaml\"}\n" + platform.String() +
		"-- components/one/one.cue --\npackage one\nconfig: file: string\nfiles: [config.file]\n" +
		"-- components/one/policies.yaml --\n" + sharedPolicies() + "\n" + files.String()
}

// admissionWarnings renders the repository, and returns the messages of admission by instance.
func (r *Repo) admissionWarnings() map[string][]string {
	out, _ := r.Command(Platen(r.t), "render", "--no-cache", "--format", "json").Output()
	var report struct {
		Problems []struct {
			Severity, Code, Message string
			Addresses               []string
		}
	}
	check(r.t, json.Unmarshal(out, &report))
	found := map[string][]string{}
	for _, problem := range report.Problems {
		if problem.Severity == "error" {
			r.t.Fatal(problem.Addresses, problem.Message)
		}
		if !slices.Contains([]string{"pod-security", "limit-range", "resource-quota", "admission-policy"}, problem.Code) {
			continue
		}
		for _, address := range problem.Addresses {
			found[address] = append(found[address], problem.Message)
		}
	}
	return found
}

// applyRules applies the rules of all scenarios, and waits until the server enforces them.
func (c *Cluster) applyRules(scenarios []*scenario) {
	c.Apply(sharedPolicies())
	for _, s := range scenarios {
		c.Apply(strings.Join(s.rules, "\n---\n"))
	}
	c.Eventually(func() error {
		if accounts := len(c.list("ServiceAccount")); accounts < len(c.list("Namespace")) {
			return fmt.Errorf("only %d namespaces have their ServiceAccount", accounts)
		}
		for _, quota := range c.list("ResourceQuota") {
			if len(manifest.MapAt(quota.Fields, "status", "used")) < len(manifest.MapAt(quota.Fields, "spec", "hard")) {
				return fmt.Errorf("%s is not counted yet", quota.ID())
			}
		}
		return nil
	})
	// The server loads policies in the background, in the order of their creation.
	c.Apply(policyWithBinding("last", `matchConstraints: {resourceRules: [`+rule("", "configmaps", "resourceNames: [probe]")+`]}, validations: [{expression: "false"}]`, ""))
	probe := &manifest.Object{Fields: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "probe", "namespace": "default"}}}
	c.Eventually(func() error {
		if err := c.strictDryRun(probe); err == nil || !isRefusal(err.Error()) {
			return fmt.Errorf("the policies are not enforced yet: %w", err)
		}
		return nil
	})
}

// awaitPods waits until each namespace has all of its Pods and claims, or a controller
// has been refused one. It adds those refusals.
func (c *Cluster) awaitPods(scenarios []*scenario, refusals map[string]string) {
	c.Eventually(func() error {
		made := map[string]int{}
		for _, o := range slices.Concat(c.list("Pod"), c.list("PersistentVolumeClaim")) {
			made[o.Namespace()]++
		}
		for _, event := range c.list("Event") {
			if message := event.Text("message"); isRefusal(message) {
				refusals[event.Namespace()] = message
			}
		}
		for _, s := range scenarios {
			if made[s.name] < s.podsAndClaims && refusals[s.name] == "" {
				return fmt.Errorf("%d of %d Pods and claims are made in\n%s", made[s.name], s.podsAndClaims, s)
			}
		}
		return nil
	})
}

// isRefusal reports whether a message is from one of the four kinds of admission.
func isRefusal(message string) bool {
	signs := []string{
		"violates PodSecurity", "denied request", "exceeded quota", "failed quota",
		" usage per ", " ratio per ", "must be less than or equal to",
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(message, sign) })
}

// list returns the objects of a kind in all namespaces.
func (c *Cluster) list(kind string) []*manifest.Object {
	resource, err := c.resource(kind, "")
	check(c.t, err)
	list, err := resource.List(c.t.Context(), metav1.ListOptions{})
	check(c.t, err)
	objects := make([]*manifest.Object, len(list.Items))
	for i, item := range list.Items {
		objects[i] = &manifest.Object{Fields: item.Object}
	}
	return objects
}
