package live

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"platen.dev/platen/internal/manifest"
)

func data(t *testing.T, text string) map[string]any {
	t.Helper()
	documents, problems := manifest.Parse("test.yaml", []byte(text))
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	return documents[0].Value.(map[string]any)
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if diff := cmp.Diff(data(t, want), got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyWhatKubectlAloneSetIsUndone(t *testing.T) {
	live := data(t, `
metadata:
  managedFields:
  - {manager: kustomize-controller, operation: Apply, fieldsV1: {"f:spec": {"f:shared": {}, "f:env": {'k:{"name":"A"}': {".": {}, "f:name": {}}}}}}
  - manager: kubectl-edit
    operation: Update
    fieldsV1: {"f:spec": {"f:shared": {}, "f:added": {}, "f:tags": {'v:"x"': {}}, "f:both": {".": {}, "f:a": {}},
      "f:env": {'k:{"name":"A"}': {"f:value": {}}, 'k:{"name":"B"}': {".": {}, "f:name": {}}}}}
  - {manager: kubectl, operation: Update, subresource: scale, fieldsV1: {"f:spec": {"f:replicas": {}}}}
  - {manager: operator, operation: Update, fieldsV1: {"f:spec": {"f:both": {"f:b": {}}}}}
spec: {shared: 1, added: 1, replicas: 5, unowned: 1, tags: [w, x], both: {a: 1, b: 2}, env: [{name: A, value: a}, {name: B}]}`)
	manual, others := splitFields((&unstructured.Unstructured{Object: live}).GetManagedFields(), isManualChange)
	expect(t, manifest.Dig(withoutFields(live, manual, others), "spec"),
		`{shared: 1, replicas: 5, unowned: 1, tags: [w], both: {b: 2}, env: [{name: A}]}`)
}

func TestIgnoreRulesTakeFieldsOutOfTheirTargets(t *testing.T) {
	s := &settings{spec: data(t, `ignore:
- {paths: [/spec/replicas, /spec/list/1/a, /spec/absent/x], target: {kind: "Deploy.*", labelSelector: app=web}}
- {paths: [/spec/a~1b]}
- {paths: [/spec/kept], target: {kind: Deploy}}`)}
	o := data(t, `{kind: Deployment, metadata: {labels: {app: web}}, spec: {replicas: 1, a/b: 1, kept: 1, list: [{a: 1}, {a: 2}]}}`)
	live, _ := s.withoutIgnored(o, o)
	expect(t, live["spec"], `{kept: 1, list: [{a: 1}, {}]}`)
}

func TestCiphertextGivesWayToLiveValues(t *testing.T) {
	o := &manifest.Object{Fields: data(t, `{apiVersion: v1, kind: Secret, sops: {mac: x}, stringData: {old: "ENC[1]", new: "ENC[2]", plain: a}}`)}
	expect(t, withLiveSecrets(o, data(t, `data: {old: b2xk, dropped: eA==}`)),
		`{apiVersion: v1, kind: Secret, data: {old: b2xk, new: "`+unknownValue+`", plain: YQ==}}`)
}

func TestARefusalQuotesNoSecret(t *testing.T) {
	secret := &manifest.Object{Fields: data(t, `{apiVersion: v1, kind: Secret}`)}
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "db", field.ErrorList{field.Invalid(field.NewPath("data"), "hunter2", "bad")})
	for refusal, want := range map[*apierrors.StatusError]string{
		invalid: "data is not valid",
		apierrors.NewBadRequest("a webhook dislikes hunter2"): "its reason is left out, since it may quote a secret",
	} {
		if got := reason(secret, refusal); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
