//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// scenario is one namespace with random rules of one family, and random objects.
// All of its YAML is in flow style, one object to a string.
type scenario struct {
	dice
	name, family   string
	rules, objects []string
	// podsAndClaims is how many of both the namespace has if nothing is refused.
	podsAndClaims int
	// mayBeMissed is set if the scenario has something that docs/admission.md says is skipped.
	mayBeMissed bool
}

func (s *scenario) String() string { return strings.Join(slices.Concat(s.rules, s.objects), "\n---\n") }

type dice struct{ *rand.Rand }

func (d dice) pick(options ...string) string { return options[d.IntN(len(options))] }

// rarely returns one of the options in one case of n, and else "".
func (d dice) rarely(n int, options ...string) string {
	if d.IntN(n) > 0 {
		return ""
	}
	return d.pick(options...)
}

// join makes the inside of a YAML map or list from the parts that are not empty.
func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func newScenario(d dice, i int) *scenario {
	s := &scenario{dice: d, name: fmt.Sprint("s", i)}
	switch i % 4 {
	case 0:
		s.family = "Pod Security"
		s.fillForPodSecurity()
	case 1:
		s.family = "LimitRange"
		s.fillForLimits()
	case 2:
		s.family = "ResourceQuota"
		s.fillForQuota()
	default:
		s.family = "ValidatingAdmissionPolicy"
		s.fillForPolicy()
	}
	return s
}

func (s *scenario) object(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s}, %s}", apiVersion, kind, name, s.name, body)
}

func (s *scenario) addNamespace(labels string) {
	s.rules = append(s.rules, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", s.name, labels))
}

// addWorkload adds a workload of a random kind, and reports whether its Pods last.
// labels and spec are for its Pods, and claim is the spec of a StatefulSet's claims.
func (s *scenario) addWorkload(name, labels, spec, claim string) (lasts bool) {
	kind := s.pick("Deployment", "Deployment", "StatefulSet", "StatefulSet", "DaemonSet", "Job", "Pod")
	labels = join("app: "+name, labels)
	selector := fmt.Sprintf("selector: {matchLabels: {app: %s}}", name)
	template := fmt.Sprintf("template: {metadata: {labels: {%s}}, spec: {%s}}", labels, spec)
	count, replicas := 1, ""
	if (kind == "Deployment" || kind == "StatefulSet") && s.IntN(4) > 0 {
		count += s.IntN(3)
		replicas = fmt.Sprint("replicas: ", count)
	}
	s.podsAndClaims += count * (1 + strings.Count(spec, "ephemeral:"))
	var object string
	switch kind {
	case "StatefulSet":
		if claim != "" {
			claim = fmt.Sprintf("volumeClaimTemplates: [{metadata: {name: data}, spec: %s}]", claim)
			s.podsAndClaims += count
		}
		object = s.object("apps/v1", kind, name, "spec: {"+join("podManagementPolicy: Parallel", replicas, selector, template, claim)+"}")
	case "Job":
		object = s.object("batch/v1", kind, name, fmt.Sprintf("spec: {template: {metadata: {labels: {%s}}, spec: {restartPolicy: Never, %s}}}", labels, spec))
	case "Pod":
		object = fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s, labels: {%s}}, spec: {%s}}", name, s.name, labels, spec)
	default:
		object = s.object("apps/v1", kind, name, "spec: {"+join(replicas, selector, template)+"}")
	}
	s.objects = append(s.objects, object)
	return kind != "DaemonSet" && kind != "Job"
}

// containers returns one or two containers, and sometimes an init container or a sidecar.
func (s *scenario) containers(fields func() string) string {
	container := func(name, more string) string {
		image := s.pick("example.com/app:1", "example.com/app:1", "example.com/app:1", "example.com:5000/app", "app:latest")
		return "{" + join("name: "+name, fmt.Sprintf("image: %q", image), fields(), more) + "}"
	}
	list := "containers: [" + join(container("main", ""), s.rarely(3, container("second", ""))) + "]"
	return join(list, s.rarely(3, "initContainers: ["+container("first", s.rarely(2, "restartPolicy: Always"))+"]"))
}

