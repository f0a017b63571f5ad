package cross

import (
	"cmp"
	"slices"
	"strings"

	"platen.dev/platen/internal/manifest"
	"platen.dev/platen/internal/workload"
)

// pods describes the Pods that an object runs.
type pods struct {
	// Labels are written key=value, and sorted.
	Labels []string `json:",omitempty"`
	// OwnerLabels are those labels of the object itself that its Pods do not have.
	OwnerLabels []string `json:",omitempty"`
	// Ports are the named ports of the containers, each as portName gives it.
	Ports []string `json:",omitempty"`
	// AsksForSidecar is set if a webhook is told to add a container, whose ports are not known.
	AsksForSidecar bool `json:",omitempty"`
	// StartLater is set if Flux takes the object to be ready before any of its Pods runs.
	StartLater bool `json:",omitempty"`
}

func (f *Facts) gatherPods(o *manifest.Object) {
	template, ok := workload.TemplateOf(o)
	if !ok {
		return
	}
	f.Pods = &pods{AsksForSidecar: asksForSidecar(template), StartLater: startsLater(o)}
	f.Pods.Labels = labelList(manifest.MapAt(template.Fields, "metadata", "labels"))
	for _, label := range labelList(manifest.MapAt(o.Fields, "metadata", "labels")) {
		if !slices.Contains(f.Pods.Labels, label) {
			f.Pods.OwnerLabels = append(f.Pods.OwnerLabels, label)
		}
	}
	for _, container := range template.Containers() {
		for _, port := range manifest.ListAt(container.Fields, "ports") {
			if name := manifest.TextAt(port, "name"); name != "" {
				f.Pods.Ports = append(f.Pods.Ports, portName(name, manifest.TextAt(port, "protocol")))
			}
		}
	}
	for _, n := range workload.Needs(o) {
		r := reference{To: n.ID, Path: n.Path.String(), Need: neededToStart}
		if n.Optional {
			r.Need = optional
		} else {
			r.Keys = keysBeside(o, n.Path)
		}
		f.refer(r)
	}
}

// portName gives a named port with its protocol, because a Service must match both.
func portName(name, protocol string) string {
	if cmp.Or(protocol, "TCP") == "TCP" {
		return name
	}
	return name + " (" + protocol + ")"
}

// keysBeside returns the keys that a variable or a volume asks of the object named at the path.
func keysBeside(o *manifest.Object, name manifest.Path) []part {
	source := field{path: name[:len(name)-1]}
	source.value, _ = source.path.Get(o.Fields)
	var keys []part
	for _, holder := range append(source.items("items"), source) {
		key := holder.key("key")
		if key.text() != "" && !isUnknown(key.text()) {
			keys = append(keys, part{Name: key.text(), Path: key.path.String()})
		}
	}
	return keys
}

// asksForSidecar knows the keys of Istio, Linkerd, Consul, Vault, OpenTelemetry and Dapr.
func asksForSidecar(template workload.Template) bool {
	for _, where := range []string{"annotations", "labels"} {
		for key, value := range manifest.MapAt(template.Fields, "metadata", where) {
			isRequest := strings.Contains(key, "inject") || key == "dapr.io/enabled"
			if isRequest && value != "false" && value != "disabled" {
				return true
			}
		}
	}
	return false
}

// startsLater follows the rules by which Flux judges health. It does not know when a
// custom kind is ready, and so may not wait for its Pods.
func startsLater(o *manifest.Object) bool {
	spec := manifest.MapAt(o.Fields, "spec")
	switch {
	case !slices.Contains([]string{"", "apps", "batch"}, o.GroupKind().Group), o.Kind() == "CronJob":
		return true
	case o.Kind() == "StatefulSet" && manifest.TextAt(spec, "updateStrategy", "type") == "OnDelete":
		return true
	}
	return spec["replicas"] == int64(0) || spec["suspend"] == true
}

// gatherAccount records the pull secrets that a ServiceAccount gives its Pods.
func (f *Facts) gatherAccount(o *manifest.Object, root field) {
	for _, secret := range root.items("imagePullSecrets") {
		r := referenceAt(secret.key("name"), manifest.SecretKind(), o.Namespace())
		r.Need = expected
		f.refer(r)
	}
}

// anyOrdinal ends the name that stands for all the claims of one template of a StatefulSet.
const anyOrdinal = "-#"

func (f *Facts) gatherClaimTemplates(o *manifest.Object) {
	for _, template := range manifest.ListAt(o.Fields, "spec", "volumeClaimTemplates") {
		name := manifest.TextAt(template, "metadata", "name") + "-" + o.Name() + anyOrdinal
		f.Makes = append(f.Makes, made{ID: coreID("PersistentVolumeClaim", o.Namespace(), name)})
	}
}
