package check

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"platen.dev/platen/internal/manifest"
)

// edited returns data with another value at path, or without it for "-".
func edited(data any, path manifest.Path, value any) any {
	if len(path) == 0 {
		return value
	}
	inner, _ := path[:1].Get(data)
	if path[0].IsIndex {
		list := slices.Clone(data.([]any))
		list[path[0].Index] = edited(inner, path[1:], value)
		return list
	}
	fields, _ := data.(map[string]any)
	if len(path) == 1 && value == "-" {
		return manifest.Without(fields, path[0].Key)
	}
	return manifest.With(fields, edited(inner, path[1:], value), path[0].Key)
}

// Each row changes one field of a valid object. POD and CTR stand for the paths
// of the Pod's spec and its first container, and @ for that of the field.
func TestOneMistakeGivesOneMessage(t *testing.T) {
	objects, checker := valid(t), New()
	for _, row := range [][4]string{
		{"Deployment", "spec.replica", "3", "unknown field @ | did you mean replicas?"},
		{"Deployment", "spec.containers", "[]", "unknown field @ | did you mean POD.containers?"},
		{"Deployment", "CTR.nodeSelector", "{}", "unknown field @ | did you mean POD.nodeSelector?"},
		{"Deployment", "CTR.limits", "{}", "unknown field @ | did you mean CTR.resources.limits?"},
		{"Deployment", "spec.replicas", `"3"`, "@ must be a whole number, not a string | remove the quotes"},
		{"Deployment", "spec.replicas", "1.5", "@ must be a whole number, not a fraction"},
		{"Deployment", "spec.replicas", "3000000000", "@ does not fit in 32 bits"},
		{"Deployment", "spec.replicas", "-1", "@ must be at least 0, not -1"},
		{"Deployment", "spec.selector", `"-"`, "@ is required"},
		{"Deployment", "spec.selector", "[]", "@ must be a map, not a list"},
		{"Deployment", "spec.selector", "{}", "@ must not be empty"},
		{"Deployment", "spec.selector.matchExpressions[0].values", "[]", "@ must not be empty"},
		{"Deployment", "spec.template.metadata.labels.app", "api", "spec.selector asks for the label app=web, which the Pod template lacks"},
		{"Deployment", "spec.strategy.type", "Recreate", "spec.strategy.rollingUpdate cannot be set when type is Recreate"},
		{"Deployment", "spec.strategy.rollingUpdate.maxSurge", `"1"`, `@ cannot be "1"`},
		{"Deployment", "metadata.labels.a", "a b", `@ is not a valid label value: "a b"`},
		{"Deployment", `metadata.labels["a/b/c"]`, "a", "@ is not a valid label key"},
		{"Deployment", `metadata.annotations["a b"]`, "a", "@ is not a valid annotation key"},
		{"Deployment", "metadata.annotations", "{a: " + strings.Repeat("a", 256<<10) + "}", "@ hold 262145 bytes, and Kubernetes allows 262144"},
		{"Deployment", "metadata.namespace", "a.b", `@ is not a valid name: "a.b"`},
		{"Deployment", "POD.restartPolicy", "Never", "@ must be Always in a Deployment"},
		{"Deployment", "POD.tolerations[0].operator", "Exists", "POD.tolerations[0].value cannot be set when operator is Exists"},
		{"Deployment", "POD.volumes[0].configMap.defaultMode", "644", "@ is not a file mode: 644"},
		{"Deployment", "POD.volumes[0].emptyDir", "{}", "@ cannot be set together with configMap"},
		{"Deployment", "CTR.image", `""`, "@ must not be empty"},
		{"Deployment", "CTR.imagePullPolicy", "always", `@ cannot be "always" | did you mean Always?`},
		{"Deployment", "CTR.env[1].name", "A", "CTR.env[1] has the same name as item 0: A"},
		{"Deployment", "CTR.env[0].value", "true", "@ must be a string, not a boolean | put it in quotes"},
		{"Deployment", "CTR.env[1].value", "b", "CTR.env[1].valueFrom cannot be set together with value"},
		{"Deployment", "CTR.ports[1].protocol", `"-"`, "CTR.ports[1] has the same containerPort and protocol as item 0: 80/TCP"},
		{"Deployment", "CTR.resources.limits.memory", "1GB", `@ is not a quantity: "1GB"`},
		{"Deployment", "CTR.resources.limits.memroy", "1Gi", "@ is not a resource of containers | did you mean memory?"},
		{"Deployment", "CTR.resources.requests.cpu", "1500m", "@ is 1500m, which is more than its limit of 1"},
		{"Deployment", "CTR.readinessProbe", "{periodSeconds: 1}", "@ needs one of exec, grpc, httpGet or tcpSocket"},
		{"Deployment", "CTR.volumeMounts[0].name", "confg", `CTR.volumeMounts[0] names the volume "confg", which the Pod lacks | did you mean config?`},
		{"StatefulSet", "spec.volumeClaimTemplates", "[]", `CTR.volumeMounts[0] names the volume "data", which the Pod lacks`},
		{"Job", "POD.restartPolicy", `"-"`, "@ must be Never or OnFailure in a Job"},
		{"CronJob", "spec.schedule", "0 30 2 * * *", "@ has 6 fields, not 5"},
		{"CronJob", "metadata.name", strings.Repeat("a", 53), "the name has 53 characters, and this kind allows 52"},
		{"Service", "metadata.name", "a.b", "the name is not valid for this kind"},
		{"Service", "spec.ports", `"-"`, "@ is required"},
		{"Service", "spec.ports[1].name", `"-"`, "@ is required"},
		{"Service", "spec.ports[0].port", "70000", "@ must be at most 65535, not 70000"},
		{"Service", "spec.ports[0].targetPort", `"8080"`, `@ is not a valid name: "8080"`},
		{"Service", "spec.type", "ClusterIP", "spec.ports[0].nodePort needs a Service of type NodePort or LoadBalancer"},
		{"Ingress", "spec.rules[0].host", "https://example.com", `@ is not a valid host name: "https://example.com"`},
		{"Ingress", "spec.rules[0].http.paths[0].path", "api", "@ must start with /"},
		{"Ingress", "spec.rules[0].http.paths[0].backend.service.port", "{}", "@ needs one of name or number"},
		{"NetworkPolicy", "spec.ingress[0].from[0].ipBlock.cidr", "192.0.2.1", `@ is not a range of addresses: "192.0.2.1"`},
		{"ConfigMap", "data", "{a: " + strings.Repeat("a", 1<<20) + "}", "it holds 1048577 bytes, and Kubernetes allows 1048576"},
		{"PersistentVolumeClaim", "spec.resources", "{}", "@.requests.storage is required"},
		{"PodDisruptionBudget", "spec.maxUnavailable", "1", "@ cannot be set together with minAvailable"},
		{"HorizontalPodAutoscaler", "spec.maxReplicas", "1", "@ must be at least 2, not 1"},
		{"HorizontalPodAutoscaler", "spec.metrics[0].resource", `"-"`, "@ is required"},
		{"ClusterRole", "rules[0].apiGroups", `"-"`, "@ is required"},
		{"ClusterRoleBinding", "subjects[0].namespace", `"-"`, "@ is required"},
		{"Lease", "spec.renewTime", "today", "@ is not a time"},
		{"CustomResourceDefinition", "metadata.name", "a.example.com", "the name must be widgets.example.com, from spec.names.plural and spec.group"},
		{"CustomResourceDefinition", "spec.versions[0].storage", "false", "spec.versions must have exactly one with storage: true, not 0"},
		{"CustomResourceDefinition", "spec.versions[0].schema.openAPIV3Schema.properties.spec.type", `"-"`, "@ is required"},

		{"Widget", "apiVersion", "example.com/v2", "its CRD does not serve example.com/v2 | use the version v1"},
		{"Widget", "metadata.label", "{}", "unknown field @ | did you mean labels?"},
		{"Widget", "spec", "{sise: small}", "unknown field spec.sise | did you mean size?"},
		{"Widget", `spec.hosts["a.example.com"].wieght`, "1", "unknown field @ | did you mean weight?"},
		{"Widget", "spec.size", `"-"`, "@ is required"},
		{"Widget", "spec.size", "Large", "@ has a value that its CRD does not allow | did you mean large?"},
		{"Widget", "spec.size", "1", "@ must be a string, not a number"},
		{"Widget", "spec.since", "[a]", "@ must be a string, not a list"},
		{"Widget", "status", "[a]", "@ must be a map, not a list"},
		{"Widget", "spec.code", "null", "@ must be a string, not null"},
		{"Widget", "spec.port", "true", "@ must be a whole number or a string, not a boolean"},
		{"Widget", "spec.since", "hunter2", "@ is not a valid date-time"},
		{"Widget", "spec.min", "-1", "@ must be greater than or equal to 0"},
		{"Widget", "spec.max", "0", "spec: min must not exceed max"}, // min has a default
		{"Widget", "spec.login.password", "hunter123", "spec.login: *** is weak"},
		{"Widget", "spec.parts[1].name", "a", "spec.parts[1] repeats an earlier item"},
		{"Widget", "spec.inner.kind", `"-"`, "@ is required"},
	} {
		expand := strings.NewReplacer("POD", "spec.template.spec", "CTR", "spec.template.spec.containers[0]").Replace
		t.Run(row[0]+"/"+row[1], func(t *testing.T) {
			path, err := manifest.ParsePath(expand(row[1]))
			if err != nil {
				t.Fatal(err)
			}
			o := *find(t, objects, row[0])
			o.Fields = edited(o.Fields, path, parse(t, "value: "+row[2])[0].Fields["value"]).(map[string]any)
			expect(t, checker.Instance(subject(t, objects, &o)), o.String()+": "+expand(strings.ReplaceAll(row[3], "@", row[1])))
		})
	}
}