func (s *scenario) claim() string {
	size := "resources: {requests: {storage: " + s.pick("1Gi", "2Gi", "5Gi") + "}}"
	return "{" + join("accessModes: [ReadWriteOnce]", size, s.rarely(2, "storageClassName: fast")) + "}"
}

func (s *scenario) fillForPodSecurity() {
	const prefix = "pod-security.kubernetes.io/"
	version := s.rarely(2, prefix+"enforce-version: "+s.pick("latest", "v1.18", "v1.22", "v1.28", "v1.33", "v1.36"))
	s.addNamespace(join(prefix+s.pick("enforce: restricted", "enforce: restricted", "enforce: baseline", "enforce: baseline", "warn: restricted"), version))
	// Each Pod starts out restricted, and most get one or two changes.
	either := func(usual string, others ...string) string {
		if s.IntN(12) > 0 {
			return usual
		}
		return s.pick(others...)
	}
	port := 8000
	containers := s.containers(func() string {
		port++
		context := join(
			either("allowPrivilegeEscalation: false", "", "privileged: true"),
			either("capabilities: {drop: [ALL]}", "", "capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}", "capabilities: {add: [SYS_ADMIN]}"),
			either("", "runAsUser: 0", "runAsNonRoot: false", "appArmorProfile: {type: Unconfined}", "seLinuxOptions: {user: root}"),
		)
		return join("securityContext: {"+context+"}", either("", fmt.Sprintf("ports: [{containerPort: 80, hostPort: %d}]", port)))
	})
	context := join(
		either("runAsNonRoot: true", ""),
		either("seccompProfile: {type: RuntimeDefault}", "", "seccompProfile: {type: Unconfined}"),
		either("", `sysctls: [{name: net.ipv4.tcp_rmem, value: "1"}]`, `sysctls: [{name: kernel.msgmax, value: "1"}]`),
	)
	volumes := s.rarely(2, "volumes: [{name: data, hostPath: {path: /data}}]", "volumes: [{name: data}]", "volumes: [{name: files, nfs: {server: files, path: /}}]")
	host := s.rarely(5, "hostPID: true", "hostNetwork: false", "hostUsers: false", "hostUsers: false")
	s.addWorkload("web", "", join(containers, "securityContext: {"+context+"}", volumes, host), s.claim())
}

func (s *scenario) resources() string {
	requests := join(s.pick("", "cpu: 50m", "cpu: 100m", "cpu: 0.2", "cpu: 0.2"), s.pick("", "memory: 64Mi", "memory: 128Mi", "memory: 256Mi"))
	limits := join(s.pick("", "cpu: 200m", "cpu: 500m", "cpu: 1"), s.pick("", "memory: 256Mi", "memory: 1Gi"))
	if s.IntN(8) == 0 {
		return ""
	}
	return fmt.Sprintf("resources: {requests: {%s}, limits: {%s}}", requests, limits)
}

func (s *scenario) addLimitRange(items ...string) {
	s.rules = append(s.rules, s.object("v1", "LimitRange", "bounds", "spec: {limits: ["+join(items...)+"]}"))
}

func (s *scenario) defaults() string {
	return join(s.rarely(2, "default: {cpu: 500m, memory: 128Mi}", "default: {memory: 512Mi}"), s.rarely(2, "defaultRequest: {cpu: 100m, memory: 128Mi}", "defaultRequest: {cpu: 200m}"))
}

func (s *scenario) ephemeralVolume() string {
	return s.rarely(5, "volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: "+s.claim()+"}}}]")
}

