package catalogue_test

import (
	"slices"
	"strings"
	"testing"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// network answers what a cluster's NetworkPolicies allow between Pods, which it
// names NAMESPACE/NAME.
type network struct {
	t          *testing.T
	policies   objects
	pods       map[string]labels.Set
	namespaces map[string]labels.Set
}

func newNetwork(t *testing.T, all objects) network {
	n := network{t: t, policies: all.ofKind("NetworkPolicy"), namespaces: map[string]labels.Set{}, pods: map[string]labels.Set{
		"kube-system/dns": {"k8s-app": "kube-dns"},
		"shop/solver":     {"acme.cert-manager.io/http01-solver": "true"},
	}}
	for name, pod := range pods(t, all) {
		n.pods[name] = pod.Labels
	}
	for _, o := range all.ofKind("Namespace") {
		n.namespaces[o.Name()] = as[labels.Set](t, o.Fields, "metadata", "labels")
	}
	return n
}

func namespaceOf(pod string) string {
	namespace, _, _ := strings.Cut(pod, "/")
	return namespace
}

func (n network) selects(selector *meta.LabelSelector, set labels.Set) bool {
	parsed, err := meta.LabelSelectorAsSelector(selector)
	if err != nil {
		n.t.Fatal(err)
	}
	return selector == nil || parsed.Matches(set)
}

// matches reports whether a rule of a policy in the namespace takes in pod and port.
func (n network) matches(namespace string, peers []networking.NetworkPolicyPeer, ports []networking.NetworkPolicyPort, pod string, port int) bool {
	home := namespaceOf(pod)
	homeLabels := labels.Merge(n.namespaces[home], labels.Set{"kubernetes.io/metadata.name": home})
	isPeer := func(peer networking.NetworkPolicyPeer) bool {
		return peer.IPBlock == nil && (peer.NamespaceSelector != nil || home == namespace) &&
			n.selects(peer.NamespaceSelector, homeLabels) && n.selects(peer.PodSelector, n.pods[pod])
	}
	isPort := func(p networking.NetworkPolicyPort) bool { return p.Port.IntValue() == port }
	return (len(peers) == 0 || slices.ContainsFunc(peers, isPeer)) && (len(ports) == 0 || slices.ContainsFunc(ports, isPort))
}

// passes looks at one end of a connection between pod and other.
func (n network) passes(direction networking.PolicyType, pod, other string, port int) bool {
	isolated, allowed := false, false
	for _, o := range n.policies {
		policy := as[networking.NetworkPolicySpec](n.t, o.Fields, "spec")
		if o.Namespace() != namespaceOf(pod) || !n.selects(&policy.PodSelector, n.pods[pod]) || !slices.Contains(policy.PolicyTypes, direction) {
			continue
		}
		isolated = true
		for _, rule := range policy.Ingress {
			allowed = allowed || direction == networking.PolicyTypeIngress && n.matches(o.Namespace(), rule.From, rule.Ports, other, port)
		}
		for _, rule := range policy.Egress {
			allowed = allowed || direction == networking.PolicyTypeEgress && n.matches(o.Namespace(), rule.To, rule.Ports, other, port)
		}
	}
	return allowed || !isolated
}

func TestNetworkPolicies(t *testing.T) {
	t.Parallel()
	for mesh, all := range mustRender(t, everything) {
		n := newNetwork(t, all)
		for _, c := range []struct {
			from, to string
			port     int
			want     bool
		}{
			{"shop/web", "shop/api", 8080, true},
			{"shop/job", "shop/api", 8080, true},
			{"billing/worker", "shop/api", 8080, true},
			{"billing/worker", "shop/api", 4143, mesh == "linkerd"},
			{"billing/web", "shop/api", 8080, false},
			{"shop/web", "shop/api", 9090, false},
			{"shop/api", "shop/web", 8080, false},
			{"shop/web", "billing/web", 8080, false},
			{"billing/web", "billing/worker", 8080, false},
			{"edge/proxy", "shop/web", 8080, true},
			{"edge/proxy", "shop/api", 8080, false},
			{"edge/proxy", "shop/solver", 8089, true},
			{"edge/proxy", "billing/devbox", 2222, true},
			{"billing/web", "billing/devbox", 2222, false},
			{"other/pod", "shop/web", 8080, false},
			{"shop/api", "shop/smtp", 1025, true},
			{"shop/api", "shop/smtp", 8025, false},
			{"shop/web", "shop/smtp", 1025, false},
			{"shop/api", "kube-system/dns", 53, true},
			{"shop/api", "kube-system/other", 53, false},
			{"shop/api", "cache/valkey", 6379, true},
			{"shop/web", "cache/valkey", 6379, false},
			{"shop/job", "kube-system/apiserver", 6443, true},
			{"shop/web", "kube-system/apiserver", 6443, false},
			{"shop/web", "istio-system/istiod", 15012, mesh == "istio"},
			{"shop/web", "linkerd/identity", 8080, mesh == "linkerd"},
		} {
			got := n.passes(networking.PolicyTypeEgress, c.from, c.to, c.port) && n.passes(networking.PolicyTypeIngress, c.to, c.from, c.port)
			if got != c.want {
				t.Errorf("mesh %s: %s to %s:%d is allowed: %v", mesh, c.from, c.to, c.port, got)
			}
		}
	}
}

func TestAnAppOutsideAProjectKeepsItsDNS(t *testing.T) {
	t.Parallel()
	n := newNetwork(t, mustRender(t, `
clusters: dev: components: app: config: {image: "app:1", egress: web: {cidr: "192.0.2.0/24", ports: [443]}}`)["dev"])
	if !n.passes(networking.PolicyTypeEgress, "app/app", "kube-system/dns", 53) {
		t.Error("the app cannot reach DNS")
	}
	if n.passes(networking.PolicyTypeIngress, "app/app", "other/pod", 8080) {
		t.Error("the app admits a Pod that is not among its callers")
	}
}
