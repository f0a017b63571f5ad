package catalogue_test

import (
	"encoding/json"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"platen.dev/platen/internal/check/admission"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/manifest"
)

// pods returns the Pods that the objects lead to, by NAMESPACE/NAME of the object.
func pods(t *testing.T, all objects) map[string]corev1.PodTemplateSpec {
	found := map[string]corev1.PodTemplateSpec{}
	for _, o := range all {
		key := o.Namespace() + "/" + o.Name()
		switch o.Kind() {
		case "Deployment":
			found[key] = as[corev1.PodTemplateSpec](t, o.Fields, "spec", "template")
		case "Workflow":
			found[o.Namespace()+"/"+o.Label("app.kubernetes.io/name")] = workflowPod(t, o)
		case "KafkaNodePool":
			found[key] = strimziPod(t, o, []string{"spec", "template"}, "kafkaContainer")
		case "Kafka":
			found[key] = strimziPod(t, o, []string{"spec", "entityOperator", "template"}, "topicOperatorContainer", "userOperatorContainer")
		}
	}
	return found
}

// workflowPod returns one Pod that holds every step, and the containers that Argo adds.
func workflowPod(t *testing.T, o *manifest.Object) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{Spec: as[corev1.PodSpec](t, o.Fields, "spec")}
	pod.Labels = as[map[string]string](t, o.Fields, "spec", "podMetadata", "labels")
	pod.Spec.InitContainers = []corev1.Container{{Name: "init"}}
	pod.Spec.Containers = []corev1.Container{{Name: "wait"}}
	if err := json.Unmarshal([]byte(o.Text("spec", "podSpecPatch")), &pod.Spec); err != nil {
		t.Fatal(err)
	}
	for _, template := range as[[]struct{ Container *corev1.Container }](t, o.Fields, "spec", "templates") {
		if template.Container != nil {
			pod.Spec.Containers = append(pod.Spec.Containers, *template.Container)
		}
	}
	return pod
}

func strimziPod(t *testing.T, o *manifest.Object, template []string, containers ...string) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{Spec: as[corev1.PodSpec](t, o.Fields, append(template, "pod")...)}
	for _, name := range containers {
		pod.Spec.Containers = append(pod.Spec.Containers, as[corev1.Container](t, o.Fields, append(template, name)...))
	}
	return pod
}

func TestTheProjectsRulesAdmitTheCatalogue(t *testing.T) {
	t.Parallel()
	_, problems := tryRender(t, load(t), everything)
	for _, problem := range problems {
		if problem.Severity == diag.Error || slices.Contains(admission.Check().Codes, problem.Code) {
			t.Error(problem)
		}
	}
}

func TestPodsAreRestricted(t *testing.T) {
	t.Parallel()
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		t.Fatal(err)
	}
	restricted := api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}
	for cluster, all := range mustRender(t, everything) {
		found := pods(t, all)
		if len(found) != 10 {
			t.Errorf("%s: %d kinds of Pod, want 10", cluster, len(found))
		}
		for name, pod := range found {
			if result := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec)); !result.Allowed {
				t.Errorf("%s/%s: %s", cluster, name, result.ForbiddenDetail())
			}
		}
	}
}

// The smallest project must hold a rollout of every app at once, with proxies.
func TestQuotaAdmitsTheWorkloads(t *testing.T) {
	t.Parallel()
	all := mustRender(t, everything)["istio"]
	proxy := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("128Mi")},
		Limits:   corev1.ResourceList{"memory": resource.MustParse("1Gi")},
	}
	for _, quota := range all.ofKind("ResourceQuota") {
		left := as[corev1.ResourceList](t, quota.Fields, "spec", "hard")
		take := func(times int, name corev1.ResourceName, amount *resource.Quantity) {
			rest := left[name]
			for range times {
				rest.Sub(*amount)
			}
			left[name] = rest
			if rest.Sign() < 0 || amount.IsZero() {
				t.Errorf("%s: %s of %s leaves %s", quota.Namespace(), amount, name, &rest)
			}
		}
		for _, o := range slices.Concat(all.ofKind("Deployment"), all.ofKind("KafkaNodePool")) {
			if o.Namespace() != quota.Namespace() {
				continue
			}
			count := as[int](t, o.Fields, "spec", "replicas")
			containers := []corev1.ResourceRequirements{proxy}
			if o.Text("spec", "strategy", "type") == "RollingUpdate" {
				count++
			}
			for _, container := range as[[]corev1.Container](t, o.Fields, "spec", "template", "spec", "containers") {
				containers = append(containers, container.Resources)
			}
			if o.Kind() == "KafkaNodePool" {
				containers[0] = as[corev1.ResourceRequirements](t, o.Fields, "spec", "resources")
			}
			for _, wanted := range containers {
				take(count, corev1.ResourceRequestsCPU, wanted.Requests.Cpu())
				take(count, corev1.ResourceRequestsMemory, wanted.Requests.Memory())
				take(count, corev1.ResourceLimitsMemory, wanted.Limits.Memory())
			}
		}
	}
}