func (s *scenario) fillForLimits() {
	s.addNamespace("")
	container := join(s.defaults(), s.rarely(3, "min: {cpu: 100m}", "min: {memory: 128Mi}"), s.rarely(3, "max: {cpu: 500m}", "max: {memory: 512Mi}"),
		s.rarely(5, "maxLimitRequestRatio: {cpu: 5}", "maxLimitRequestRatio: {memory: 2}"))
	s.addLimitRange("{"+join("type: Container", container)+"}",
		s.rarely(3, "{type: Pod, max: {cpu: 1}}", "{type: Pod, min: {memory: 192Mi}}", "{type: Pod, maxLimitRequestRatio: {cpu: 4}}"),
		s.rarely(3, "{type: PersistentVolumeClaim, max: {storage: 2Gi}}", "{type: PersistentVolumeClaim, min: {storage: 2Gi}}"))
	s.addWorkload("web", "", join(s.containers(s.resources), s.ephemeralVolume()), s.claim())
	s.addClaim()
}

func (s *scenario) addClaim() {
	if s.IntN(3) == 0 {
		s.objects = append(s.objects, s.object("v1", "PersistentVolumeClaim", "files", "spec: "+s.claim()))
		s.podsAndClaims++
	}
}

func (s *scenario) addService() {
	kind := s.pick("", "type: NodePort", "type: LoadBalancer", "type: LoadBalancer, allocateLoadBalancerNodePorts: false")
	ports := "ports: [" + join("{name: a, port: 80}", s.rarely(2, "{name: b, port: 81}")) + "]"
	s.objects = append(s.objects, s.object("v1", "Service", "web", "spec: {"+join(kind, ports, "selector: {app: web}")+"}"))
}

func (s *scenario) fillForQuota() {
	s.addNamespace("")
	if s.IntN(3) > 0 {
		s.addLimitRange("{type: Container, default: {cpu: 500m, memory: 256Mi}, defaultRequest: {cpu: 100m, memory: 128Mi}}")
	}
	compute := s.pick("requests.cpu: 300m", "cpu: 500m", "limits.cpu: 1", "requests.memory: 512Mi", "limits.memory: 1Gi", `pods: "1"`, `pods: "2"`)
	others := s.pick("requests.storage: 4Gi", `persistentvolumeclaims: "1"`, "fast.storageclass.storage.k8s.io/requests.storage: 2Gi",
		`services.nodeports: "1"`, `services.loadbalancers: "0"`, `count/deployments.apps: "1"`, `services: "1"`, `count/pods: "2"`)
	scope := s.pick("scopes: [NotBestEffort]", "scopes: [Terminating]", "scopes: [NotTerminating]",
		"scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [system-node-critical]}]}")
	spec := s.pick("hard: {"+compute+"}", "hard: {"+others+"}", "hard: {"+join(compute, others)+"}", "hard: {"+compute+"}, "+scope)
	s.rules = append(s.rules, s.object("v1", "ResourceQuota", "budget", "spec: {"+spec+"}"))
	names := []string{"web", "worker"}[:1+s.IntN(2)]
	for _, name := range names {
		pod := join(s.containers(s.resources), s.ephemeralVolume(), s.rarely(2, "priorityClassName: system-node-critical"))
		// No Pod ends in this cluster, so a Job's takes up room that platen does not count.
		lasts := s.addWorkload(name, "", pod, s.claim())
		sharesQuota := len(names) > 1 || strings.Contains(pod, "ephemeral:")
		if !lasts && sharesQuota {
			s.mayBeMissed = true
		}
	}
	s.addClaim()
	s.addService()
}

// policyCase is a policy that the namespaces with its name as a label are bound to.
type policyCase struct {
	group, resource, expression string
	// more is added to the policy's spec, and binding to the binding's.
	more, binding string
	isSkipped     bool
}

