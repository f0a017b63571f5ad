package live

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
)

// The API server's own code builds this refusal. The end-to-end scripts provoke
// the opposite case, missing rights, with the context "guest" on a real server.
func TestARefusalByAdmissionIsNotTakenForMissingRights(t *testing.T) {
	caller := &user.DefaultInfo{Name: "viewer"}
	kind := schema.GroupVersionKind{Version: "v1", Kind: "Pod"}
	pods := schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	change := admission.NewAttributesRecord(nil, nil, kind, "shop", "web", pods, "", admission.Update, nil, true, caller)
	refused := admission.NewForbidden(change, errors.New("a Pod cannot run as root"))
	if isDenied(refused) {
		t.Errorf("taken for missing rights: %v", refused)
	}
}
