package parity

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Both sides are read with Kubernetes' parser, and platen's documented changes
// are made here a second time, so that none of its code judges itself.

type object = *unstructured.Unstructured

type identity struct{ apiVersion, kind, namespace, name string }

type objects map[identity]object

func (o objects) add(t *testing.T, item object) {
	id := identity{item.GetAPIVersion(), item.GetKind(), cmp.Or(item.GetNamespace(), namespace), item.GetName()}
	if earlier := o[id]; earlier != nil && !reflect.DeepEqual(earlier, item) {
		t.Errorf("two objects are %v", id)
	}
	o[id] = item
}

func decode(t *testing.T, data []byte) (found []object) {
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		var fields map[string]any
		if err := decoder.Decode(&fields); errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		found = appendItems(found, fields)
	}
}

func appendItems(found []object, fields map[string]any) []object {
	item := &unstructured.Unstructured{Object: fields}
	if fields == nil {
		return found
	}
	if kind := item.GetKind(); kind != "List" && (!strings.HasSuffix(kind, "List") || item.GetName() != "") {
		return append(found, item)
	}
	items, _ := fields["items"].([]any)
	for _, inner := range items {
		fields, _ := inner.(map[string]any)
		found = appendItems(found, fields)
	}
	return found
}

func annotation(o object, key string) string {
	text, _, _ := unstructured.NestedString(o.Object, "metadata", "annotations", key)
	return text
}

func annotate(o object, key, value string) {
	if annotation(o, key) == "" {
		metadata := o.Object["metadata"].(map[string]any)
		if metadata["annotations"] == nil {
			metadata["annotations"] = map[string]any{}
		}
		metadata["annotations"].(map[string]any)[key] = value
	}
}

func hookEvents(o object) string { return strings.ToLower(annotation(o, "helm.sh/hook")) }

func isInstalled(o object) bool {
	events := hookEvents(o)
	return events == "" || strings.Contains(events, "-install") || strings.Contains(events, "-upgrade")
}

func isUpgradeJob(o object) bool {
	return o.GetKind() == "Job" && strings.Contains(hookEvents(o), "-upgrade")
}

// asDocumented makes platen's changes to an object from Helm.
func asDocumented(o object) object {
	protected := []string{"Namespace", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition"}
	if slices.Contains(protected, o.GetKind()) || annotation(o, "helm.sh/resource-policy") == "keep" {
		annotate(o, "kustomize.toolkit.fluxcd.io/prune", "disabled")
	}
	if o.GetKind() != "Job" || hookEvents(o) == "" {
		return o
	}
	unstructured.RemoveNestedField(o.Object, "spec", "ttlSecondsAfterFinished")
	if name := o.GetName(); isUpgradeJob(o) {
		o.SetName(strings.TrimRight(name[:min(len(name), 63-len("-12345678"))], "-."))
	} else {
		annotate(o, "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent")
	}
	return o
}

func withoutSuffix(o object) object {
	if isUpgradeJob(o) {
		o.SetName(regexp.MustCompile(`-[0-9a-f]{8}$`).ReplaceAllString(o.GetName(), ""))
	}
	return o
}

// differences lets platen fill in a namespace that Helm left out.
func differences(byHelm, byPlaten objects) string {
	for id, want := range byHelm {
		if got := byPlaten[id]; got != nil && want.GetNamespace() == "" && got.GetNamespace() == namespace {
			want.SetNamespace(namespace)
		}
	}
	return gocmp.Diff(byHelm, byPlaten)
}