func policyCases() []policyCase {
	const (
		configMap = "paramKind: {apiVersion: v1, kind: ConfigMap}"
		all       = `variables: [{name: all, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}]`
	)
	return []policyCase{
		{group: "apps", resource: "deployments, statefulsets", expression: "object.spec.replicas == 1"},
		{group: "apps", resource: "deployments, statefulsets", expression: "object.spec.replicas <= int(params.data.most)", more: configMap,
			binding: "paramRef: {name: shared, namespace: default, parameterNotFoundAction: Deny}"},
		{resource: "pods", expression: "size(object.spec.containers) <= int(params.data.most)", more: configMap,
			binding: "paramRef: {selector: {matchLabels: {holds: limits}}, parameterNotFoundAction: Allow}"},
		{resource: "pods", expression: "variables.all.all(c, c.imagePullPolicy == 'IfNotPresent')", more: all},
		{resource: "pods", expression: "variables.all.all(c, c.image.startsWith('example.com/'))", more: all + `, matchConditions: [{name: a, expression: "!has(object.spec.hostPID)"}]`},
		{resource: "pods", expression: "object.spec.containers.all(c, quantity(c.resources.requests.cpu).isLessThan(quantity('300m')))"},
		{resource: "pods", expression: "object.spec.containers.all(c, c.resources.limits.memory != '1Gi')", more: "failurePolicy: Ignore"},
		{resource: "pods", expression: "!has(object.spec.volumes) || object.spec.volumes.all(v, !has(v.hostPath))"},
		{resource: "pods", expression: "object.metadata.labels.team == namespaceObject.metadata.labels.team"},
		{resource: "pods", expression: "!has(object.spec.hostPID) && object.spec.serviceAccountName == 'default' && object.spec.restartPolicy == 'Always'"},
		{resource: "services", expression: "object.spec.type == 'ClusterIP' || object.spec.ports.all(p, p.targetPort == 80)"},
		{resource: "pods", expression: "size(object.spec.volumes) < 2", isSkipped: true},
		{resource: "pods", expression: "request.userInfo.username == 'admin' && oldObject == null"},
		{resource: "pods", expression: "has(object.metadata.ownerReferences) && 'pod-template-hash' in object.metadata.labels", isSkipped: true},
	}
}

func rule(group, resources, more string) string {
	return "{" + join(fmt.Sprintf("apiGroups: [%q], apiVersions: [v1], operations: [CREATE], resources: [%s]", group, resources), more) + "}"
}

func policyWithBinding(name, policy, binding string) string {
	const start = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy"
	return fmt.Sprintf("%s, metadata: {name: %s}, spec: {%s}}\n---\n%[1]sBinding, metadata: {name: %[2]s}, spec: {%[4]s}}",
		start, name, policy, join("policyName: "+name, "validationActions: [Deny]", binding))
}

func sharedPolicies() string {
	documents := []string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: default}, data: {most: "1"}}`}
	for i, c := range policyCases() {
		name := fmt.Sprint("p", i)
		policy := join("matchConstraints: {resourceRules: ["+rule(c.group, c.resource, "")+"]}", fmt.Sprintf("validations: [{expression: %q}]", c.expression), c.more)
		match := fmt.Sprintf("matchResources: {namespaceSelector: {matchLabels: {policy: %s}}, objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}}", name)
		documents = append(documents, policyWithBinding(name, policy, join(match, c.binding)))
	}
	return strings.Join(documents, "\n---\n")
}

func (s *scenario) fillForPolicy() {
	cases := policyCases()
	i := s.IntN(len(cases))
	s.mayBeMissed = cases[i].isSkipped
	s.addNamespace(fmt.Sprintf("policy: p%d, team: shop", i))
	if s.IntN(4) > 0 {
		s.rules = append(s.rules, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: own, namespace: %s, labels: {holds: limits}}, data: {most: "1"}}`, s.name))
	}
	if s.IntN(2) == 0 {
		s.addLimitRange("{type: Container, default: {memory: 1Gi}, defaultRequest: {cpu: 100m}}")
	}
	labels := join(s.pick("", "team: shop", "team: shop", "team: other"), s.rarely(8, `exempt: "yes"`))
	volumes := s.rarely(2, "volumes: [{name: logs, hostPath: {path: /var/log}}]", "volumes: [{name: logs}]")
	s.addWorkload("web", labels, join(s.containers(s.resources), volumes, s.rarely(2, "hostPID: true", "hostPID: false")), "")
	s.addService()
}
