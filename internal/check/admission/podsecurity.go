package admission

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"platen.dev/platen/internal/check/cross"
	"platen.dev/platen/internal/diag"
	"platen.dev/platen/internal/diag/code"
	"platen.dev/platen/internal/manifest"
)

// firstWithPodSecurity is the minor version of Kubernetes that turned Pod Security on.
const firstWithPodSecurity = 23

// mayHavePodSecurity tells, without parsing it, whether a Namespace can have a label of Pod Security.
func mayHavePodSecurity(namespace *cross.Object) bool {
	return bytes.Contains(namespace.Data, []byte("pod-security.kubernetes.io/")) || commonMetadata(namespace) != nil
}

// newPodSecurity returns Kubernetes' own evaluator of the levels.
func newPodSecurity() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic(err) // The library has refused its own list of checks.
	}
	return evaluator
}

// checkPodSecurity reports the Pods that break the level which their Namespace enforces.
func checkPodSecurity(ns *namespace) []cross.Finding {
	o := ns.namespaceObject(ns.name)
	minor := ns.Spec.KubeVersion.Minor
	if o == nil || minor < firstWithPodSecurity {
		return nil
	}
	metadata := decode[metav1.ObjectMeta](manifest.MapAt(applied(o), "metadata"))
	if metadata == nil {
		return nil
	}
	maps.DeleteFunc(metadata.Labels, func(_, value string) bool { return isUnknown(value) })
	anything := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	levels, errs := api.PolicyToEvaluate(metadata.Labels, api.Policy{Enforce: anything, Audit: anything, Warn: anything})
	if len(errs) > 0 {
		return invalidLevels(o, errs)
	}
	// The library knows newer versions of the levels than the cluster does.
	enforced := levels.Enforce
	if own := api.MajorMinorVersion(1, minor); own.Older(enforced.Version) {
		enforced.Version = own
	}
	evaluate := func(metadata *metav1.ObjectMeta, spec *corev1.PodSpec) policy.AggregateCheckResult {
		return policy.AggregateCheckResults(ns.podSecurity().EvaluatePod(enforced, metadata, spec))
	}
	var findings []cross.Finding
	for _, p := range ns.pods {
		result := evaluate(&p.ObjectMeta, &p.Spec)
		if result.Allowed {
			continue
		}
		isAllowed := func(spec *corev1.PodSpec) bool { return evaluate(&metav1.ObjectMeta{}, spec).Allowed }
		finding := p.owner.Warnf(code.PodSecurity, firstBreach(p, isAllowed), "Namespace/%s enforces the Pod Security level %s, which refuses %s: %s",
			ns.name, levels.Enforce.Level, p.subject(), result.ForbiddenReason())
		findings = append(findings, finding.WithHint("%s", strings.Join(breaches(result), "\n")))
	}
	return findings
}

// breaches returns a line for each rule that a Pod breaks.
func breaches(result policy.AggregateCheckResult) []string {
	lines := make([]string, len(result.ForbiddenReasons))
	for i, reason := range result.ForbiddenReasons {
		lines[i] = diag.OneLine(reason + ": " + result.ForbiddenDetails[i])
	}
	return lines
}

// firstBreach returns the path to the first part of a Pod that breaks the level. The
// library names no fields, so this adds the parts to an empty Pod until one is refused.
func firstBreach(p *pod, isAllowed func(*corev1.PodSpec) bool) manifest.Path {
	at := p.template.SpecPath()
	spec := &corev1.PodSpec{OS: p.Spec.OS, HostUsers: p.Spec.HostUsers, SecurityContext: p.Spec.SecurityContext}
	switch {
	case p.Spec.HostNetwork:
		return at.Key("hostNetwork")
	case p.Spec.HostPID:
		return at.Key("hostPID")
	case p.Spec.HostIPC:
		return at.Key("hostIPC")
	case !isAllowed(spec):
		return at.Key("securityContext")
	}
	for i := range p.Spec.Volumes {
		spec.Volumes = p.Spec.Volumes[i : i+1]
		if !isAllowed(spec) {
			return at.Key("volumes").Index(i)
		}
	}
	for _, c := range p.containers() {
		spec.Containers = []corev1.Container{{SecurityContext: c.SecurityContext}}
		if !isAllowed(spec) {
			return c.path.Key("securityContext")
		}
		if i := slices.IndexFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort != 0 }); i >= 0 {
			return c.path.Key("ports").Index(i).Key("hostPort")
		}
		spec.Containers = []corev1.Container{*c.Container}
		if !isAllowed(spec) {
			return c.path
		}
	}
	// Only the annotations are left, which can name an AppArmor or seccomp profile.
	return p.template.Path.Key("metadata").Key("annotations")
}

// invalidLevels reports the labels for which the server refuses a Namespace.
func invalidLevels(namespace *cross.Object, errs field.ErrorList) []cross.Finding {
	var findings []cross.Finding
	for _, err := range errs {
		label := strings.TrimSuffix(strings.TrimPrefix(err.Field, "metadata.labels["), "]")
		path := manifest.Keys("metadata", "labels", label)
		findings = append(findings, namespace.Warnf(code.PodSecurity, path, "Pod Security refuses it: the label %s %s", label, err.Detail))
	}
	return findings
}