func TestABrokenCRDIsReportedOnce(t *testing.T) {
	objects := valid(t)
	crd, widget := *find(t, objects, "CustomResourceDefinition"), find(t, objects, "Widget")
	path, _ := manifest.ParsePath("spec.versions[0].schema.openAPIV3Schema.type")
	crd.Fields = edited(crd.Fields, path, "-").(map[string]any)
	expect(t, New().Instance(subject(t, []*manifest.Object{&crd}, widget, widget)),
		"CustomResourceDefinition/widgets.example.com: the API server would refuse the schema of v1: type: Required value: must not be empty at the root")
}

// Whatever stands in a field, the check ends, and says the same each time.
func TestAnyValueAnywhere(t *testing.T) {
	objects, checker, random := valid(t), New(), rand.New(rand.NewPCG(1, 2))
	values := []any{nil, "-", "", "[a.", int64(-1), 0.5, true, []any{}, []any{nil, nil}, []any{[]any{}, []any{}}, map[string]any{"": nil, "a[": "b", ".": "c"}}
	for _, original := range objects {
		for range 25 {
			var path manifest.Path
			for value := any(original.Fields); len(path) == 0 || random.IntN(8) > 0; value, _ = path.Get(original.Fields) {
				if fields, _ := value.(map[string]any); len(fields) > 0 {
					path = path.Key(slices.Sorted(maps.Keys(fields))[random.IntN(len(fields))])
				} else if list := manifest.ListAt(value); len(list) > 0 {
					path = path.Index(random.IntN(len(list)))
				} else {
					break
				}
			}
			o := &manifest.Object{Fields: edited(original.Fields, path, values[random.IntN(len(values))]).(map[string]any)}
			s := subject(t, objects, o)
			if first, second := checker.Instance(s), checker.Instance(s); first.Error() != second.Error() {
				t.Errorf("%s with another %s: the problems vary", original, path)
			}
		}
	}
}

func TestNameRulesAgreeWithKubernetes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "z", "a", "0", "9", "A", "-", "_", ".", "/", " ", "é", strings.Repeat("b", 14), strings.Repeat("c", 62), strings.Repeat("d", 251)}
	for range 3000 {
		name := ""
		for range random.IntN(6) {
			name += pieces[random.IntN(len(pieces))]
		}
		for rule, check := range map[nameRule]func(string) []string{
			dnsSubdomain: validation.IsDNS1123Subdomain, dnsLabel: validation.IsDNS1123Label, letterLabel: validation.IsDNS1035Label,
			qualifiedName: validation.IsQualifiedName, labelValue: validation.IsValidLabelValue,
			portName: validation.IsValidPortName, dataKey: validation.IsConfigMapKey,
		} {
			if errs := check(name); rule.allows(name) != (len(errs) == 0) {
				t.Errorf("rule %d on %q: Kubernetes says %v", rule, name, errs)
			}
		}
	}
}
