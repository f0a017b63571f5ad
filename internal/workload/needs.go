package workload

import (
	"cmp"

	"platen.dev/platen/internal/manifest"
)

// Need is a Pod's reference to another object.
type Need struct {
	ID manifest.ID
	// Keys are the keys that the Pod asks of a ConfigMap or Secret, if it names any.
	Keys []string
	// Optional is set if the Pod starts without the object or the keys.
	Optional bool
	// Path leads from the Pod's owner to the name.
	Path manifest.Path
}

// Needs lists the objects that the Pods of an object refer to, in a fixed order.
// It returns nil for an object that runs no Pods.
func Needs(o *manifest.Object) []Need {
	template, ok := TemplateOf(o)
	if !ok {
		return nil
	}
	c := collector{namespace: o.Namespace()}
	pod := place{fields: template.Spec(), path: template.SpecPath()}

	// serviceAccount is the field's old name, which counts only where the new one is empty.
	if manifest.TextAt(pod.fields, "serviceAccountName") != "" {
		c.add("ServiceAccount", pod, "serviceAccountName")
	} else {
		c.add("ServiceAccount", pod, "serviceAccount")
	}
	c.addClusterScoped(manifest.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}, pod, "priorityClassName")
	c.addClusterScoped(manifest.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}, pod, "runtimeClassName")
	for _, secret := range pod.items("imagePullSecrets") {
		c.add("Secret", secret, "name")
	}
	for _, volume := range pod.items("volumes") {
		c.volume(volume)
	}
	for _, container := range template.Containers() {
		c.container(place{fields: container.Fields, path: container.Path})
	}
	return c.needs
}

// IsPullSecret reports whether the need is an entry of imagePullSecrets. A Pod
// starts without such a Secret if its node can pull the image by other means.
func (n Need) IsPullSecret() bool {
	// The path ends in imagePullSecrets[i].name.
	return len(n.Path) >= 3 && n.Path[len(n.Path)-3].Key == "imagePullSecrets"
}

// MadeSecret returns the Secret that a well-known operator makes from an object,
// and whether it makes one.
func MadeSecret(o *manifest.Object) (manifest.ID, bool) {
	var name string
	switch o.GroupKind() {
	case manifest.GroupKind{Group: "external-secrets.io", Kind: "ExternalSecret"}:
		name = cmp.Or(o.Text("spec", "target", "name"), o.Name())
	case manifest.GroupKind{Group: "bitnami.com", Kind: "SealedSecret"}:
		name = o.Name()
	case manifest.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}:
		name = o.Text("spec", "secretName")
	}
	return manifest.ID{GroupKind: manifest.SecretKind(), Namespace: o.Namespace(), Name: name}, name != ""
}

// place is a map within an object. Its fields are nil if the object lacks it.
type place struct {
	fields map[string]any
	path   manifest.Path
}

func (p place) key(key string) place {
	fields := manifest.MapAt(p.fields, key)
	if fields == nil {
		return place{}
	}
	return place{fields: fields, path: p.path.Key(key)}
}

func (p place) items(key string) []place {
	var items []place
	for i, item := range manifest.ListAt(p.fields, key) {
		items = append(items, place{fields: manifest.MapAt(item), path: p.path.Key(key).Index(i)})
	}
	return items
}

// collector gathers the needs of one Pod.
type collector struct {
	namespace string
	needs     []Need
}

func (c *collector) volume(volume place) {
	c.add("Secret", volume.key("secret"), "secretName")
	c.add("ConfigMap", volume.key("configMap"), "name")
	c.add("PersistentVolumeClaim", volume.key("persistentVolumeClaim"), "claimName")
	c.add("Secret", volume.key("csi").key("nodePublishSecretRef"), "name")
	for _, driver := range []string{"cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"} {
		c.add("Secret", volume.key(driver).key("secretRef"), "name")
	}
	for _, source := range volume.key("projected").items("sources") {
		c.add("Secret", source.key("secret"), "name")
		c.add("ConfigMap", source.key("configMap"), "name")
	}
}

func (c *collector) container(container place) {
	for _, source := range container.items("envFrom") {
		c.add("Secret", source.key("secretRef"), "name")
		c.add("ConfigMap", source.key("configMapRef"), "name")
	}
	for _, variable := range container.items("env") {
		source := variable.key("valueFrom")
		c.add("Secret", source.key("secretKeyRef"), "name")
		c.add("ConfigMap", source.key("configMapKeyRef"), "name")
	}
}

// add records the object of a core kind that reference names under nameKey, if it names one.
func (c *collector) add(kind string, reference place, nameKey string) {
	name := manifest.TextAt(reference.fields, nameKey)
	if name == "" {
		return
	}
	need := Need{
		ID:       manifest.ID{GroupKind: manifest.GroupKind{Kind: kind}, Namespace: c.namespace, Name: name},
		Optional: reference.fields["optional"] == true,
		Path:     reference.path.Key(nameKey),
	}
	// A variable names one key, and a volume may list several.
	if key := manifest.TextAt(reference.fields, "key"); key != "" {
		need.Keys = append(need.Keys, key)
	}
	for _, item := range manifest.ListAt(reference.fields, "items") {
		if key := manifest.TextAt(item, "key"); key != "" {
			need.Keys = append(need.Keys, key)
		}
	}
	c.needs = append(c.needs, need)
}

func (c *collector) addClusterScoped(kind manifest.GroupKind, pod place, nameKey string) {
	if name := manifest.TextAt(pod.fields, nameKey); name != "" {
		c.needs = append(c.needs, Need{ID: manifest.ID{GroupKind: kind, Name: name}, Path: pod.path.Key(nameKey)})
	}
}
